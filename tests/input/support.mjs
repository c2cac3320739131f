import assert from "node:assert/strict";
import { readEvents } from "../../dist/input/read-events.js";

/** A named input of text or bytes that arrives in chunks of `chunkSize`. */
export function file(content, { name = "events", chunkSize = Infinity } = {}) {
  const whole = Buffer.from(content);
  const bytes = [];
  for (let at = 0; at < whole.length; at += chunkSize) bytes.push(whole.subarray(at, at + chunkSize));
  return { name, bytes };
}

/** Reads everything. `rows` hold the cells that are not NULL, and `types` what the batches declare. */
export async function read(content, options) {
  const inputs = Array.isArray(content) ? content : [file(content)];
  const source = await readEvents(inputs, options);
  const result = { roles: source.roles, times: [], rows: [], types: {} };
  for await (const { times, columns } of source.batches) {
    for (const { name, cells, declared, unit } of columns) {
      assert.equal(cells.length, times.length);
      if (declared ?? unit) result.types[name] = declared ?? unit;
    }
    times.forEach((time, row) => {
      const cells = columns.map(({ name, cells }) => [name, cells[row]]);
      result.times.push(time);
      result.rows.push(Object.fromEntries(cells.filter(([, cell]) => cell !== null)));
    });
  }
  return { ...result, ...source.summary() };
}

export function refuses(content, options, message, code = "input") {
  return assert.rejects(read(content, options), { name: "EdgefunnelError", code, message });
}

export function ndjson(...records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}
