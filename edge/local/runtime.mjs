// Runs what `wrangler deploy --dry-run` bundled in workerd, on loopback, with the bindings of wrangler.json.

import { readdirSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { Miniflare } from "miniflare";

const EDGE = fileURLToPath(new URL("..", import.meta.url));
const BUNDLE = join(EDGE, "../build/edge");
const UNCHANGED = 'export * from "./worker.js"; export { default } from "./worker.js";';
const config = JSON.parse(readFileSync(join(EDGE, "wrangler.json"), "utf8"));

/**
 * Resolves to a Miniflare that is listening.
 * `app` is the text of a module that wraps "./worker.js". Other options are Miniflare's.
 */
export async function startRuntime({ vars, bundle = BUNDLE, app = UNCHANGED, ...options }) {
  const engine = readdirSync(bundle).find((file) => file.endsWith(".wasm"));
  const objects = config.durable_objects.bindings.map(({ name, class_name: className }) => {
    return [name, { className, useSQLite: true }];
  });
  const runtime = new Miniflare({
    host: "127.0.0.1",
    port: 0,
    // By default Miniflare downloads a sample of `request.cf`.
    cf: false,
    compatibilityDate: config.compatibility_date,
    modulesRoot: bundle,
    modules: [
      { type: "ESModule", path: join(bundle, "main.js"), contents: readFileSync(join(EDGE, "local/entry.js"), "utf8") },
      { type: "ESModule", path: join(bundle, "app.js"), contents: app },
      { type: "ESModule", path: join(bundle, "worker.js") },
      { type: "CompiledWasm", path: join(bundle, engine) },
    ],
    bindings: vars,
    r2Buckets: config.r2_buckets.map(({ binding }) => binding),
    durableObjects: Object.fromEntries(objects),
    assets: {
      directory: join(EDGE, config.assets.directory),
      binding: config.assets.binding,
      routerConfig: { has_user_worker: true, invoke_user_worker_ahead_of_assets: config.assets.run_worker_first },
    },
    ...options,
  });
  try {
    await runtime.ready;
    return runtime;
  } catch (error) {
    await runtime.dispose().catch(() => {});
    throw error;
  }
}

/** Copies a dataset's folder into the runtime's bucket. */
export async function uploadDataset(runtime, name, folder) {
  const bucket = await runtime.getR2Bucket("BUCKET");
  for (const file of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!file.isFile()) continue;
    const path = join(file.parentPath ?? file.path, file.name);
    await bucket.put(`${name}/${relative(folder, path).replaceAll(sep, "/")}`, new Uint8Array(readFileSync(path)));
  }
}
