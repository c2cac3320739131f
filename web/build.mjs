// Bundles the dashboard into dist/site/ and the custom element into dist/element.js. It needs both engines.

import { createHash } from "node:crypto";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, extname, relative, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { writeLicenses } from "../tools/bundle-licenses.mjs";

const SITE = "dist/site";
const CORE = "dist/edgefunnel-core.wasm";
const FULL = "dist/edgefunnel.wasm";
const PAGE_ONLY = ["web/state/route.ts", "web/state/theme.ts"];
const COMMON = {
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: ["chrome123", "firefox125", "safari17.5"],
  tsconfig: "web/tsconfig.json",
  logLevel: "warning",
  // The dashboard exports no rows, and the query worker is one script that would otherwise hold the code for it.
  external: ["./export/table*", "./export/query-result*"],
};

/** Gives each `import()` a deadline. A browser has none, and the page cannot reach those inside the library. */
const importDeadlines = {
  name: "import deadlines",
  setup({ onLoad }) {
    const helper = JSON.stringify(resolve("web/data/deadline.ts"));
    onLoad({ filter: /\.tsx?$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const wrapped = source.replace(/(?<!typeof )\bimport\("[^"]+"\)(?!\.[A-Z])/g, "withImportDeadline($&)");
      if (wrapped === source) return undefined;
      const contents = `${wrapped}\nimport { importWithin as withImportDeadline } from ${helper};`;
      return { contents, loader: extname(path).slice(1) };
    });
  },
};

/**
 * Keeps all that the first chart needs in one chunk. esbuild makes a chunk for each set of entries that share code, and
 * each `import()` is an entry, so there would be dozens. Here every part of the page that loads later imports all of it.
 */
const oneFirstChunk = {
  name: "one first chunk",
  setup({ onResolve, onLoad }) {
    const isOfPage = (path) => path.startsWith(resolve("web")) && !path.startsWith(resolve("web/data"));
    onResolve({ filter: /^\./ }, ({ path, kind, importer, resolveDir }) => {
      if (kind !== "dynamic-import" || !isOfPage(importer)) return undefined;
      return { path: `./${relative(".", resolve(resolveDir, path))}`, namespace: "later" };
    });
    onLoad({ filter: /./, namespace: "later" }, ({ path }) => {
      return { contents: `import "./web/shell/app.js"; export * from ${JSON.stringify(path)};`, resolveDir: "." };
    });
  },
};

/** Bundles entries into the site, under names that change with the content. What they share goes into chunks. */
async function addToSite(entries, options = {}) {
  const names = { entryNames: "[name]-[hash]", chunkNames: "[name]-[hash]", assetNames: "[name]-[hash]" };
  const layout = { outdir: SITE, format: "esm", splitting: true, plugins: [oneFirstChunk, importDeadlines], ...names };
  const { metafile } = await build({ ...COMMON, ...layout, entryPoints: entries, ...options });
  return entries.map((entry) => {
    const [path, { imports }] = Object.entries(metafile.outputs).find(([, output]) => output.entryPoint === entry);
    const chunks = imports.filter(({ kind }) => kind === "import-statement").map((chunk) => basename(chunk.path));
    return { name: basename(path), chunks, inputs: Object.keys(metafile.inputs) };
  });
}

async function addEngine(path) {
  const hash = createHash("sha256").update(await readFile(path));
  const name = `${basename(path, ".wasm")}-${hash.digest("hex").slice(0, 8)}.wasm`;
  await copyFile(path, `${SITE}/${name}`);
  return name;
}

async function buildSite() {
  await rm(SITE, { recursive: true, force: true });
  await mkdir(SITE, { recursive: true });
  const wasm = await addEngine(CORE);
  const fullWasm = await addEngine(FULL);
  await copyFile("web/icon.svg", `${SITE}/icon.svg`);

  const [packWorker] = await addToSite(["web/data/pack-worker.ts"]);
  const [styles] = await addToSite(["web/styles/page.css"], { loader: { ".woff2": "file" } });
  const files = { wasm, fullWasm, packWorker: packWorker.name };
  // Bundled together, they download the code of queries once. So the page, and not main, names the worker's file.
  const [main, queryWorker] = await addToSite(["web/main.tsx", "web/data/query-worker.ts"], {
    define: { SITE_FILES: JSON.stringify(files) },
  });
  const chunks = new Set([...main.chunks, ...queryWorker.chunks]);

  const tags = [
    // Chrome would fetch a file again whenever the URL's fragment changes.
    `<link rel="icon" href="data:image/svg+xml;base64,${await readFile("web/icon.svg", "base64")}">`,
    `<link rel="stylesheet" href="${styles.name}">`,
    `<link rel="preload" href="${wasm}" as="fetch" crossorigin>`,
    `<meta name="edgefunnel-worker" content="${queryWorker.name}">`,
    ...[...chunks].map((chunk) => `<link rel="modulepreload" href="${chunk}">`),
    `<script type="module" src="${main.name}"></script>`,
  ];
  const page = await readFile("web/index.html", "utf8");
  await writeFile(`${SITE}/index.html`, page.replace("<!-- bundles -->", tags.join("\n    ")));
  return [packWorker, styles, main].flatMap(({ inputs }) => inputs);
}

/** A rem is the embedding page's, and some pages make it 10 pixels. The element's own grows with it, but never shrinks. */
function withOwnRem(css) {
  const REM = /(?<![\w.])-?[\d.]+rem\b/g;
  const scaled = css.replace(/[^{};]+/g, (part) => {
    // A query cannot use a custom property.
    if (part.startsWith("@")) return part.replace(REM, (length) => `${Number.parseFloat(length) * 16}px`);
    return part.replace(REM, (length) => `calc(${Number.parseFloat(length)}*var(--rem))`);
  });
  return `:host{--rem:max(1rem,16px)}${scaled}`;
}

/** One classic script with the worker and the full engine inside, so that it works from any origin and under any bundler. */
async function buildElement() {
  const inputs = [];
  const bundle = async (options) => {
    const result = await build({ ...COMMON, ...options });
    inputs.push(...Object.keys(result.metafile.inputs));
    return result;
  };
  const inline = async (entry) => {
    const options = { entryPoints: [entry], write: false, define: { "import.meta.url": '""' } };
    return (await bundle(options)).outputFiles[0].text;
  };
  const define = {
    WORKER_SCRIPT: JSON.stringify(await inline("web/data/query-worker.ts")),
    STYLES: JSON.stringify(withOwnRem(await inline("web/styles/element.css"))),
    WASM_BASE64: JSON.stringify(gzipSync(await readFile(FULL), { level: 9 }).toString("base64")),
    "import.meta.url": '""',
  };
  await bundle({ entryPoints: ["web/element/element.tsx"], outfile: "dist/element.js", define });
  const intruder = inputs.find((input) => PAGE_ONLY.includes(input));
  if (intruder) throw new Error(`The element imports ${intruder}, which would act on the page that embeds it`);
  await copyFile("web/element/types.d.ts", "dist/element.d.ts");
  return inputs;
}

await writeLicenses([...(await buildSite()), ...(await buildElement())], `${SITE}/licenses.txt`);
