/** Reads the inputs of a build or an append into a sorter. */

import type { Wording } from "../base/advice.js";
import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { REMEMBERED, type Reading } from "../base/reading.js";
import type { IdColumns, Roles } from "../base/schema.js";
import { timeUnitOf } from "../base/time-units.js";
import type { EventBatch, SourceSummary } from "../input/events.js";
import { checkNamed } from "../input/names.js";
import type { ExistingDataset, InputOptions, ReadOptions } from "../input/options.js";
import { readLinks } from "../input/read-links.js";
import { readAsRemembered, toReading } from "../input/remembered.js";
import { idColumnsOf } from "../input/vendors.js";
import type { Layout } from "../manifest/entries.js";
import { AskedTypes, type TypeOptions } from "./asked-types.js";
import { type IncomingColumn, withTextId } from "./column-types.js";
import { FormerColumns } from "./former-columns.js";
import type { SortedRows } from "./pack-rows.js";
import { ProfileIntake, type TakenProfiles } from "./profile-intake.js";
import { type BatchOptions, withLinks } from "./repeats.js";
import type { RowTest } from "./sorter.js";
import { Stitcher } from "./stitcher.js";
import { TableIntake } from "./table-intake.js";
import type { Source, WriteOptions, Writer } from "./writer.js";
import { NewestRow } from "./wrong-dates.js";

/** Rows are numbered in 32 bits. */
const MAX_ROWS = 4_000_000_000;

/** With less memory, the engine is spared the batches that it would hold to scan text. */
const SCANNING_MEMORY = 128 * 1024 * 1024;

export interface IntakeOptions extends Omit<InputOptions, "onProgress">, TypeOptions, WriteOptions {
  /** Inputs of links between ids, with the columns from, to and optionally time. */
  links?: readonly Source[];
}

export interface RememberedOption {
  /** What to do with the input options that the dataset remembers. "replace" stores this call's. Default "use". */
  remembered?: (typeof REMEMBERED)[number];
}

export interface Intake extends Omit<SourceSummary, "columns"> {
  roles: Roles;
  /** Both are present if ids are stitched. The rows are then sorted by own id. */
  identity?: IdColumns;
  stitcher?: Stitcher;
  /** In the order of the input, with the time column. */
  columns: IncomingColumn[];
  rows: SortedRows;
  /** The good rows of the input. `rows` may have fewer. */
  rowsRead: number;
  /** Those of them that were left out as copies. */
  duplicates: number;
  /** The names of the files that gave a good row. */
  filesWithRows?: ReadonlySet<string>;
  /** Present if any event set a trait. */
  profiles?: TakenProfiles;
  /** Of the inputs of links, if the batch has an id. */
  linksDigest?: number;
  wording: Wording | undefined;
  /** Present if the dataset is to remember these options, in place of any others. */
  remember?: { reading: Reading | undefined };
}

/**
 * The rows still have their copies among them, which `findCopies` finds. `filtering` says what `keepRows` may be asked to
 * drop. Rows that will surely stay need no numbers, and so take less room.
 */
export async function takeIn(
  writer: Writer,
  sources: readonly Source[],
  options: IntakeOptions & RememberedOption & BatchOptions & Pick<ReadOptions, "stream">,
  layout: Layout | undefined,
  filtering: "any rows" | "copies" = "any rows",
): Promise<Intake> {
  const links = checkLinksOption(options);
  if (!Array.isArray(sources) || (sources.length === 0 && !(layout && needsNoRows(options)))) {
    throw new EdgefunnelError("usage", "The inputs must be an array with at least one file or iterable of events.");
  }
  const remembered = Field.option("remembered", options.remembered).optional?.choice(REMEMBERED) ?? "use";
  const formerColumns = new FormerColumns(layout);
  const types = new AskedTypes(options, [...(layout?.columns ?? []), ...(layout?.profileColumns ?? [])], formerColumns);
  const inputs = await writer.openSources(sources);
  const linkInputs = await writer.openSources(links);
  const source = await readAsRemembered(inputs, {
    ...options,
    stitch: links.length > 0 || options.stitch,
    existing: layout && {
      ...describeExisting(layout, formerColumns),
      reading: remembered === "use" ? layout.reading : undefined,
    },
    pinOf: types.hasPins ? (name) => types.pinOf(name) : undefined,
    engine: writer.engine.limits.memoryBytes >= SCANNING_MEMORY ? writer.engine : undefined,
    onProgress: readingReporter(writer),
  });

  const { roles, identity } = source;
  const stitcher = identity && new Stitcher(writer, options.wording);
  const events = new TableIntake(writer, {
    askedType: (name) => types.of(name),
    table: "events",
    user: roles.user,
    stored: layout?.columns ?? [],
  });
  const newest = new NewestRow();
  let traits: ProfileIntake | undefined;
  const filesWithRows = new Set<string>();
  let rowsRead = 0;
  for await (const batch of source.batches) {
    if (rowsRead + batch.times.length > MAX_ROWS) {
      throw new EdgefunnelError("limit", `One write takes ${MAX_ROWS} rows at most. Append the input in parts.`);
    }
    const origins = filtering === "any rows" || batch.records ? originsOf(batch, rowsRead) : undefined;
    if (batch.links) stitcher?.add(batch.links);
    events.add(formerColumns.apply(batch), origins);
    newest.add(batch);
    if (batch.traits) {
      traits ??= new ProfileIntake(writer, layout, { types, inputPrefix: batch.traits.prefix });
      traits.addTraits(formerColumns.apply(batch.traits), origins);
    }
    if (batch.times.length > 0) filesWithRows.add(batch.file);
    rowsRead += batch.times.length;
  }

  const summary = formerColumns.summarize(source.summary(), options);
  const { rows, columns: found } = events.finish(withPinnedColumns(summary.columns, layout, types));
  const profiles = traits?.finish();
  let linksDigest = 0;
  const linkNotices = await readLinks(linkInputs, options, summary.timeUnit, (batch) => {
    stitcher?.add(batch);
    if (options.batchId !== undefined) linksDigest = withLinks(linksDigest, batch);
  });
  const idColumns = new Set(identity && idColumnsOf(identity, summary.columns).map(({ column }) => column));
  if (summary.eventId) idColumns.add(summary.eventId.column);
  const columns = found.map((column): IncomingColumn => {
    const isUser = column.name === roles.user;
    const fits = withTextId(column.fits, isUser ? stitcher?.textTarget : undefined);
    return { ...column, fits, holdsIds: isUser || idColumns.has(column.name) };
  });
  // One batch may lack a column that the dataset has, so that is no misspelling.
  const known = [layout?.columns, layout?.profileColumns, layout?.formerColumns, columns, profiles?.columns].flatMap(
    (some): { name: string }[] => some ?? [],
  );
  if (!options.stream) {
    checkNamed("type", Object.keys(options.type ?? {}), known);
    checkNamed("pin", Object.keys(options.pin ?? {}), [
      ...(layout?.columns ?? []),
      ...columns,
      ...(layout?.formerColumns ?? []),
    ]);
  }
  const notices = [...summary.notices, ...linkNotices, ...newest.notices(summary.timeUnit)];
  const remember = !layout || remembered === "replace" ? { reading: toReading(options, roles, summary) } : undefined;
  const taken = { columns, rows, rowsRead, duplicates: 0, filesWithRows, profiles, linksDigest };
  return { ...summary, ...taken, notices, roles, identity, stitcher, wording: options.wording, remember };
}

function originsOf({ times, records }: EventBatch, rowsBefore: number): Uint32Array {
  const origins = new Uint32Array(2 * times.length);
  for (let row = 0; row < times.length; row++) {
    origins[2 * row] = rowsBefore + row + 1;
    origins[2 * row + 1] = records?.[row] ?? 0;
  }
  return origins;
}

/** The intake with only some of its events, and the traits that came with those. */
export function keepRows(intake: Intake, keeps: RowTest): Intake {
  const filter = (rows: SortedRows) => ({ ...rows, ...rows.sorter.filter(keeps) });
  const { rows, profiles } = intake;
  return { ...intake, rows: filter(rows), profiles: profiles && { ...profiles, rows: filter(profiles.rows) } };
}

/** Whether the options change a dataset even if no row is added. */
export function changesSettings({ pin, remembered }: TypeOptions & RememberedOption): boolean {
  return Object.keys(pin ?? {}).length > 0 || remembered === "replace";
}

/** Whether the options give a write something to do besides its inputs. */
export function needsNoRows(options: IntakeOptions & RememberedOption): boolean {
  return Boolean(options.links?.length) || changesSettings(options);
}

/** A pin reaches a stored column that the input lacks. */
function withPinnedColumns(names: string[], layout: Layout | undefined, types: AskedTypes): string[] {
  const pinned = layout?.columns.filter(({ name }) => types.of(name).newPin !== undefined) ?? [];
  return [...new Set([...names, ...pinned.map(({ name }) => name)])];
}

/** The rows of each table that has any, the events first. */
export function tablesOf({ rows, profiles }: Pick<Intake, "rows" | "profiles">): SortedRows[] {
  return [rows, profiles?.rows ?? []].flat().filter(({ count }) => count > 0);
}

export function readingReporter(writer: Writer): InputOptions["onProgress"] {
  return ({ bytesRead, totalBytes, rows }) => {
    writer.report({ phase: "reading", fraction: totalBytes ? bytesRead / totalBytes : undefined, rows });
  };
}

export function checkLinksOption({ links = [], stitch }: Pick<IntakeOptions, "links" | "stitch">): readonly Source[] {
  if (!Array.isArray(links)) Field.option("links", links).refuse("an array of files or of iterables of links");
  if (links.length > 0 && stitch === false) Field.option("stitch", stitch).fail("cannot be off with links.");
  return links;
}

function describeExisting(layout: Layout, formerColumns: FormerColumns): ExistingDataset {
  const { roles, identity, eventId, columns } = layout;
  const names = [...columns.map((column) => column.name), ...formerColumns.names];
  return { roles, identity, eventId, timeUnit: timeUnitOf(layout), columns: names };
}
