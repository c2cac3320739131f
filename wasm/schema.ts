/** Of a dataset, the time column included. It is the engine's EF_MAX_COLUMNS: a segment cannot name a later one. */
export const MAX_COLUMNS = 10_000;

export type TimeUnit = "s" | "ms" | "us" | "ns";

export type Partition = "day" | "week" | "month";

/** "null" is the type of a column that has held no value yet. */
export type ColumnType = "null" | "boolean" | "integer" | "float" | "text";

export interface Column {
  name: string;
  type: ColumnType;
  /** Set on integer columns that hold instants since the Unix epoch. */
  unit?: TimeUnit;
}

/** The names of the columns that the storage layout is built around. */
export interface Roles {
  user: string;
  time: string;
  event: string | null;
}
