import { buildAndQuery } from "./example.js";

console.log(JSON.stringify(await buildAndQuery()));
