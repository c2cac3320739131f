import wasm from "edgefunnel/edgefunnel.wasm";
import { buildAndQuery } from "./example.js";

export default {
  async fetch() {
    return Response.json(await buildAndQuery({ wasm }));
  },
};
