import { createHandler } from "./index.js";

export { Compactor, Inbox, Scanner } from "./index.js";

export default createHandler();
