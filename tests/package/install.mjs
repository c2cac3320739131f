import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

export const tool = (name) => join(CHECKOUT, "node_modules/.bin", name);

/** Packs the checkout as it was built, and installs the tarball in a copy of app/ outside it. */
export function installTarball() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "edgefunnel-package-")));
  const run = (program, args, options) =>
    execFileSync(program, args, { cwd: folder, encoding: "utf8", stdio: "pipe", ...options });

  // The scripts would build dist/ afresh under the tests that run beside this one.
  const packed = run("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", folder], { cwd: CHECKOUT });
  const [{ filename, files }] = JSON.parse(packed);
  cpSync(new URL("app", import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  const flags = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=warn"];
  const { status, stderr } = spawnSync("npm", ["install", ...flags, `./${filename}`], {
    cwd: folder,
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(stderr);

  return {
    folder,
    run,
    installMessages: stderr,
    tarball: join(folder, filename),
    files: files.map((file) => file.path),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
