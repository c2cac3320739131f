import { EdgefunnelError } from "edgefunnel";
import type { ComponentChildren, ComponentType } from "preact";
import { useTask } from "../state/use-task.js";
import { Failure } from "./failure.js";
import { Skeleton } from "./loaded.js";

/**
 * A component whose code is fetched when it is first shown: `lazy(() => import("./x.js"), "X")`. If that fails,
 * it is fetched again, now and then or by "Try again", without a reload, which would lose a dropped file.
 */
export function lazy<Name extends string, Props extends object>(
  load: () => Promise<Record<Name, ComponentType<Props>>>,
  name: Name,
  placeholder: ComponentChildren = <Skeleton />,
): ComponentType<Props> {
  const loadOnce = retryable(load);
  let Loaded: ComponentType<Props> | undefined;
  async function fetchCode(): Promise<void> {
    Loaded ??= (await loadOnce())[name];
  }
  return function Lazy(props) {
    const task = useTask("", fetchCode, { recovers: true });
    if (Loaded) return <Loaded {...props} />;
    return task.error ? <Failure error={task.error} retry={task.retry} /> : placeholder;
  };
}

/** Wraps an `import()` so that a call after a failure asks the host again. */
export function retryable<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loading: Promise<Module> | undefined;
  let failures = 0;

  async function attempt(): Promise<Module> {
    try {
      return await load().catch((error: Error) => {
        // Chrome remembers that a module failed until the page is reloaded, but fetches it under another URL.
        const [url] = /https?:\S+\.js/.exec(error.message) ?? [];
        if (failures === 0 || !url) throw error;
        return import(`${url}?try=${failures}`);
      });
    } catch (cause) {
      loading = undefined;
      failures += 1;
      const advice = failures > 1 ? "If the dashboard was updated meanwhile, reload the page." : "";
      throw new EdgefunnelError("store", `A part of the dashboard could not be fetched. ${advice}`.trim(), { cause });
    }
  }

  return () => {
    loading ??= attempt();
    return loading;
  };
}
