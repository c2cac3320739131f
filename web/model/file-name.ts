/** In characters. At four bytes each, a name stays under the 255 bytes that file systems allow. */
const LONGEST = 56;
const LONGEST_IN_ASCII = 120;

/** A name that any file system takes. Where that loses letters, a hash of the words keeps different names apart. */
export function fileName(words: readonly (string | null | undefined)[], extension: string): string {
  const whole = words.filter(Boolean).join(" ");
  const safe = whole.replace(/[^\p{L}\p{M}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
  const kept = [...safe].slice(0, /^[\w-]*$/.test(safe) ? LONGEST_IN_ASCII : LONGEST).join("");
  const isExact = kept === whole.replaceAll(" ", "-");
  return `${isExact ? kept : `${kept}-${hashOf(whole)}`}.${extension}`;
}

function hashOf(text: string): string {
  const hash = [...text].reduce((sum, letter) => Math.imul(sum, 131) + (letter.codePointAt(0) as number), 0);
  return (hash >>> 0).toString(36);
}
