import { readFile } from "node:fs/promises";
import { moduleLoader } from "../engine/module.js";
import type { Platform } from "../platform.js";
import { locate, readObject, writeObject } from "./locate.js";

export const nodePlatform: Platform = {
  loadModule: moduleLoader((url) => readFile(url)),
  locate,
  readObject,
  writeObject,
};
