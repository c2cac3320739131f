import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import { EdgefunnelError } from "../base/errors.js";
import { BOARDS_KEY, readBoards } from "../boards/index.js";
import { LOOPBACK, PAGE, serveDashboard, siteFiles } from "../node/dashboard.js";
import { folderStore } from "../node/folder-store.js";
import { locate } from "../node/locate.js";
import { schemeOf } from "../store/locate.js";
import { DATASET_HELP, wholeNumber } from "./options.js";
import { counted, print, say } from "./terminal.js";

const DEFAULT_PORT = 4780;

export function addCommands(program: Command): void {
  program
    .command("serve")
    .description("serve the dashboard and a dataset to this machine, and to its BI tools as a Pinot broker")
    .argument("<dataset>", DATASET_HELP)
    .option("--port <n>", "the port, or 0 for any free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .action(serve);

  program
    .command("site")
    .description("write the dashboard to a folder, for upload to a static host")
    .argument("<folder>", "made if it is missing")
    .option("--dataset <url>", "the dataset that the page opens; may be relative to the page")
    .option("--overwrite", `replace an ${PAGE} that is already there`)
    .action(writeSite);
}

async function serve(location: string, { port }: { port: number }): Promise<void> {
  const server = await serveDashboard(location, port);
  await print([`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/\n`]);
  say("Open that address in a browser. Ctrl-C stops the server.");
}

async function writeSite(folder: string, { dataset = "", overwrite }: { dataset?: string; overwrite?: boolean }) {
  if (!(schemeOf(dataset) ?? "http").startsWith("http")) {
    throw new EdgefunnelError("usage", "--dataset must be an http(s):// URL, or one relative to the page");
  }
  const store = folderStore(folder);
  if (!overwrite && (await store.read(PAGE))) {
    throw new EdgefunnelError("exists", `${folder} already has an ${PAGE}. Pass --overwrite to replace it`);
  }
  const files = await siteFiles(dataset);
  for (const [name, bytes] of files) await store.write(name, bytes);
  say(`Wrote ${counted(files.size, "file")} to ${folder}. Upload them to any static host.`);
  if (dataset !== "") say(await describeBoards(folder, dataset));
}

/** Boards lie with their dataset, so whoever publishes that publishes them, and should know. */
async function describeBoards(folder: string, dataset: string): Promise<string> {
  const site = pathToFileURL(join(folder, "/"));
  const address = URL.canParse(dataset, site.href) ? new URL(dataset, site) : undefined;
  const general = `The page shows the boards in the dataset's ${BOARDS_KEY}, if it has one.`;
  if (!address?.href.startsWith(site.href)) return general;
  try {
    const { boards } = await readBoards(await locate(address));
    return `The page shows the dataset's ${counted(boards.length, "board")}, read-only.`;
  } catch (error) {
    if (!(error instanceof EdgefunnelError)) throw error;
    // The dataset may be built after the site.
    return error.code === "not_found" ? general : `warning: ${error.message}`;
  }
}
