import { createHandler } from "edgefunnel/edge";

export { Compactor, Inbox, Scanner } from "edgefunnel/edge";

export default createHandler();
