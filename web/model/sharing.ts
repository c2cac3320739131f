// What Share offers, and what it says of each form, by where the dataset is and who can read it.

import type { DatasetInfo, Query } from "edgefunnel";
import { edgeRoute, isEdgeUrl } from "../data/edge-client.js";
import { analysisOf, type Chart, specOf } from "./chart.js";
import { queriesShown } from "./chart-queries.js";
import { listed } from "./format.js";
import { isSplitByValue } from "./funnel-chart.js";
import { funnelSql, rulesWithoutSql } from "./funnel-sql.js";
import type { Side } from "./sides.js";
import { cliCommand, curlCommand, embedCode, specJson } from "./snippets.js";

export interface Whereabouts {
  /** The link to what is on screen. */
  link: string;
  /** Absolute. Undefined for dropped files. */
  dataset: string | undefined;
  hasToken: boolean;
}

/** With no `text` the form cannot work, and `hint` says why and what can. */
export interface Offer {
  text?: string;
  hint: string;
  /** What the one who passes it on must know. */
  caution?: string;
}

/** A query of a chart. Only a funnel has sides. */
export interface Shown {
  query: Query;
  side?: Side;
  /** What is on screen that the query does not give. */
  leftOut?: string;
}

const LOOPBACK = /^(?:localhost|.+\.localhost|127(?:\.\d+){3}|\[::1\])$/;
const ONLY_HERE = "It works only on this computer, while its server runs.";

export function queriesOf(chart: Chart, info: DatasetInfo): Shown[] {
  if (!("funnel" in chart)) return [{ query: specOf(chart) }];
  const what = chart.view === "trend" ? "trend" : "times";
  const note = `It gives the ${what} of the whole funnel. For one value's, drill into it first.`;
  return queriesShown(chart, info).map((shown) => {
    return { ...shown, leftOut: isSplitByValue(chart, shown.side.funnel, info) ? note : undefined };
  });
}

export function offerLink({ link, dataset, hasToken }: Whereabouts): Offer {
  const { search, hash } = new URL(link);
  const src = new URLSearchParams(hash.slice(1)).get("src") ?? "";
  const cautions = [
    (isLocal(link) || (dataset && isLocal(dataset))) && ONLY_HERE,
    // The page's own address can carry a signature too.
    secretCaution(search || (dataset && queryOf(src)) || ""),
  ];
  const caution = joined(...cautions);
  if (dataset === undefined) {
    return {
      text: link,
      hint: "It has the chart but not your file. Whoever opens it is asked to drop a copy.",
      caution,
    };
  }
  const hint = hasToken
    ? "It does not hold the token that you entered, so whoever opens it needs one of their own."
    : "Opens this view for anyone who can reach the page and the dataset.";
  return { text: link, hint, caution };
}

export function offerSpec({ query, leftOut }: Shown): Offer {
  if (typeof query === "string") return { hint: "This view runs SQL, and not a spec." };
  return { text: specJson(query), hint: "For dataset.analyze(spec) in JavaScript.", caution: leftOut };
}

export function offerCommand({ query, leftOut }: Shown, { dataset, hasToken }: Whereabouts): Offer {
  if (dataset === undefined) {
    return {
      hint: 'A command cannot reach a file in this tab. Pack the file with "edgefunnel build", and serve that.',
    };
  }
  const caution = isLocal(dataset) ? ONLY_HERE : undefined;
  if (hasToken && isEdgeUrl(dataset)) {
    const text = curlCommand(query, (route) => edgeRoute(dataset, route));
    return {
      text,
      hint: "Asks the Worker for the same numbers. Put a token in the variable TOKEN first.",
      caution: joined(leftOut, caution),
    };
  }
  if (hasToken) {
    return { hint: 'The command cannot send a token. Open the dataset\'s folder or bucket with "edgefunnel serve".' };
  }
  const hint = "Prints the same numbers in a terminal.";
  return {
    text: cliCommand(query, dataset),
    hint,
    caution: joined(leftOut, secretCaution(queryOf(dataset)) ?? caution),
  };
}

export function offerSql(chart: Chart, { query, side }: Shown, info: DatasetInfo): Offer {
  if (typeof query === "string") return { text: query, hint: "The query on screen." };
  if (!side) return { hint: `SQL has no form for ${analysisOf(chart)}.` };
  const text = funnelSql(side.funnel, info);
  if (text === undefined)
    return { hint: `SQL has no form for ${listed(rulesWithoutSql(side.funnel), "disjunction")}.` };
  return { text, hint: "Gives the count of each step, with no breakdown." };
}

export function offerEmbed(chart: Chart, { link, dataset, hasToken }: Whereabouts): Offer {
  const publish = "Upload it to a static host or the edge Worker, and open it from there.";
  if (dataset === undefined) {
    return { hint: `Another page cannot reach a file in this tab. Pack the file with "edgefunnel build". ${publish}` };
  }
  // The Worker answers any origin, and `serve` none but its own.
  const isBesidePage = new URL(dataset).origin === new URL(link).origin && !isEdgeUrl(dataset);
  if (isBesidePage && isLocal(dataset)) return { hint: `This dataset is served only to this page. ${publish}` };

  const hints = [
    'Shows this chart in any page that loads "edgefunnel/element".',
    isBesidePage && "For a page on another origin, the dataset's host must allow CORS.",
  ];
  const narrower = isEdgeUrl(dataset) ? "Use a signed or totals token: a" : "A";
  const cautions = [
    hasToken && `Replace TOKEN, which the page's visitors can see. ${narrower} read token gives them every event.`,
    secretCaution(queryOf(dataset)),
    isLocal(dataset) && ONLY_HERE,
  ];
  const caution = joined(...cautions);
  return { text: embedCode(chart, dataset, hasToken), hint: hints.filter(Boolean).join(" "), caution };
}

function joined(...cautions: (string | false | undefined)[]): string | undefined {
  return cautions.filter(Boolean).join(" ") || undefined;
}

function isLocal(url: string): boolean {
  return LOOPBACK.test(new URL(url).hostname);
}

function queryOf(address: string): string {
  return /\?[^#]+/.exec(address)?.[0] ?? "";
}

/** Any query may be a credential, whatever its parameters are called. */
function secretCaution(query: string): string | undefined {
  const [name] = new URLSearchParams(query).keys();
  if (name === undefined) return undefined;
  return `It holds the address's "?${name}=…". If that is a token or a signature, whoever gets this can use it.`;
}
