import { EdgefunnelError } from "./errors.js";
import { Field } from "./field.js";
import { quote } from "./quote.js";
import { suggest } from "./suggest.js";

/** `unknown` if `Name` covers every key of `Options`. Otherwise a type whose compile error names the missing keys. */
type Complete<Options, Name> = keyof Options extends Name ? unknown : { missing: Exclude<keyof Options, Name> };

/** The options that are true or false, in whichever call has them. */
const SWITCHES = [
  "allowIncomplete",
  "create",
  "dryRun",
  "filteredOut",
  "incremental",
  "overwrite",
  "ownIds",
  "precomputed",
  "raw",
  "remove",
  "retake",
  "singleWriter",
  "skipBadRows",
  "skipExisting",
  "stitch",
  "strictBatch",
  "untilEnd",
];

const CALLBACKS = ["onProgress", "onPartial", "onCommit", "onNotice", "onWarning", "fetch"];

/**
 * Refuses a misspelt option, and a value of the wrong type for the options that many calls share.
 * It compiles only if `names` are exactly the keys of the options' type.
 */
export function checkOptions<Options extends object, Name extends keyof Options & string>(
  call: string,
  options: Options,
  names: readonly Name[] & Complete<Options, Name>,
): void {
  const known = () => `Its options are ${names.join(", ")}`;
  // An array of parameters or a bare AbortSignal is easily passed by mistake.
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new EdgefunnelError("usage", `${call} takes its options as an object. ${known()}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!names.includes(name as Name)) {
      throw new EdgefunnelError("usage", `${call} has no option ${quote(name)}.${suggest(name, names)} ${known()}`);
    }
    if (value !== undefined) checkType(name, Field.option(name, value));
  }
}

function checkType(name: string, field: Field): void {
  if (SWITCHES.includes(name)) field.boolean();
  if (field.value === null) return;
  // `verbose && callback` gives false, which stands for no callback.
  if (CALLBACKS.includes(name) && field.value && typeof field.value !== "function") field.refuse("a function");
  if (name === "signal" && !hasMethods(field, "throwIfAborted", "addEventListener")) field.refuse("an AbortSignal");
  if (name === "wording" && !hasMethods(field, "advise")) field.refuse("an object with a function advise");
}

/** Objects from another realm or a polyfill fail instanceof. */
function hasMethods({ value }: Field, ...names: string[]): boolean {
  return names.every((name) => typeof (value as Record<string, unknown>)[name] === "function");
}

export function wholeNumber(name: string, value: number, least: number, most: number): number {
  return Field.option(name, value).integer(least, most);
}

/** For handing some of a call's options to another that checks them. */
export function pickOptions<Options, Name extends keyof Options>(
  options: Options,
  names: readonly Name[],
): Pick<Options, Name> {
  return Object.fromEntries(names.map((name) => [name, options[name]])) as Pick<Options, Name>;
}

const MAX_THREADS = 1024;

export function threadsOption(threads: number | undefined): number | undefined {
  return Field.option("threads", threads).optional && wholeNumber("threads", threads as number, 1, MAX_THREADS);
}
