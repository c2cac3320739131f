import { parse } from "lossless-json";
import { Digits } from "./values.js";

/** Matches every number that a double may not hold, and harmlessly some strings. */
const LONG_NUMBER = /[:,[]\s*-?(?:[\d.]{17}|9\d{15}|[\d.]+[eE])/;
const STRING_OR_NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|(NaN|-?Infinity)/g;

/** JSON.parse, except that long numbers come back as Digits. Throws SyntaxError. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!LONG_NUMBER.test(text)) return value;
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/** Puts null for the bare NaN and Infinity that Python's json module writes. */
export function withoutNotFinite(text: string): string {
  return text.replace(STRING_OR_NOT_FINITE, (token, notFinite) => (notFinite === undefined ? token : "null"));
}

function parseNumber(text: string): Digits | number {
  return text.length < 16 && !/e/i.test(text) ? Number(text) : new Digits(text);
}
