declare module "edgefunnel/edgefunnel.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
