// One stitched dataset on each kind of host that users put the dashboard on.
import { execFile } from "node:child_process";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { AwsClient } from "aws4fetch";
import { open, s3Store } from "edgefunnel";
import { build } from "edgefunnel/write";
import { uploadDataset } from "../../edge/local/runtime.mjs";
import { edgefunnel, scratchFolder } from "../cli/support.mjs";
import { startEdge } from "../edge/support.mjs";
import { serveDataset } from "../support/browser.mjs";
import { startMinio } from "../support/minio.mjs";

const EVENTS = "5000";
const READING = { from: "segment", shards: 3 };
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css", wasm: "application/wasm" };

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const scratch = await scratchFolder();
const folder = join(scratch, "product");
export const exportFile = join(scratch, "segment.ndjson");
const generator = [pathOf("../bench/product-workload.mjs"), EVENTS];
await writeFile(exportFile, (await promisify(execFile)(process.execPath, generator, { maxBuffer: 1 << 24 })).stdout);
await build([exportFile], folder, READING);
export const dataset = await open(folder, { threads: 1 });
after(() => dataset.close());

export const edge = await startEdge();
after(() => edge.stop());
await uploadDataset(edge.runtime, "product", folder);

const minio = await startMinio();
after(() => minio.close());
export const inBucket = s3Store(`s3://${minio.bucket}/product`, minio.options);
await build([exportFile], inBucket, READING);

export const served = await serveDataset(`s3://${minio.bucket}/product`, minio.env);
after(() => served.close());

/** The dataset as anyone may read it. */
export const publicDataset = `${minio.options.endpoint}/${minio.bucket}/product/`;
/** What `site` wrote, and the element, in the bucket. Another host name makes it another origin than the dataset's. */
export const publicSite = `${minio.options.endpoint.replace("127.0.0.1", "localhost")}/${minio.bucket}/site/`;
await publish();

async function publish() {
  const site = join(scratch, "site");
  const { status, stderr } = await edgefunnel(["site", site, "--dataset", publicDataset]);
  if (status !== 0) throw new Error(stderr);
  for (const name of await readdir(site)) await putPage(name, await readFile(join(site, name)));
  await putPage("element.js", await readFile(pathOf("../../dist/element.js")));
  const reading = {
    Effect: "Allow",
    Principal: "*",
    Action: "s3:GetObject",
    Resource: `arn:aws:s3:::${minio.bucket}/*`,
  };
  await put("?policy", JSON.stringify({ Version: "2012-10-17", Statement: [reading] }));
}

export function putPage(name, body) {
  return put(`/site/${name}`, body, { "content-type": TYPES[name.split(".").at(-1)] ?? "application/octet-stream" });
}

async function put(path, body, headers) {
  const client = new AwsClient({ ...minio.options, service: "s3", region: "us-east-1" });
  const response = await client.fetch(`${minio.options.endpoint}/${minio.bucket}${path}`, {
    method: "PUT",
    body,
    headers,
  });
  if (!response.ok) throw new Error(`MinIO answered ${response.status}: ${await response.text()}`);
}
