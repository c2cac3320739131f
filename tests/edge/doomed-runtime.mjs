// Runs the Worker on a folder that outlasts it. On a message { method, key, when }, it arms itself to kill its own
// process group, workerd included, at the next such R2 call. `key` is the end of the object's key.

import { startEdge } from "./support.mjs";

const die = () => process.kill(-process.pid, "SIGKILL");
process.on("disconnect", die);

const edge = await startEdge({ faulty: true, defaultPersistRoot: process.argv[2] });
process.on("message", (doom) => {
  edge.fault = ({ method, key, when }) =>
    method === doom.method && when === doom.when && key.endsWith(doom.key) && die();
  process.send("armed");
});
process.send(edge.origin);
