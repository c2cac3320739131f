#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { EdgefunnelError } from "../../errors.js";
import { addCohortCommands } from "./cohort-commands.js";
import { addDashboardCommands } from "./dashboard-commands.js";
import { addFunnelCommands } from "./funnel-commands.js";
import { addInfoCommand } from "./info-command.js";
import { addQueryCommand } from "./query-command.js";
import { addStateCommands } from "./state-commands.js";
import { say } from "./terminal.js";
import { addWriteCommands } from "./write-commands.js";

const FAILURE = 1;
const WRONG_USAGE = 2;

function makeProgram(): Command {
  const { version } = createRequire(import.meta.url)("../../../package.json");
  // Commands inherit these settings when they are added.
  const program = new Command("edgefunnel")
    .description("Exact funnel analytics over files in a folder or bucket, with no database server.")
    .version(version)
    .configureOutput({ outputError: (message) => say(message.trimEnd()) })
    .showHelpAfterError("Add --help for the usage.")
    .exitOverride();
  addFunnelCommands(program);
  addCohortCommands(program);
  addQueryCommand(program);
  addInfoCommand(program);
  addWriteCommands(program);
  addStateCommands(program);
  addDashboardCommands(program);
  return program;
}

/** SQL that opens with a comment would pass for a flag. */
function shieldComment(argument: string): string {
  return /^--(?![a-z-]+=).*\r?\n/.test(argument) ? ` ${argument}` : argument;
}

/** Tells the user, and returns the exit code. */
function report(error: unknown): number {
  // Commander has printed its own.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
  say(`error: ${error instanceof Error ? error.message : error}`);
  return error instanceof EdgefunnelError && error.code === "usage" ? WRONG_USAGE : FAILURE;
}

// A reader that has seen enough, such as head, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : report(error)));
// Nor does work stop because nobody reads its messages.
process.stderr.on("error", () => {});

try {
  await makeProgram().parseAsync(process.argv.map(shieldComment));
} catch (error) {
  process.exitCode = report(error);
}
