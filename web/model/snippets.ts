// A funnel as text for other tools.

import { toJson } from "edgefunnel";
import { filtersToKeep } from "./conditions.js";
import { type Funnel, filtersIn, toSpec } from "./funnel.js";

export function specJson(funnel: Funnel): string {
  const fields = Object.entries(toSpec(funnel)).filter(([, value]) => value !== undefined);
  return `{\n${fields.map(([name, value]) => `  "${name}": ${toJson(value)}`).join(",\n")}\n}`;
}

/** For a POSIX shell. No line of the JSON can end the here-document, and nothing in it is expanded. */
export function cliCommand(funnel: Funnel, dataset: string): string {
  return `edgefunnel funnel '${dataset.replaceAll("'", "'\\''")}' --spec - <<'SPEC'\n${specJson(funnel)}\nSPEC`;
}

export function embedCode(funnel: Funnel, url: string): string {
  const filters = filtersToKeep(filtersIn(funnel));
  const attributes = { src: url, spec: toJson(toSpec(funnel)), ...(filters && { filters: toJson(filters) }) };
  const lines = Object.entries(attributes).map(([name, text]) => {
    return `  ${name}='${text.replace(/[&'<>]/g, (character) => `&#${character.charCodeAt(0)};`)}'`;
  });
  return `<edgefunnel-chart\n${lines.join("\n")}\n></edgefunnel-chart>`;
}
