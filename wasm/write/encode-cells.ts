const encoder = new TextEncoder();

export interface EncodedCells {
  /** In bytes, or -1 for NULL. */
  lengths: Int32Array;
  /** The cells end to end, in UTF-8. */
  text: Uint8Array;
}

export function encodeCells(cells: readonly (string | null)[]): EncodedCells {
  const lengths = new Int32Array(cells.length);
  const joined = cells.join("");
  const ascii = new Uint8Array(joined.length);
  // Any other character takes more bytes than it has code units, so the text would not fit.
  if (encoder.encodeInto(joined, ascii).read === joined.length) {
    for (let row = 0; row < cells.length; row++) lengths[row] = cells[row]?.length ?? -1;
    return { lengths, text: ascii };
  }

  const text = new Uint8Array(joined.length * 3);
  let end = 0;
  for (let row = 0; row < cells.length; row++) {
    const cell = cells[row] ?? null;
    const length = cell === null ? -1 : encodeCell(cell, text, end);
    lengths[row] = length;
    end += Math.max(length, 0);
  }
  return { lengths, text: text.subarray(0, end) };
}

/** Most cells are short and ASCII, and copying those costs less than a call to the encoder. */
function encodeCell(cell: string, text: Uint8Array, start: number): number {
  for (let at = 0; at < cell.length; at++) {
    const code = cell.charCodeAt(at);
    if (code > 0x7f) return encoder.encodeInto(cell, text.subarray(start)).written;
    text[start + at] = code;
  }
  return cell.length;
}
