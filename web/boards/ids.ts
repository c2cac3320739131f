/** `randomUUID` is missing on plain HTTP. */
export function newId(): string {
  const [bits = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return bits.toString(36);
}
