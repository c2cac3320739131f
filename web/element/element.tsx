// Defines <edgefunnel-chart src spec>. docs/dashboard.md describes it.

import { render } from "preact";
import { parseFilters } from "../model/conditions.js";
import { type Funnel, parseFunnel } from "../model/funnel.js";
import { DatasetContext, useOpening } from "../state/dataset.js";
import { useResults } from "../state/use-results.js";
import { useTask } from "../state/use-task.js";
import { Failure } from "../ui/failure.js";
import { Loaded, Skeleton } from "../ui/loaded.js";
import { Headline } from "../views/headline.js";
import { Legend } from "../views/legend.js";
import { PartialNote } from "../views/partial-note.js";
import { StepsChart } from "../views/steps-chart.js";
import { sharedSource } from "./shared-source.js";

/** Put in by the build. */
declare const STYLES: string;

const NAME = "edgefunnel-chart";
const ATTRIBUTES = ["src", "spec", "filters"];

const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLES);

class EdgefunnelChart extends HTMLElement {
  static observedAttributes = ATTRIBUTES;

  readonly #root = Object.assign(this.attachShadow({ mode: "open" }), { adoptedStyleSheets: [sheet] });

  connectedCallback(): void {
    const [src, spec, filters = null] = ATTRIBUTES.map((name) => this.getAttribute(name));
    render(src && spec ? <EmbeddedChart src={src} spec={spec} filters={filters} /> : null, this.#root);
  }

  attributeChangedCallback(): void {
    if (this.isConnected) this.connectedCallback();
  }

  disconnectedCallback(): void {
    render(null, this.#root);
  }
}

function EmbeddedChart({ src, spec, filters }: { src: string; spec: string; filters: string | null }) {
  const { dataset, error, retry } = useOpening(src, () => sharedSource(new URL(src, document.baseURI).href));
  const parsed = useTask(`${spec} ${filters}`, async () => parseFunnel(spec, parseFilters(filters)));
  const problem = parsed.error ?? error;
  if (problem) return <Failure error={problem} retry={retry} />;
  if (!dataset || !parsed.value) return <Skeleton />;
  return (
    <DatasetContext.Provider value={dataset}>
      <Chart funnel={parsed.value} />
    </DatasetContext.Provider>
  );
}

function Chart({ funnel }: { funnel: Funnel }) {
  const task = useResults([{ letter: null, name: "", funnel: { ...funnel, breakdown: undefined, trend: undefined } }]);
  return (
    <Loaded task={task}>
      {(results) => (
        <>
          <PartialNote results={results} />
          <Headline results={results} />
          <StepsChart results={results} />
          <Legend />
        </>
      )}
    </Loaded>
  );
}

// A page may load the script twice.
if (!customElements.get(NAME)) customElements.define(NAME, EdgefunnelChart);
