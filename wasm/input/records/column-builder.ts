import type { Cell, TableColumn } from "../table.js";
import type { Timestamp } from "./values.js";

/** Gathers the cells of one column of nested records, and what their types say of it. */
export class ColumnBuilder {
  readonly name: string;
  private readonly cells: Cell[] = [];
  private readonly timestamps = new Map<number, Timestamp>();
  private filled = 0;
  private declared: TableColumn["declared"];

  constructor(name: string) {
    this.name = name;
  }

  has(row: number): boolean {
    return this.cells.length > row;
  }

  /** Rows must be set in rising order. */
  set(row: number, text: string, declared?: TableColumn["declared"]): void {
    this.padTo(row);
    this.cells.push(text);
    this.filled++;
    if (declared !== undefined && this.declared !== "text") this.declared = declared;
  }

  setTimestamp(row: number, timestamp: Timestamp): void {
    this.set(row, String(timestamp.count));
    this.timestamps.set(row, timestamp);
  }

  finish(rows: number): TableColumn {
    const { name, cells, timestamps, declared } = this;
    this.padTo(rows);
    const all = [...timestamps.values()];
    const [first] = all;
    if (first === undefined) return declared === undefined ? { name, cells } : { name, cells, declared };
    const { unit, zoneless } = first;
    if (all.length === this.filled && all.every((other) => other.unit === unit && other.zoneless === zoneless)) {
      return { name, cells, unit, zoneless };
    }
    for (const [row, timestamp] of timestamps) cells[row] = timestamp.toIso();
    return { name, cells, declared: "text" };
  }

  private padTo(rows: number): void {
    while (this.cells.length < rows) this.cells.push(null);
  }
}
