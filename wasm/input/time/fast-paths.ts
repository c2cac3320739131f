/** The two commonest spellings of a time, read without BigInt. Each gives -1 for anything else. */

const ISO = /^(?:19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{3}0*)?(Z| UTC|\+00:?00)?$/;

/** The value of a string of digits that a double holds exactly. */
export function safeInteger(text: string): number {
  const value = text.length > 0 ? digits(text, 0, text.length) : -1;
  return value <= Number.MAX_SAFE_INTEGER ? value : -1;
}

/** The epoch milliseconds of a UTC time from 1970 on, such as 2024-01-31T10:00:00.000Z. */
export function isoMillis(text: string, zonelessIsUtc: boolean): number {
  const match = ISO.exec(text);
  if (match === null || (match[1] === undefined && !zonelessIsUtc)) return -1;
  const year = digits(text, 0, 4);
  const month = digits(text, 5, 7);
  const day = digits(text, 8, 10);
  const hour = digits(text, 11, 13);
  const minute = digits(text, 14, 16);
  const second = digits(text, 17, 19);
  if (month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59) return -1;
  const millis = Date.UTC(year, month - 1, day, hour, minute, second, text[19] === "." ? digits(text, 20, 23) : 0);
  return day <= 28 || millis < Date.UTC(year, month, 1) ? millis : -1;
}

function digits(text: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}
