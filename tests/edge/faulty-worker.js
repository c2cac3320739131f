// The main module of a Worker whose R2 calls and scans first ask the test what is to happen to them.

import worker, * as real from "./worker.js";

async function ask(env, call) {
  const answer = await env.FAULTS.fetch("http://localhost/", { method: "POST", body: JSON.stringify(call) });
  if ((await answer.text()) === "fail") throw new Error(`Injected failure ${call.when} ${call.method} ${call.key}`);
}

async function guarded(env, method, key, run) {
  await ask(env, { method, key, when: "before" });
  const result = await run();
  await ask(env, { method, key, when: "after" });
  return result;
}

function faulty(env) {
  const guard = (method) => [
    method,
    (...given) => guarded(env, method, String(given[0].prefix ?? given[0]), () => env.BUCKET[method](...given)),
  ];
  return { ...env, BUCKET: Object.fromEntries(["get", "head", "put", "list", "delete"].map(guard)) };
}

export class Inbox extends real.Inbox {
  constructor(context, env) {
    super(context, faulty(env));
  }
}

export class Compactor extends real.Compactor {
  constructor(context, env) {
    super(context, faulty(env));
  }
}

export class Scanner extends real.Scanner {
  constructor(context, env) {
    super(context, faulty(env));
  }

  scan(order) {
    return guarded(this.env, "scan", String(order.shard), () => super.scan(order));
  }
}

export default { fetch: (request, env, context) => worker.fetch(request, faulty(env), context) };
