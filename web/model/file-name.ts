import { fingerprint } from "./fingerprint.js";

/** In characters. At four bytes each, a name stays under the 255 bytes that file systems allow. */
const LONGEST = 56;
const LONGEST_IN_ASCII = 120;
const HASH_LENGTH = 6;

/** A name that any file system takes. Where that loses letters, a hash of the words keeps different names apart. */
export function fileName(words: readonly (string | null | undefined)[], extension: string): string {
  const whole = words.filter(Boolean).join(" ");
  const safe = whole.replace(/[^\p{L}\p{M}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
  const kept = [...safe].slice(0, /^[\w-]*$/.test(safe) ? LONGEST_IN_ASCII : LONGEST).join("");
  const isExact = kept === whole.replaceAll(" ", "-");
  return `${isExact ? kept : `${kept}-${fingerprint(whole).slice(-HASH_LENGTH)}`}.${extension}`;
}
