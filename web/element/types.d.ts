// Importing "edgefunnel/element" defines <edgefunnel-chart src spec>. It exports nothing.
export {};
