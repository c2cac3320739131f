// A dataset's columns, as the page offers them.

import type { Column, ColumnType, DatasetInfo, Scalar } from "edgefunnel";
import { readNumber } from "./numbers.js";

export function propertiesOf(info: DatasetInfo): Column[] {
  return [...eventPropertiesOf(info), ...profileColumnsOf(info)];
}

/** Undefined if neither the events nor the profiles have the column. */
export function columnType({ columns, profileColumns }: DatasetInfo, column: string): ColumnType | undefined {
  return [...columns, ...profileColumns].find(({ name }) => name === column)?.type;
}

export function eventPropertiesOf({ columns, roles }: DatasetInfo): Column[] {
  return columns.filter(({ name }) => !Object.values(roles).includes(name));
}

/** An event column of the same name hides one. */
export function profileColumnsOf({ columns, profileColumns }: DatasetInfo): Column[] {
  return profileColumns.filter(({ name }) => !columns.some((column) => column.name === name));
}

/** Undefined if the text is no value of that type. */
export function typedValue(text: string, type: string | undefined): Scalar | undefined {
  if (text === "" || type === "boolean") return undefined;
  if (type !== "integer" && type !== "float") return text;
  return readNumber(text);
}
