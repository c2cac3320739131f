import { buildAndQuery } from "./example.js";

globalThis.answer = buildAndQuery();
