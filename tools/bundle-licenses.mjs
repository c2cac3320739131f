// Gathers the licences of the npm packages that a bundle holds.
import { readdir, readFile, writeFile } from "node:fs/promises";

const FOLDER = "dist/licenses";
const BUNDLED = "dashboard-and-element.txt";

/**
 * `inputs` are the paths of the bundled files. Their packages' licences join the engine's in dist/licenses.
 * `copy` gets all of them in one file, for a site that is uploaded without the package.
 */
export async function writeLicenses(inputs, copy) {
  const packages = new Set(inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const bundled = await Promise.all([...packages].sort().map(licenseOf));
  await writeFile(`${FOLDER}/${BUNDLED}`, bundled.join(""));

  const linked = (await readdir(FOLDER)).filter((name) => name !== BUNDLED);
  const engine = await Promise.all(linked.map(async (name) => section(name, await readFile(`${FOLDER}/${name}`))));
  await writeFile(copy, [section("edgefunnel", await readFile("LICENSE")), ...engine, ...bundled].join(""));
}

function section(title, text) {
  return `==== ${title} ====\n\n${text}\n\n`;
}

async function licenseOf(folder) {
  const { name, version, license, author } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  const files = (await readdir(folder)).filter((file) => /^(licen[sc]e|copying|notice)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(`${folder}/${file}`, "utf8")));
  if (texts.length === 0) {
    if (!license) throw new Error(`${name} names no licence, so it cannot be bundled`);
    texts.push(
      `By ${author?.name ?? author ?? "its authors"}. The package has no licence file.`,
      `Its package.json names the ${license} licence: https://spdx.org/licenses/${license}.html`,
    );
  }
  return section(`${name} ${version}`, texts.join("\n"));
}
