// Loads modules of the Worker in Node, without what only workerd has.

import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ONLY_IN_WORKERD = /\.wasm$|^cloudflare:/;
const STUB = "export default {}; export class DurableObject {}";

/** `entry` is a module's text, with paths from the project's root. `standIns` has the text of packages to replace. */
export async function importBundled(entry, standIns = {}) {
  const stubs = {
    name: "stubs",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ path }) => {
        return ONLY_IN_WORKERD.test(path) || Object.hasOwn(standIns, path) ? { path, namespace: "stub" } : undefined;
      });
      onLoad({ filter: /./, namespace: "stub" }, ({ path }) => ({ contents: standIns[path] ?? STUB }));
    },
  };
  const resolveDir = fileURLToPath(new URL("../..", import.meta.url));
  const options = { bundle: true, format: "esm", write: false, plugins: [stubs] };
  const [bundle] = (await build({ stdin: { contents: entry, resolveDir }, ...options })).outputFiles;
  return import(`data:text/javascript;base64,${Buffer.from(bundle.contents).toString("base64")}`);
}
