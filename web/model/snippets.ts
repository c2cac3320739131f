// A chart as text for other tools.

import { type AnalysisSpec, type Query, toJson } from "edgefunnel";
import { type Chart, chartTexts } from "./chart.js";

export function specJson(spec: object): string {
  const fields = Object.entries(spec).filter(([, value]) => value !== undefined);
  return `{\n${fields.map(([name, value]) => `  "${name}": ${toJson(value)}`).join(",\n")}\n}`;
}

/** For a POSIX shell, as `curlCommand` is. */
export function cliCommand(query: Query, dataset: string): string {
  if (typeof query === "string") return withInput(`edgefunnel query ${quoted(dataset)} -`, query, "SQL");
  const { analysis, body } = split(query);
  // The commands next and drivers take the funnel as their spec, and the rest of the question as flags.
  const { spec = body, step, lookback, columns } = body as { spec?: object } & Record<string, unknown>;
  const flags = Object.entries({ at: step, lookback, columns })
    .filter(([, value]) => value !== undefined && String(value) !== "")
    .map(([flag, value]) => ` --${flag} ${quoted(String(value))}`);
  return withInput(`edgefunnel ${analysis} ${quoted(dataset)}${flags.join("")} --spec -`, specJson(spec), "SPEC");
}

/** Asks the edge Worker, with the token in the variable TOKEN. */
export function curlCommand(query: Query, urlOf: (route: string) => string): string {
  const { analysis, body } = typeof query === "string" ? { analysis: "query", body: { sql: query } } : split(query);
  const command = `curl ${quoted(urlOf(analysis))} -H "Authorization: Bearer $TOKEN" --data-binary @-`;
  return withInput(command, specJson(body), "JSON");
}

/** `needsToken` leaves a place for one. */
export function embedCode(chart: Chart, url: string, needsToken = false): string {
  // With no view, the element leaves out a breakdown.
  const viewed = "funnel" in chart && chart.funnel.breakdown ? { ...chart, view: chart.view ?? "steps" } : chart;
  const attributes = [["src", url], ...(needsToken ? [["token", "TOKEN"]] : []), ...chartTexts(viewed)];
  const lines = attributes.map(([name, text = ""]) => {
    return `  ${name}='${text.replace(/[&'<>]/g, (character) => `&#${character.charCodeAt(0)};`)}'`;
  });
  return `<edgefunnel-chart\n${lines.join("\n")}\n></edgefunnel-chart>`;
}

function split(spec: AnalysisSpec): { analysis: string; body: object } {
  const { analysis = "funnel", ...body } = spec as { analysis?: string };
  return { analysis, body };
}

function quoted(word: string): string {
  return /^\d+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** No line of the input can end the here-document, and nothing in it is expanded. */
function withInput(command: string, input: string, name: string): string {
  const lines = input.split(/\r\n?|\n/);
  let end = name;
  while (lines.includes(end)) end += "_";
  return `${command} <<'${end}'\n${input}\n${end}`;
}
