// The routes that the handler really registers, so that a test cannot miss one.

import { importBundled } from "./bundled.mjs";

const ENTRY = `
  import { Hono } from "hono";
  import { createHandler } from "./dist/edge/handler.js";
  export let routes;
  // Node 20 lacks it, and it only serves the answers to wrong methods.
  Map.groupBy ??= () => [];
  const { basePath } = Hono.prototype;
  Hono.prototype.basePath = function (path) {
    routes ??= this.routes;
    return basePath.call(this, path);
  };
  createHandler();`;

const { routes } = await importBundled(ENTRY);

/** Each has a `method` and a `path` such as /v1/datasets/:name/info. Pinot's broker has a router of its own. */
export const ROUTE_TABLE = [
  ...routes.filter(({ method }) => method !== "ALL"),
  { method: "POST", path: "/query/sql" },
  { method: "GET", path: "/tables" },
  { method: "GET", path: "/tables/:table/schema" },
];
