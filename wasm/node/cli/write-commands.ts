import type { Command } from "commander";
import { addLoadCommands } from "./load-commands.js";
import { addUpkeepCommands } from "./upkeep-commands.js";

export function addWriteCommands(program: Command): void {
  addLoadCommands(program);
  addUpkeepCommands(program);
}
