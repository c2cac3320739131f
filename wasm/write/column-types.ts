/** Decides each column's type from what the dataset holds and what the input brings. */

import { type Advice, type Wording, withAdvice } from "../base/advice.js";
import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { quote } from "../base/quote.js";
import type { Pin } from "../base/reading.js";
import type { ColumnType, Roles, TimeUnit, ValueType } from "../base/schema.js";
import { isLabelName } from "../input/names.js";
import { cannotPinKey } from "../input/pins.js";
import { errorAt, type InputLine } from "../input/table.js";
import type { StoredColumn } from "../manifest/entries.js";

export type { ValueType };

/** Narrowest first. */
export const VALUE_TYPES: readonly ValueType[] = ["boolean", "integer", "float", "text"];

const WIDER_TYPES: Record<ColumnType, readonly ValueType[]> = {
  null: VALUE_TYPES,
  boolean: ["text"],
  integer: ["float", "text"],
  float: ["text"],
  text: [],
};

/** What a person would take for a number, with or without a currency or unit. */
const AMOUNT = /^[+-]?\p{Sc}?\s?-?\d+([.,]\d+)*(e[+-]?\d+)?(\s?[\p{Sc}%]|\s\p{L}{1,3})?$/iu;
/** An IP address or a version: it has several dots, and they do not divide thousands. */
const DOTTED_NAME = /^(?!\d{1,3}(\.\d{3})+$)\d+(\.\d+){2,}$/;

/** How all of a column's cells take to one type. */
export interface Fit {
  fits: boolean;
  /** The values print exactly as the cells were written. */
  printsAlike: boolean;
  misfit: string | null;
}

/** Null for a column with no value. */
export type Fits = Record<ValueType, Fit> | null;

export interface AskedType {
  /** The type that the option `type` asks for. */
  forced?: ValueType;
  /** That of a pin, or of an earlier write's `type`. The column keeps it while the values fit. */
  preferred?: ValueType;
  /** What the option `pin` asks for. */
  newPin?: Pin | "none";
}

export interface IncomingColumn extends AskedType {
  name: string;
  fits: Fits;
  declared?: "text" | "float";
  unit?: TimeUnit;
  /** Its values are users' keys, stitched ids or event ids, which must print as they came. */
  holdsIds?: boolean;
  /** Some of its first values. */
  sample?: string[];
  /** The first line that rules out a type. */
  findMisfit?: (type: ValueType) => InputLine | undefined;
}

/** The column once the input is added to it. Throws if a value, stored or new, would be changed unasked. */
export function settleColumn(stored: StoredColumn | undefined, incoming: IncomingColumn, roles: Roles): StoredColumn {
  const { name, fits, newPin } = incoming;
  const before: StoredColumn = stored ?? { name, type: "null", widensTo: [] };
  if (fits === null && incoming.forced === undefined && newPin === undefined) return before;
  const pin = settlePin(before, incoming, roles);
  const forced = pin?.type ?? incoming.forced ?? keptType(before, incoming);
  if (fits === null && forced === undefined) {
    const { pinned: _, ...unpinned } = before;
    return unpinned;
  }

  const storedTypes = before.type === "null" ? VALUE_TYPES : [before.type, ...before.widensTo];
  const incomingTypes = typesThatHold(incoming, roles);
  if (forced !== undefined) checkForced(before, incoming, forced, roles);
  const type = forced ?? incomingTypes.find((candidate) => storedTypes.includes(candidate));
  if (type === undefined) throw cannotWiden(before, incoming, incomingTypes);

  const widensTo = WIDER_TYPES[type].filter((wider) => {
    if (!storedTypes.includes(type) || !storedTypes.includes(wider)) return false;
    if (wider === "text") return fits?.[type].printsAlike ?? true;
    // Compaction rewrites integers as floats, which must still print alike if the column goes on to become text.
    return incomingTypes.includes(wider) && (fits?.[wider].printsAlike ?? true);
  });
  const unit = type === "integer" && incoming.forced === undefined ? (before.unit ?? incoming.unit) : undefined;
  const isChosen = incoming.forced !== undefined || (before.chosen && type === before.type);
  return {
    name,
    type,
    ...(unit && { unit }),
    widensTo,
    // Text holds every value, so it needs no remembering.
    ...(isChosen && type !== "text" && { chosen: true }),
    ...(pin && { pinned: pin.misfits }),
  };
}

/** The stored pin counts too, since another writer may have set it while the input was read. */
function settlePin(before: StoredColumn, incoming: IncomingColumn, roles: Roles): Pin | undefined {
  const { name, forced, newPin, holdsIds } = incoming;
  if (newPin === "none") return undefined;
  const pin = newPin ?? (before.pinned && { type: before.type as ValueType, misfits: before.pinned });
  if (pin === undefined) return undefined;
  if (newPin && (holdsIds || name === roles.event)) throw cannotPinKey(name);
  if (newPin && newPin.type !== before.type && !WIDER_TYPES[before.type].includes(newPin.type)) {
    Field.option("pin", newPin).fail(`cannot make ${quote(name)} ${pin.type}: the dataset holds ${before.type} there.`);
  }
  if (forced !== undefined && forced !== pin.type) {
    const advice = { purpose: "To change the pin", option: "pin", value: { [name]: forced } };
    Field.option("type", forced).fail(`cannot make ${quote(name)} ${forced}: it is pinned to ${pin.type}.`, advice);
  }
  return pin;
}

function keptType({ type }: StoredColumn, { preferred, fits, holdsIds }: IncomingColumn): ValueType | undefined {
  if (preferred === undefined || (type !== preferred && type !== "null")) return undefined;
  const fit = fits?.[preferred];
  return fit === undefined || (fit.fits && (fit.printsAlike || !holdsIds)) ? preferred : undefined;
}

/** The fits of a column of ids once it has a value that is no integer. */
export function withTextId(fits: Fits, id: string | undefined): Fits {
  if (id === undefined || fits?.integer.printsAlike === false) return fits;
  const misfit = { fits: false, printsAlike: false, misfit: id };
  return { boolean: misfit, integer: misfit, float: misfit, text: { fits: true, printsAlike: true, misfit: null } };
}

/** Whether some input would be refused, because the column cannot become text unasked. */
export function mayRefuseValues(stored: StoredColumn | undefined): boolean {
  return stored !== undefined && stored.type !== "null" && stored.type !== "text" && !stored.widensTo.includes("text");
}

/** Says why a column that looks like numbers is text, which would else show only in the answers. */
export function explainText(incoming: IncomingColumn, roles: Roles, wording: Wording | undefined): string[] {
  const { name, fits, sample = [] } = incoming;
  const isAsked = incoming.forced !== undefined || incoming.preferred === "text";
  const numbers = sample.filter((cell) => AMOUNT.test(cell) && !DOTTED_NAME.test(cell));
  if (fits === null || isAsked || incoming.holdsIds || isLabel(name, roles) || 2 * numbers.length < sample.length)
    return [];
  const type = (["integer", "float"] as const).find((candidate) => fits[candidate].fits);
  if (type) {
    const advice = typeAdvice("To make it a number", name, type);
    return [withAdvice(`${quote(name)} is text, as the input has it.`, [advice], wording)];
  }
  const misfit = fits.float.misfit ?? "";
  const advice = AMOUNT.test(misfit) ? [] : [{ purpose: "If that means no value", option: "null", value: misfit }];
  return [withAdvice(`${quote(name)} is text and not a number, because of ${quote(misfit)}.`, advice, wording)];
}

/** Narrowest first, and text at the least. */
function typesThatHold({ name, fits, declared, holdsIds }: IncomingColumn, roles: Roles): ValueType[] {
  return VALUE_TYPES.filter((type) => {
    if (type === "text") return true;
    if (declared === "text" || (holdsIds && type !== "integer")) return false;
    if (holdsIds || isLabel(name, roles))
      return type !== "float" && (fits === null || (fits[type].fits && fits[type].printsAlike));
    return (declared !== "float" || type === "float") && (fits?.[type].fits ?? true);
  });
}

function isLabel(name: string, roles: Roles): boolean {
  return name === roles.event || isLabelName(name);
}

function checkForced(before: StoredColumn, incoming: IncomingColumn, type: ValueType, roles: Roles): void {
  const { name, fits, holdsIds } = incoming;
  const refuse = (why: string) => Field.option("type", type).fail(`cannot make ${quote(name)} ${type}: ${why}.`);
  if (holdsIds && type !== "integer" && type !== "text") {
    refuse(`${name === roles.user ? "the user column" : "a column of ids"} is integer or text`);
  }
  if (type !== before.type && !WIDER_TYPES[before.type].includes(type))
    refuse(`the dataset holds ${before.type} there`);
  const fit = fits?.[type];
  if (fit && !(fit.fits && (fit.printsAlike || !holdsIds))) {
    throw misfitError(
      incoming,
      type,
      `${quote(name)} was asked to be ${type}, which cannot hold ${describeMisfit(fit)}`,
    );
  }
}

function cannotWiden(before: StoredColumn, incoming: IncomingColumn, incomingTypes: ValueType[]): EdgefunnelError {
  const { name, fits } = incoming;
  const storedType = before.type as ValueType;
  const own = fits?.[storedType];
  const wider = WIDER_TYPES[storedType].find((type) => incomingTypes.includes(type)) ?? "text";
  const loss = wider === "text" ? "change how stored values are spelt (1.50 reads 1.5)" : "round stored values";
  const finding = own?.fits ? `${wider} there` : describeMisfit(own);
  const cause = `${quote(name)} is ${storedType}, but the input has ${finding}. Making it ${wider} may ${loss}`;
  const advice = [typeAdvice("To do so anyway", name, wider)];
  if (own?.fits) advice.push(typeAdvice("To convert the input", name, storedType));
  return misfitError(incoming, storedType, cause, advice);
}

function misfitError(incoming: IncomingColumn, type: ValueType, cause: string, advice?: Advice[]): EdgefunnelError {
  const origin = incoming.findMisfit?.(type);
  if (origin?.line === undefined) return new EdgefunnelError("input", `${cause}.`, { advice });
  return errorAt(origin, origin.line, { cause, advice });
}

function describeMisfit(fit: Fit | undefined): string {
  return typeof fit?.misfit === "string" ? quote(fit.misfit) : "a value";
}

export function typeAdvice(purpose: string, name: string, type: ValueType): Advice {
  return { purpose, option: "type", value: { [name]: type } };
}
