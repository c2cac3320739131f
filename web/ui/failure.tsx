import { EdgefunnelError, type ErrorCode } from "edgefunnel";
import { RotateCw, TriangleAlert } from "lucide";
import type { ComponentChildren } from "preact";
import { AccessDenied } from "../data/source.js";
import { describeError } from "../model/problems.js";
import { Icon } from "./icon.js";

/** Titles of the errors that a retry would not fix. */
const PERMANENT: Partial<Record<ErrorCode, string>> = {
  sql: "The SQL has a mistake",
  spec: "This chart cannot be counted",
  usage: "That cannot be done",
  input: "The file cannot be read",
  query: "The query failed",
  limit: "The answer is too large",
  version: "The dataset needs a newer dashboard",
};
const TRANSIENT: Partial<Record<ErrorCode, string>> = {
  store: "The data could not be fetched",
  not_found: "Something is missing from the host",
  corrupt: "The data arrived damaged",
  out_of_memory: "The tab ran out of memory",
};

interface Props {
  error: Error;
  retry?(): void;
  /** Buttons for other actions. */
  children?: ComponentChildren;
}

export function Failure({ error, retry, children }: Props) {
  const code = error instanceof EdgefunnelError ? error.code : "internal";
  const denial =
    error instanceof AccessDenied && (error.isValidToken ? "This token cannot show that" : "A valid token is needed");
  const permanent = denial || PERMANENT[code];
  return (
    <div class="notice failure" role="alert">
      <Icon of={TriangleAlert} />
      <div>
        <strong>{permanent ?? TRANSIENT[code] ?? "Something went wrong"}</strong>
        <p class={code === "sql" ? "message code" : "message"}>{describeError(error)}</p>
        <div class="actions">
          {retry && !permanent && (
            <button type="button" class="button" onClick={retry}>
              <Icon of={RotateCw} /> Try again
            </button>
          )}
          {children}
        </div>
      </div>
    </div>
  );
}
