// Calls from the page to its workers: the messages, the worker's end and the page's end.

import { EdgefunnelError, type ErrorCode, type Fault } from "edgefunnel";
import { DEADLINES_MS, ScriptNotLoaded, silentFor } from "./deadline.js";

/** The methods of a worker. Each takes a `Call` before its own arguments. */
type Methods = Record<string, (call: Call, ...args: never[]) => Promise<unknown>>;

export interface Call {
  signal: AbortSignal;
  onProgress(progress: unknown): void;
}

type Request = { id: number; method: string; args: unknown[] } | { id: number; cancel: true };

/** After an error that `isFatal`, the worker would only fail again. */
type Reply = { id: number } & ({ value: unknown } | { progress: unknown } | { error: SentError; isFatal: boolean });

/** A worker's first message, which answers no call. */
const STARTED: Reply = { id: 0, value: undefined };

/** An error loses its class and its fields when it is posted between threads. The edge Worker sends this form too. */
export interface SentError extends Fault {
  code: ErrorCode;
  message: string;
}

function toSentError(error: unknown): SentError {
  if (!(error instanceof EdgefunnelError)) return { code: "internal", message: (error as Error).message };
  const { code, message, reason, option, path, position, line, advice } = error;
  return { code, message, reason, option, path, position, line, advice };
}

export function fromSentError({ code, message, ...fault }: SentError): EdgefunnelError {
  // The constructor would add the advice to a message that has it already.
  return Object.assign(new EdgefunnelError(code, message, fault), { message });
}

/** Makes this worker answer calls. */
export function serveCalls(methods: Methods): void {
  const running = new Map<number, AbortController>();
  const reply = (message: Reply) => postMessage(message);

  addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
    const { id } = request;
    if ("cancel" in request) return running.get(id)?.abort();
    const cancel = new AbortController();
    running.set(id, cancel);
    const call: Call = { signal: cancel.signal, onProgress: (progress) => reply({ id, progress }) };
    try {
      reply({ id, value: await methods[request.method]?.(call, ...(request.args as never[])) });
    } catch (error) {
      reply({ id, error: toSentError(error), isFatal: error instanceof ScriptNotLoaded });
    }
    running.delete(id);
  });
  reply(STARTED);
}

type Arguments<Method> = Method extends (call: Call, ...args: infer Own) => unknown ? Own : never;

interface Waiter {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  onProgress?(progress: unknown): void;
}

/** The page's end of a worker that has called `serveCalls`. */
export class WorkerClient<Served extends Methods> {
  readonly #worker: Worker;
  readonly #waiters = new Map<number, Waiter>();
  #lastId = 0;
  #end: Error | undefined;
  readonly #startDeadline: ReturnType<typeof setTimeout>;

  constructor(worker: Worker) {
    this.#worker = worker;
    this.#startDeadline = setTimeout(
      () => this.close(new ScriptNotLoaded(silentFor(DEADLINES_MS.code))),
      DEADLINES_MS.code,
    );
    worker.onmessage = ({ data }: MessageEvent<Reply>) => this.#receive(data);
    worker.onerror = ({ message }) => {
      // A script that could not be fetched gives an event with no message.
      if (message) this.close(new EdgefunnelError("internal", `A worker failed: ${message}`));
      else this.close(new ScriptNotLoaded("could not be loaded"));
    };
  }

  /** It has failed or been closed, and refuses all calls. */
  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  async call<Name extends keyof Served & string>(
    method: Name,
    args: Arguments<Served[Name]>,
    { signal, onProgress }: Partial<Call> = {},
  ): Promise<Awaited<ReturnType<Served[Name]>>> {
    if (this.#end) throw this.#end;
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const cancel = () => {
      this.#send({ id, cancel: true });
      this.#waiters.get(id)?.reject(signal?.reason);
    };
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiters.set(id, { resolve, reject, onProgress });
        this.#send({ id, method, args });
      });
    } finally {
      this.#waiters.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  close(reason = new EdgefunnelError("closed", "The dataset has been closed")): void {
    this.#end ??= reason;
    clearTimeout(this.#startDeadline);
    this.#worker.terminate();
    for (const { reject } of this.#waiters.values()) reject(this.#end);
  }

  #send(request: Request): void {
    this.#worker.postMessage(request);
  }

  #receive(reply: Reply): void {
    clearTimeout(this.#startDeadline);
    const waiter = this.#waiters.get(reply.id);
    if ("progress" in reply) waiter?.onProgress?.(reply.progress);
    else if ("value" in reply) waiter?.resolve(reply.value);
    else if (reply.isFatal) this.close(fromSentError(reply.error));
    else waiter?.reject(fromSentError(reply.error));
  }
}
