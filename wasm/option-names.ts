import { EdgefunnelError } from "./errors.js";
import { quote } from "./text/quote.js";
import { suggest } from "./text/suggest.js";

/** Nothing more if `Name` is every key of `Options`. Else a type that no list has, and that shows what is missing. */
type Complete<Options, Name> = keyof Options extends Name ? unknown : { missing: Exclude<keyof Options, Name> };

/**
 * Refuses a misspelt option, which would otherwise change what a call does unnoticed.
 * It compiles only if `names` are exactly the keys of the options' type.
 */
export function checkOptionNames<Options extends object, Name extends keyof Options & string>(
  call: string,
  options: Options,
  names: readonly Name[] & Complete<Options, Name>,
): void {
  const known = () => `Its options are ${names.join(", ")}`;
  // An array of parameters or a bare AbortSignal is easily passed in their place.
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new EdgefunnelError("usage", `${call} takes its options as an object. ${known()}`);
  }
  const unknown = Object.keys(options).find((name) => !names.includes(name as Name));
  if (unknown === undefined) return;
  throw new EdgefunnelError("usage", `${call} has no option ${quote(unknown)}.${suggest(unknown, names)} ${known()}`);
}

/** For handing some of a call's options to another that checks them. */
export function pickOptions<Options, Name extends keyof Options>(
  options: Options,
  names: readonly Name[],
): Pick<Options, Name> {
  return Object.fromEntries(names.map((name) => [name, options[name]])) as Pick<Options, Name>;
}
