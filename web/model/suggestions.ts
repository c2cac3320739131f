// The columns that are worth offering as a breakdown. Only names tell: counting values would read every column.

const MAX_SUGGESTED = 6;

/** What funnels are most often compared by. Each is matched to a name's words, and gives one column. */
const USUAL = [
  /\bdevice( type| category)?$/,
  /\bcountry( code| name)?$/,
  /\bplan$/,
  /\b(source|channel)$/,
  /\b(variant|platform)$/,
  /\b(browser|os|operating system)$/,
];

/** Nearly every user or event has a value of its own in these. */
const NEARLY_UNIQUE =
  /\b(id|uuid|guid|key|token|hash|session|ip|address|email|phone|agent|url|date|time|timestamp|at)$/;

/** The likeliest first. */
export function suggestBreakdowns(columns: readonly string[]): string[] {
  const useful = columns.filter((name) => !NEARLY_UNIQUE.test(wordsOf(name)));
  const usual = USUAL.flatMap((pattern) => useful.find((name) => pattern.test(wordsOf(name))) ?? []);
  return [...new Set([...usual, ...useful])].slice(0, MAX_SUGGESTED);
}

/** "context.sessionId" is "context session id". */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[._$-]+/g, " ")
    .toLowerCase();
}
