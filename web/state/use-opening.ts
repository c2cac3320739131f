import type { DatasetInfo } from "edgefunnel";
import { useEffect, useState } from "preact/hooks";
import type { Source } from "../data/source.js";
import { watch } from "../data/watch.js";
import type { Session } from "./session.js";
import { useTask } from "./use-task.js";

interface Opening {
  session: Session | undefined;
  error: Error | undefined;
  retry(): void;
}

/** Opens a source anew whenever `inputs` changes, and keeps it at the newest commit. */
export function useOpening(inputs: string, openSource: () => Source): Opening {
  const task = useTask(inputs, async (signal) => {
    const source = openSource();
    signal.addEventListener("abort", source.close);
    return { source, info: await source.refresh() };
  });
  const opened = task.isStale ? undefined : task.value;
  const [later, setLater] = useState<Session>();

  useEffect(() => {
    if (!opened) return;
    const { source } = opened;
    let info: DatasetInfo = opened.info;
    const onInfo = (latest: DatasetInfo) => {
      info = latest;
      setLater({ source, info });
    };
    return watch(source, onInfo, (watchError) => setLater({ source, info, watchError }));
  }, [opened]);

  return { session: later?.source === opened?.source ? later : opened, error: task.error, retry: task.retry };
}
