// Defines <edgefunnel-chart>. docs/element.md describes it.

import { render } from "preact";
import { STORED_FIELDS } from "../model/chart.js";
import { ColourScheme } from "../state/colour-scheme.js";
import { EmbeddedChart } from "./embedded-chart.js";
import { type PageColours, watchPageColours } from "./page-colours.js";

/** Put in by the build. */
declare const STYLES: string;

const NAME = "edgefunnel-chart";
const ATTRIBUTES = ["src", "token", "run", ...STORED_FIELDS];

const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLES);

class EdgefunnelChart extends HTMLElement {
  static observedAttributes = ATTRIBUTES;

  /** A rule on `:host` gives way to the page's own, which an inline style would not. */
  readonly #schemeSheet = new CSSStyleSheet();
  readonly #root = Object.assign(this.attachShadow({ mode: "open" }), {
    adoptedStyleSheets: [sheet, this.#schemeSheet],
  });
  #token: string | undefined;
  #scheme: PageColours["scheme"] = "light";
  #stopWatching: (() => void) | undefined;

  /** Setting it changes no attribute, so the token stays out of the page's markup. */
  get token(): string | undefined {
    return this.#token;
  }

  set token(token: string | null | undefined) {
    this.#token = token ? String(token) : undefined;
    this.#draw();
  }

  connectedCallback(): void {
    // A token that was set before this script ran hides the accessor.
    if (Object.hasOwn(this, "token")) {
      const { token } = this;
      Reflect.deleteProperty(this, "token");
      this.token = token;
    }
    this.#stopWatching?.();
    this.#stopWatching = watchPageColours(this, ({ scheme, isDeclared, background }) => {
      const surface = background ? `--surface: ${background};` : "";
      this.#schemeSheet.replaceSync(isDeclared ? "" : `:host { color-scheme: ${scheme}; ${surface} }`);
      this.#scheme = scheme;
      this.#draw();
    });
  }

  attributeChangedCallback(name: string, _old: string | null, value: string | null): void {
    if (name === "token") this.#token = value || undefined;
    this.#draw();
  }

  disconnectedCallback(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
    render(null, this.#root);
  }

  /** Changes that a script makes together are drawn together, so no token is sent to a `src` that it replaces. */
  #draw(): void {
    queueMicrotask(() => {
      if (!this.isConnected) return;
      const fields = new Map(STORED_FIELDS.map((name) => [name, this.getAttribute(name)]));
      const src = this.getAttribute("src");
      const chart = src && fields.get("spec") && (
        <ColourScheme.Provider value={this.#scheme}>
          <EmbeddedChart
            key={src}
            src={src}
            token={this.#token}
            runsAtEdge={this.getAttribute("run") === "edge"}
            fields={fields}
            onDenied={() => this.dispatchEvent(new Event("edgefunnel-denied", { bubbles: true, composed: true }))}
          />
        </ColourScheme.Provider>
      );
      render(chart || null, this.#root);
    });
  }
}

// A page may load the script twice.
if (!customElements.get(NAME)) customElements.define(NAME, EdgefunnelChart);
