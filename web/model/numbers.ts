// Numbers as people type them.

import { parseNumber } from "./json.js";

type DecimalMark = "." | ",";

const OWN_MARK: DecimalMark = (1.5).toLocaleString().includes(",") ? "," : ".";
const PLAIN = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}(?:[, '’]\d{3})+(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?$/,
};

/**
 * Reads ".5", "1,000" or "1e6" by the reader's own decimal mark. A point is taken as one everywhere, unless it is in
 * the place of that reader's thousands mark. Undefined if the text is no number.
 */
export function readNumber(typed: string, mark = OWN_MARK): number | bigint | undefined {
  let text = typed.trim().replace(/\s/g, " ").replace("−", "-");
  if (GROUPED[mark].test(text)) text = text.replace(mark === "." ? /[, '’]/g : /[. '’]/g, "");
  text = text.replace(mark, ".");
  if (!PLAIN.test(text) || !Number.isFinite(Number(text))) return undefined;
  return parseNumber(text.replace(/^\+/, ""));
}

/** For a box, from which `readNumber` reads the same number back. */
export function writeNumber(number: number | bigint, mark = OWN_MARK): string {
  return String(number).replace(".", mark);
}
