import { compareValues } from "./expressions.mjs";

function groupsOf(rows, names) {
  if (names.length === 0) return [rows];
  const groups = new Map();
  for (const row of rows) {
    const key = JSON.stringify(names.map((name) => row[name]));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups.values()];
}

function passing(rows, predicate) {
  return predicate ? rows.filter((row) => predicate.evaluate(row) === true) : rows;
}

/**
 * An aggregating query, as `{ sql, columns, ordered, evaluate(events) }`. Its result rows are objects by column name.
 *
 * - `from`: another such query; by default the events. `withClause` writes it as `WITH`, not as a subquery.
 * - `groupBy`: column names. `keys`: those of them that are selected, by default all.
 * - `aggregates`: by alias. `having` sees the keys and the aliases.
 * - `page`: `{ by, descending, limit, offset }`, where `by` is a selected column with no NULL and no repeat.
 */
export function select({ from, withClause, where, groupBy = [], keys = groupBy, aggregates, having, page }) {
  const named = Object.entries(aggregates);
  const outputs = [...keys, ...named.map(([alias, aggregate]) => `${aggregate.sql} AS ${alias}`)];
  const inner = withClause ? "t" : `(${from?.sql}) AS t`;
  const clauses = [
    from && withClause && `WITH t AS (${from.sql})`,
    `SELECT ${outputs.join(", ")} FROM ${from ? inner : "events"}`,
    where && `WHERE ${where.sql}`,
    groupBy.length > 0 && `GROUP BY ${groupBy.join(", ")}`,
    having && `HAVING ${having.sql}`,
    page && `ORDER BY ${page.by} ${page.descending ? "DESC" : "ASC"} LIMIT ${page.limit} OFFSET ${page.offset}`,
  ];

  function summarise(group) {
    return Object.fromEntries([
      ...keys.map((name) => [name, group[0][name]]),
      ...named.map(([alias, aggregate]) => [alias, aggregate.evaluate(group)]),
    ]);
  }

  function evaluate(events) {
    const input = passing(from ? from.evaluate(events) : events, where);
    const rows = passing(groupsOf(input, groupBy).map(summarise), having);
    if (!page) return rows;
    rows.sort((a, b) => compareValues(a[page.by], b[page.by]) * (page.descending ? -1 : 1));
    return rows.slice(page.offset, page.offset + page.limit);
  }

  return {
    sql: clauses.filter(Boolean).join(" "),
    columns: [...keys, ...Object.keys(aggregates)],
    ordered: Boolean(page),
    evaluate,
  };
}
