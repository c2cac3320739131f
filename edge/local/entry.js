// The main module on loopback. There, workerd resets a connection whose request body was left unread, and the client
// may lose a refusal or its next request.

import app from "./app.js";

export * from "./app.js";

export default {
  async fetch(request, env, context) {
    const read = request.body ? new Request(request, { body: await request.arrayBuffer() }) : request;
    return app.fetch(read, env, context);
  },
};
