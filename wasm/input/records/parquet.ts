import { type Compressors, parquetMetadataAsync, parquetScan, parquetSchema } from "hyparquet";
import type { Seekable } from "../bytes/streams.js";
import type { ReadContext, Table } from "../table.js";
import { Flattener } from "./flattener.js";
import { converterFor, PARSERS, withRawDecimals } from "./parquet-types.js";
import type { Fields } from "./values.js";

/** Reads one row group at a time. */
export async function* readParquet(name: string, bytes: Seekable, context: ReadContext): AsyncGenerator<Table> {
  const file = {
    byteLength: bytes.size,
    // The copy gives the range a buffer of its own.
    slice: async (start: number, end = bytes.size) => new Uint8Array(await bytes.readRange(start, end)).buffer,
  };
  const metadata = await parquetMetadataAsync(file, { geoparquet: false });
  const codecs = metadata.row_groups.flatMap((group) => group.columns.map((column) => column.meta_data?.codec));
  const scan = await parquetScan({
    file,
    metadata: { ...metadata, schema: metadata.schema.map(withRawDecimals) },
    parsers: PARSERS,
    utf8: false,
    compressors: await loadCodecs(codecs),
  });
  const fields = parquetSchema(metadata).children.map((node) => ({
    column: node.element.name,
    convert: converterFor(node),
  }));

  const flattener = new Flattener(name, "typed", context);
  for (const { rowStart, rowEnd } of scan.ranges) {
    const columns = await Promise.all(
      fields.map(async ({ column, convert }) => ({
        column,
        convert,
        values: await scan.readColumn({ column, rowStart, rowEnd }),
      })),
    );
    for (let row = rowStart; row < rowEnd; row++) {
      const record: Fields = {};
      for (const { column, convert, values } of columns) record[column] = convert(values[row - rowStart]);
      flattener.add(record, row + 1);
      if (flattener.isFull) yield flattener.take();
    }
  }
  yield flattener.take();
}

/** hyparquet-compressors compiles WebAssembly on import, which a Worker forbids, so the usual codecs do without it. */
async function loadCodecs(codecs: (string | undefined)[]): Promise<Compressors> {
  if (codecs.some((codec) => codec !== "UNCOMPRESSED" && codec !== "SNAPPY" && codec !== "ZSTD")) {
    return (await import("hyparquet-compressors")).compressors;
  }
  const { decompress } = await import("fzstd");
  return { ZSTD: (packed) => decompress(packed) };
}
