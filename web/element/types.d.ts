// Importing "edgefunnel/element" defines <edgefunnel-chart>. It exports only its type.

export interface EdgefunnelChartElement extends HTMLElement {
  /** Sent to the dataset's host. Setting it changes no attribute. */
  token: string | undefined;
}

declare global {
  interface HTMLElementTagNameMap {
    "edgefunnel-chart": EdgefunnelChartElement;
  }
  interface GlobalEventHandlersEventMap {
    /** The host wants a token, or no longer accepts this one. */
    "edgefunnel-denied": Event;
  }
}
