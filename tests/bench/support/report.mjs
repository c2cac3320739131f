// Markdown for docs/benchmarks.md.

export const progress = (message) => console.error(`... ${message}`);
export const heading = (title) => console.log(`## ${title}\n`);
export const paragraph = (text) => console.log(`${text}\n`);

/** Each row is an object, whose keys head the columns. The first column names the row; the rest are figures. */
export function table(rows) {
  if (rows.length === 0) return;
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const rule = columns.map((_, place) => (place === 0 ? "---" : "---:"));
  const body = rows.map((row) => columns.map((column) => row[column] ?? ""));
  paragraph([columns, rule, ...body].map(line).join("\n"));
}

const rounded = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const count = (value) => Math.round(value).toLocaleString("en-US");
export const duration = (ms) => (ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`);
export const size = (bytes) => (bytes < 1e6 ? `${rounded(bytes / 1e3)} KB` : `${rounded(bytes / 1e6)} MB`);
export const ratio = (value) => `${rounded(value)}x`;
