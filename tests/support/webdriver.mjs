// Firefox and WebKit as Debian builds them. Playwright drives only its own patched builds, so these use WebDriver.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Capabilities, WebDriver } from "selenium-webdriver";
import { Executor, HttpClient } from "selenium-webdriver/http/index.js";
import { waitForServer } from "selenium-webdriver/http/util.js";
import { findFreePort } from "selenium-webdriver/net/portprober.js";

const GECKODRIVER = "geckodriver=0.37.1";
const START_TIMEOUT_MS = 120_000;

async function install(tool, ...args) {
  const script = fileURLToPath(new URL(`../../tools/${tool}.sh`, import.meta.url));
  return (await promisify(execFile)(script, args)).stdout.trim();
}

/** Each takes `start`, which runs a program until the browser is closed, and the port for its driver. */
const LAUNCHERS = {
  async Firefox(start, port) {
    const binary = await install("system-program", "firefox-esr");
    const driver = join(await install("conda-program", GECKODRIVER), "geckodriver");
    start(driver, ["--host", "127.0.0.1", "--port", port, "--websocket-port", "0"]);
    return { "moz:firefoxOptions": { binary, args: ["-headless"], prefs: { "intl.accept_languages": "en-US" } } };
  },

  async WebKit(start, port) {
    const driver = await install("system-program", "WebKitWebDriver", "webkit2gtk-driver");
    // WebKitGTK has no headless mode. Xvfb takes a free display, and writes its number.
    const screen = start(await install("system-program", "Xvfb", "xvfb"), ["-displayfd", "1", "-nolisten", "tcp"]);
    const [display] = await once(createInterface(screen.stdout), "line");
    const env = { DISPLAY: `:${display}`, NO_AT_BRIDGE: "1" };
    start(driver, ["--host=127.0.0.1", `--port=${port}`], env);
    return {};
  },
};

export const OTHER_BROWSERS = Object.keys(LAUNCHERS);

/** Installs one of `OTHER_BROWSERS` if need be, and starts it with an empty profile. The result has `driver` and `close()`. */
export async function launchOtherBrowser(name) {
  const home = await mkdtemp(join(tmpdir(), "edgefunnel-browser-"));
  const programs = [];
  function start(program, args, env = {}) {
    const options = { env: { PATH: process.env.PATH, HOME: home, LANG: "en_US.UTF-8", ...env } };
    const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "ignore"] });
    child.stdout.resume();
    programs.unshift({ child, exited: once(child, "exit") });
    return child;
  }

  async function stop() {
    for (const { child, exited } of programs) {
      child.kill();
      await exited;
      child.stdout.destroy();
    }
    await rm(home, { recursive: true, force: true, maxRetries: 10 });
  }

  try {
    const port = await findFreePort("127.0.0.1");
    const capabilities = await LAUNCHERS[name](start, port);
    const url = `http://127.0.0.1:${port}`;
    await waitForServer(url, START_TIMEOUT_MS);
    const driver = WebDriver.createSession(new Executor(new HttpClient(url)), new Capabilities(capabilities));
    await driver.manage().window().setRect({ width: 1280, height: 1000 });
    return { driver, close: () => driver.quit().finally(stop) };
  } catch (error) {
    await stop();
    throw error;
  }
}
