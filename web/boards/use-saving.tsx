import { EdgefunnelError } from "edgefunnel";
import { TriangleAlert } from "lucide";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Icon } from "../ui/icon.js";

export interface Saving {
  isBusy: boolean;
  error: Error | undefined;
  /** Does nothing while earlier work runs, so a double click saves once. */
  run(work: () => Promise<unknown>): Promise<void>;
  dismiss(): void;
}

export function useSaving(): Saving {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  const isRunning = useRef(false);

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error: error as Error });
    }
    isRunning.current = false;
  }

  return { isBusy: state.isBusy ?? false, error: state.error, run, dismiss: () => setState({}) };
}

export function describeFailure(error: Error): string {
  const code = error instanceof EdgefunnelError ? error.code : undefined;
  if (code === "conflict") return `${error.message}, so nothing was saved. Look at it, then try again.`;
  return code === "store" ? `The save was not confirmed. ${error.message}` : error.message;
}

export function BoardProblem({ children, actions }: { children: ComponentChildren; actions?: ComponentChildren }) {
  return (
    <div class="notice failure" role="alert">
      <Icon of={TriangleAlert} />
      <p class="message">{children}</p>
      {actions}
    </div>
  );
}

export function SaveProblem({ of: { error } }: { of: Saving }) {
  return error && <BoardProblem>{describeFailure(error)}</BoardProblem>;
}
