import type {
  AnalysisSpec,
  AnyFunnelSpec,
  BucketKey,
  BucketValue,
  ColumnValues,
  DatasetInfo,
  ExplainOptions,
  ExportOptions,
  QueryResult,
  ReportOf,
  Scalar,
  SelectionOf,
  Ticks,
  TimeUnit,
  UserExplanation,
  UserOf,
  ValuesOptions,
} from "edgefunnel";

export type ValuesQuestion = Pick<ValuesOptions, "search" | "event">;
export type UsersFormat = "csv" | "ndjson";
export type UsersFile = { format: UsersFormat } & Pick<ExportOptions, "readable">;
/** How many shards are done, and the size of the file so far. */
export type ExportProgress = { done: number; total: number; bytes: number };
/** Which of a user's attempts to explain. */
export type ExplainQuestion = Omit<ExplainOptions, "signal" | "onProgress" | "now">;

/** What a source's token allows beside analyses. The page offers nothing that would be refused. */
export interface Abilities {
  /** `count`, `users`, `exportUsers` and `explainUser`. */
  listUsers: boolean;
  /** Otherwise `info` has only the columns and the totals of the permitted rows, and reports have no `stats`. */
  seeAllRows: boolean;
}

/** What the Worker tells a totals token of a funnel. A count below `minCount` is withheld, as null. */
export interface Totals {
  steps: { label: string; count: number | null }[];
  breakdown?: (BucketKey<BucketValue> & { counts: (number | null)[] })[];
  trend?: { start: Ticks; counts: (number | null)[] }[];
  timeUnit: TimeUnit;
  minCount: number;
}

/** Answers the page's questions about one dataset, wherever they are computed. */
export interface Source {
  /** Moves to the newest commit. Call it before all else. It returns the same object until a new commit. */
  refresh(): Promise<DatasetInfo>;
  readonly can: Abilities;
  /** How often to call `refresh`, if not as usual. */
  readonly pollMs?: number;
  /** Present if the token gets nothing else. */
  totals?(spec: AnyFunnelSpec, signal: AbortSignal): Promise<Totals>;
  /** `onPartial` may get reports that lack some shards, while the rest are scanned. */
  analyze<const Spec extends AnalysisSpec>(
    spec: Spec,
    signal: AbortSignal,
    onPartial?: (report: ReportOf<Spec>) => void,
  ): Promise<ReportOf<Spec>>;
  /** Fetches the pages of an event, where queries are computed in this browser. It never fails. */
  prefetch(event: Scalar, signal: AbortSignal): void;
  query(sql: string, signal: AbortSignal): Promise<QueryResult>;
  values(column: string, question: ValuesQuestion, signal: AbortSignal): Promise<ColumnValues>;
  count<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    signal: AbortSignal,
  ): Promise<number>;
  users<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    limit: number,
    signal: AbortSignal,
  ): Promise<UserOf<Spec>[]>;
  exportUsers<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    file: UsersFile,
    signal: AbortSignal,
    onProgress?: (progress: ExportProgress) => void,
  ): Promise<Blob>;
  explainUser(
    spec: AnyFunnelSpec,
    user: string,
    question: ExplainQuestion,
    signal: AbortSignal,
  ): Promise<UserExplanation>;
  close(): void;
}

/** The host answered 401 or 403. */
export class AccessDenied extends Error {
  /** The Worker knows the token, but it is for something else. */
  readonly isValidToken: boolean;

  constructor(message: string, { isValidToken = false, ...options }: ErrorOptions & { isValidToken?: boolean }) {
    super(message, options);
    this.isValidToken = isValidToken;
  }
}
