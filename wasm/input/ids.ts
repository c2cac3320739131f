/** Finds each row's user or, where ids are stitched, its own id and its links. docs/people.md has the rules. */

import type { Advice } from "../base/advice.js";
import { EdgefunnelError } from "../base/errors.js";
import { quote, quoteAll } from "../base/quote.js";
import type { LinkBatch } from "./events.js";
import { looseName } from "./names.js";
import { type ReadOptions, toNames } from "./options.js";
import { cellsOf, copyColumn, hasGaps, type PackedCells, packedOf, withCells } from "./packed-cells.js";
import { ordinaryIds } from "./packed-ids.js";
import { findColumn, type RoleColumn, takeRole } from "./role-columns.js";
import type { RolePlan } from "./roles.js";
import { addNotice, type Cell, type ReadContext, type RowFault, type Table, type TableColumn } from "./table.js";
import { isRoundedBySpreadsheet } from "./time/numbers.js";
import { vendorLayout, vendorWithColumns } from "./vendors.js";

const PLACEHOLDER_WORDS = "null none nil undefined nan n/a \\n anonymous unknown guest".split(" ");
const PLACEHOLDERS = new Set([...PLACEHOLDER_WORDS, "", "[object object]"]);
const LONGEST_PLACEHOLDER = "[object object]".length;
const ZERO_UUID = "00000000-0000-0000-0000-000000000000";
const USUAL_ANONYMOUS = /(^|\.)(anonymousid|anonid|userpseudoid|domainuserid|deviceid|visitorid|clientid|cookieid)$/;
const USUAL_USER = /(^|\.)(userid|customerid|memberid)$/;
const LINK_EVENTS: ReadonlySet<Cell> = new Set(["$identify", "$create_alias"]);

/** The ids of a table's rows. */
export interface RowIds {
  /** The user or, if ids are stitched, the own id. */
  user: RoleColumn;
  /** The columns that keep the user id and the anonymous id as they came. */
  originals: RoleColumn[];
  /** The rows that are left out for having no id, and are not bad rows. */
  withoutId: number[];
}

/** A test for the texts that stand for a missing id. */
export function placeholderTest(options: Pick<ReadOptions, "null">): (text: string) => boolean {
  const named = new Set(toNames(options.null).map((text) => text.toLowerCase()));
  if (named.size === 0) return isPlaceholder;
  return (text) => isPlaceholder(text) || named.has(text.trim().toLowerCase());
}

/** The column's cells if they are packed, and none is a placeholder or needs any other care. */
export function ordinaryIdsOf(column: TableColumn, options: Pick<ReadOptions, "null">): PackedCells | undefined {
  const packed = ordinaryIds(column, isPlaceholder);
  // Lower case may have another length, but not in ASCII, to which only the Kelvin sign turns.
  const mayOccur = (text: string) => /[^ -~]|k/i.test(text) || packed?.lengths.includes(text.length);
  return toNames(options.null).some(mayOccur) ? undefined : packed;
}

/** Whether stitching takes the text for no id. */
export function isPlaceholder(text: string): boolean {
  const last = text.charCodeAt(text.length - 1);
  // Most ids end in a digit, or are longer than any word here.
  if (last > 0x30 && last <= 0x39) return false;
  const bare = text.trim();
  return bare.length > LONGEST_PLACEHOLDER ? bare === ZERO_UUID : PLACEHOLDERS.has(bare.toLowerCase());
}

export class IdReader {
  private readonly plan: RolePlan;
  private readonly context: ReadContext;
  private readonly isPlaceholder: (text: string) => boolean;
  /** Where ids are not stitched, the placeholders that were named as NULL. Any others are users. */
  private readonly namedPlaceholders: ReadonlySet<Cell>;
  private readonly columnsSeen = new Set<string>();
  private hasNotedPlaceholder = false;
  private hasNotedStitching: boolean;

  constructor(plan: RolePlan, context: ReadContext) {
    this.plan = plan;
    this.context = context;
    this.isPlaceholder = placeholderTest(context.options);
    this.namedPlaceholders = new Set(toNames(context.options.null).filter(isPlaceholder));
    this.hasNotedStitching = context.options.stitch === false;
  }

  /** `repair` undoes what a file's format did to a column of ids. Adds the rows with no usable id to `faults`. */
  read(table: Table, faults: Map<number, RowFault>, repair: (ids: TableColumn) => void): RowIds {
    return this.plan.identity ? this.readOwnIds(table, faults, repair) : this.readUsers(table, faults, repair);
  }

  /** The links of the rows that are not in `faults`, which `read` has been given. */
  links(table: Table, { originals }: RowIds, times: BigInt64Array, faults: Map<number, RowFault>): LinkBatch {
    const rows: number[] = [];
    const from: string[] = [];
    const to: string[] = [];
    const add = (row: number, one: string, other: string) => {
      if (one === other || faults.has(row)) return;
      rows.push(row);
      from.push(one);
      to.push(other);
    };

    const [userIds, anonymousIds] = originals.map(({ column }) => column.cells);
    for (let row = 0; row < (anonymousIds?.length ?? 0); row++) {
      const anonymous = anonymousIds?.[row];
      const user = userIds?.[row];
      if (anonymous && user) add(row, anonymous, user);
    }
    const vendor = vendorLayout(this.context.options.from);
    for (const { prefix = "", when, ...rule } of vendor?.links ?? []) {
      const sources = findColumn(table, rule.from);
      if (sources === undefined) continue;
      const targets = rule.to === vendor?.userId ? userIds : findColumn(table, rule.to)?.cells;
      const kinds = when && findColumn(table, when.column)?.cells;
      for (const [row, id] of sources.cells.entries()) {
        const target = targets?.[row];
        if (!id || !target || (when && kinds?.[row] !== when.is)) continue;
        if (!this.isPlaceholder(id) && !this.isPlaceholder(target)) add(row, prefix + id, target);
      }
    }
    if (vendor?.forcedMerge && findColumn(table, "event")?.cells.includes(vendor.forcedMerge)) {
      const finding = `The ${quote(vendor.forcedMerge)} events give no links, so those users stay apart.`;
      addNotice(this.context, finding, { purpose: "To link their ids", option: "links" });
    }
    const linkTimes = new BigInt64Array(rows.length);
    for (let link = 0; link < rows.length; link++) linkTimes[link] = times[rows[link] as number] as bigint;
    return { from, to, times: linkTimes };
  }

  /** JSON leaves out what is empty, so only at the end does a misspelt column show. */
  finish(): void {
    const { user, anonymous } = this.context.options;
    if (!this.plan.identity || this.columnsSeen.size === 0) return;
    const named = [user === undefined ? [] : this.plan.sources.user, (anonymous && this.plan.anonymous) ?? []].flat();
    const unseen = named.filter((name) => !this.columnsSeen.has(name));
    if (unseen.length > 0) addNotice(this.context, `No row has the column ${quoteAll(unseen)}, so it gave no ids.`);
  }

  private readOwnIds(table: Table, faults: Map<number, RowFault>, repair: (ids: TableColumn) => void): RowIds {
    const { identity, anonymous, sources } = this.plan as Required<RolePlan>;
    const clean = (column: TableColumn) => {
      this.columnsSeen.add(column.name);
      if (ordinaryIdsOf(column, this.context.options)) return column;
      column.cells = column.cells.map((cell) => (cell !== null && this.isPlaceholder(cell) ? null : cell));
      return column;
    };
    const userId = takeRole("user", table, this.plan, clean) as RoleColumn;
    const originals: RoleColumn[] = [
      { ...userId, column: copyColumn(userId.column, { name: identity.userId }), replaces: undefined },
    ];
    const source = anonymous === undefined ? undefined : findColumn(table, anonymous);
    if (identity.anonymousId !== null) {
      const cells = source ? cellsOf(clean(source)) : table.lines.map(() => null);
      const declared = table.format === "typed" && source?.declared === "text" ? "text" : undefined;
      const column: TableColumn = withCells({ name: identity.anonymousId, declared } as const, cells);
      originals.push({ column, replaces: source, isFilled: false });
    }
    for (const { column, replaces } of originals) {
      if (table.columns.some((other) => other.name === column.name && other !== replaces)) {
        const problem = `${table.file} has a column ${quote(column.name)}, where the dataset keeps ids from another`;
        throw new EdgefunnelError("input", `${problem}. Rename it.`, { line: table.lines[0] });
      }
      checkRounding(column, faults);
      repair(column);
    }

    const user = { ...userId, column: copyColumn(userId.column, {}, ownIdsOf(originals)) };
    const idless = hasGaps(user.column) ? rowsWhere(user.column.cells, (cell) => cell === null) : [];
    const withoutId = idless.filter((row) => !faults.has(row));
    if (this.context.options.from) return { user, originals, withoutId };
    const cause = `it has no id in ${quoteAll(anonymous ? [...sources.user, anonymous] : sources.user)}`;
    for (const row of withoutId) faults.set(row, { cause });
    return { user, originals, withoutId: [] };
  }

  private readUsers(table: Table, faults: Map<number, RowFault>, repair: (ids: TableColumn) => void): RowIds {
    const emptied = new Set<number>();
    const clean = (column: TableColumn) => {
      if (this.namedPlaceholders.size === 0 || ordinaryIds(column, isPlaceholder)) return column;
      for (const row of rowsWhere(column.cells, (cell) => this.namedPlaceholders.has(cell))) emptied.add(row);
      column.cells = column.cells.map((cell) => (this.namedPlaceholders.has(cell) ? null : cell));
      return column;
    };
    const user = takeRole("user", table, this.plan, clean) as RoleColumn;
    const areAllGood = ordinaryIds(user.column, isPlaceholder) && !hasGaps(user.column);
    const cells = areAllGood ? [] : user.column.cells;
    const withoutId: number[] = [];
    let noUser: RowFault | undefined;
    for (let row = 0; row < cells.length; row++) {
      const cell = cells[row];
      if (cell && (cell.charCodeAt(0) > 0x20 || cell.trim() !== "")) {
        if (!this.hasNotedPlaceholder && isPlaceholder(cell)) this.notePlaceholder(cell);
      } else if (emptied.has(row)) {
        if (!faults.has(row)) withoutId.push(row);
      } else {
        noUser ??= { cause: `it has no user in ${quoteAll(this.plan.sources.user)}`, advice: this.adviseOnGaps(table) };
        faults.set(row, noUser);
      }
    }
    checkRounding(user.column, faults);
    repair(user.column);
    if (!this.hasNotedStitching) this.noteIfStitchable(table, noUser !== undefined);
    return { user, originals: [], withoutId };
  }

  private notePlaceholder(text: string): void {
    this.hasNotedPlaceholder = true;
    const finding = `${quote(text)} in ${quote(this.plan.roles.user)} looks like a missing id, but counts as one user.`;
    addNotice(this.context, finding, { purpose: "To read it as no id", option: "null", value: text });
  }

  private adviseOnGaps(table: Table): Advice[] {
    const fillGaps = { purpose: "To take a column B where A is empty", option: "user", value: "A,B" };
    const other = this.findOtherIds(table, USUAL_ANONYMOUS);
    return other ? [this.adviseStitching(table, other), fillGaps] : [fillGaps];
  }

  private noteIfStitchable(table: Table, lacksUsers: boolean): void {
    const [first = "", second] = this.plan.sources.user;
    const { from, user } = this.context.options;
    let advice: Advice | undefined;
    if (from && user === undefined) {
      // A new dataset is left unstitched only if the export lacks the ids.
      advice = this.context.options.existing && this.adviseStitching(table, undefined);
    } else if (second !== undefined) {
      advice = this.adviseStitching(table, USUAL_ANONYMOUS.test(looseName(first)) ? first : second);
    } else if (USUAL_ANONYMOUS.test(looseName(first))) {
      advice = this.findOtherIds(table, USUAL_USER) === undefined ? undefined : this.adviseStitching(table, first);
    } else if (lacksUsers && this.findOtherIds(table, USUAL_ANONYMOUS)) {
      advice = this.adviseStitching(table, this.findOtherIds(table, USUAL_ANONYMOUS));
    } else if (
      first.endsWith("distinct_id") &&
      findColumn(table, "event")?.cells.some((cell) => LINK_EVENTS.has(cell))
    ) {
      advice = this.adviseStitching(table, undefined);
    }
    if (!advice) return;
    this.hasNotedStitching = true;
    addNotice(this.context, "Ids are not stitched, so a visitor who changes id counts as two users.", advice);
  }

  /** A vendor's preset comes first, as it also knows the events' names, links and ids. With no column, only it helps. */
  private adviseStitching({ columns }: Table, anonymous: string | undefined): Advice {
    const purpose = "To count persons";
    const { existing, from } = this.context.options;
    if (existing) return { purpose, call: "stitch" };
    const vendor = from ? undefined : vendorWithColumns(columns.map(({ name }) => name));
    if (vendor) return { purpose, option: "from", value: vendor };
    return anonymous === undefined ? { purpose, option: "from" } : { purpose, option: "anonymous", value: anonymous };
  }

  private findOtherIds({ columns }: Table, usual: RegExp): string | undefined {
    const others = columns.filter(({ name }) => !this.plan.sources.user.includes(name) && usual.test(looseName(name)));
    return others.find(({ cells }) => cells.some(Boolean))?.name;
  }
}

/** The user id of each row, or else its anonymous id. No cell of theirs is empty. */
function ownIdsOf([userId, anonymousId]: RoleColumn[]): PackedCells | readonly Cell[] {
  const users = (userId as RoleColumn).column;
  if (anonymousId === undefined) return cellsOf(users);
  const packedAnonymous = packedOf(anonymousId.column);
  const packed = packedAnonymous && packedOf(users)?.filledFrom(packedAnonymous);
  if (packed) return packed;
  const anonymousIds = anonymousId.column.cells;
  return users.cells.map((id, row) => id ?? anonymousIds[row] ?? null);
}

function rowsWhere(cells: readonly Cell[], test: (cell: Cell) => boolean): number[] {
  const rows: number[] = [];
  for (let row = 0; row < cells.length; row++) {
    if (test(cells[row] ?? null)) rows.push(row);
  }
  return rows;
}

export function checkRounding(column: TableColumn, faults: Map<number, RowFault>): void {
  if (ordinaryIds(column, isPlaceholder)) return;
  const { cells } = column;
  for (let row = 0; row < cells.length; row++) {
    const id = cells[row];
    if (!id || !isRoundedBySpreadsheet(id)) continue;
    faults.set(row, { cause: `a spreadsheet has rounded the user to ${quote(id)}; export the ids as text` });
  }
}
