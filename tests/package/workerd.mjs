import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Miniflare } from "miniflare";
import { tool } from "./install.mjs";

/** Bundles the script as `wrangler deploy` would, and sends it one request in workerd. */
export async function askWorker(app, script, path, bindings) {
  const compatibilityDate = "2026-04-01";
  const out = join(app.folder, `bundle-of-${script}`);
  const env = { ...process.env, WRANGLER_HIDE_BANNER: "true", WRANGLER_SEND_METRICS: "false", WRANGLER_LOG_PATH: out };
  const flags = ["--dry-run", "--name", "test", "--compatibility-date", compatibilityDate, "--outdir", out];
  app.run(tool("wrangler"), ["deploy", script, ...flags], { env });
  const engine = readdirSync(out).find((name) => name.endsWith(".wasm"));
  const modules = [
    { type: "ESModule", path: join(out, script) },
    { type: "CompiledWasm", path: join(out, engine) },
  ];
  const runtime = new Miniflare({
    host: "127.0.0.1",
    cf: false,
    compatibilityDate,
    modulesRoot: out,
    modules,
    bindings,
  });
  try {
    const response = await runtime.dispatchFetch(new URL(path, await runtime.ready));
    return new Response(await response.text(), { status: response.status });
  } finally {
    await runtime.dispose();
  }
}
