import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { AwsClient } from "aws4fetch";

const PACKAGE = "minio-server=2025.01.20.14.49.07";
const INSTALLER = fileURLToPath(new URL("../../tools/conda-program.sh", import.meta.url));
const START_TIMEOUT_MS = 60_000;

/**
 * Installs MinIO if need be, and starts it on loopback with one empty bucket.
 * The result has `bucket`, `options` for s3Store, the same as AWS_* variables in `env`, and `close()`.
 */
export async function startMinio() {
  const { stdout: programs } = await promisify(execFile)(INSTALLER, [PACKAGE]);
  const home = await mkdtemp(join(tmpdir(), "edgefunnel-minio-"));
  const address = `127.0.0.1:${await freePort()}`;
  const options = { endpoint: `http://${address}`, accessKeyId: "edgefunnel", secretAccessKey: randomUUID() };
  const server = spawn(
    join(programs.trim(), "minio"),
    ["server", "--quiet", "--address", address, join(home, "data")],
    {
      stdio: ["ignore", "ignore", "pipe"],
      env: {
        HOME: home,
        PATH: process.env.PATH,
        MINIO_ROOT_USER: options.accessKeyId,
        MINIO_ROOT_PASSWORD: options.secretAccessKey,
        MINIO_UPDATE: "off",
        MINIO_CALLHOME_ENABLE: "off",
        MINIO_BROWSER: "off",
      },
    },
  );
  let messages = "";
  server.stderr.on("data", (text) => {
    messages += text;
  });
  const exited = once(server, "exit");
  const kill = () => server.kill("SIGKILL");
  process.once("exit", kill);

  async function close() {
    process.off("exit", kill);
    kill();
    await exited;
    await rm(home, { recursive: true, force: true });
  }

  const bucket = "events";
  const client = new AwsClient({ ...options, service: "s3", region: "us-east-1", retries: 0 });
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await client.fetch(`${options.endpoint}/${bucket}`, { method: "PUT" }).catch(() => null))?.ok) {
    if (server.exitCode !== null || Date.now() > deadline) {
      await close();
      throw new Error(`MinIO did not start: ${messages}`);
    }
    await sleep(100);
  }

  const env = {
    AWS_ENDPOINT_URL: options.endpoint,
    AWS_ENDPOINT_URL_S3: options.endpoint,
    AWS_ACCESS_KEY_ID: options.accessKeyId,
    AWS_SECRET_ACCESS_KEY: options.secretAccessKey,
    AWS_SESSION_TOKEN: "",
    AWS_REGION: "us-east-1",
  };
  return { bucket, options, env, close };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
