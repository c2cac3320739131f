// Exports of users that are under way. They belong to the page and not to a view, so only Cancel ends one.

import { signal } from "@preact/signals";
import type { ExportProgress } from "../data/source.js";
import { download } from "../ui/download.js";

export interface Export {
  /** Stands for all that decides the file's contents. */
  key: string;
  name: string;
  work(signal: AbortSignal, onProgress: (progress: ExportProgress) => void): Promise<Blob>;
}

export interface StartedExport extends Export {
  cancel: AbortController;
  progress?: ExportProgress;
  error?: Error;
}

/** One that failed stays until it is tried again or dismissed. */
export const startedExports = signal<StartedExport[]>([]);

export function isExporting(key: string): boolean {
  return startedExports.value.some((other) => other.key === key && !other.error);
}

export async function startExport({ key, name, work }: Export): Promise<void> {
  if (isExporting(key)) return;
  const cancel = new AbortController();
  const update = (changes: Partial<StartedExport>) => {
    startedExports.value = startedExports.value.map((own) => (own.cancel === cancel ? { ...own, ...changes } : own));
  };
  const confirmLeaving = (event: Event) => event.preventDefault();

  endExport(key);
  startedExports.value = [...startedExports.value, { key, name, work, cancel }];
  addEventListener("beforeunload", confirmLeaving);
  try {
    const file = await work(cancel.signal, (progress) => update({ progress }));
    cancel.signal.throwIfAborted();
    download(name, file);
    endExport(key);
  } catch (error) {
    update({ error: error as Error });
  } finally {
    removeEventListener("beforeunload", confirmLeaving);
  }
}

/** Cancels one, or dismisses its failure. */
export function endExport(key: string): void {
  startedExports.value.find((other) => other.key === key)?.cancel.abort();
  startedExports.value = startedExports.value.filter((other) => other.key !== key);
}
