// The browser's storage, which may be blocked or full. What it refuses is kept in memory, until the page is left.

export interface Kept {
  get(key: string): string | undefined;
  /** Undefined removes it. */
  set(key: string, value: string | undefined): void;
}

export const forThisBrowser = keptIn(() => localStorage);
export const forThisTab = keptIn(() => sessionStorage);

/** Even naming a blocked storage throws, so `storage` is a function. */
function keptIn(storage: () => Storage): Kept {
  const refused = new Map<string, string | undefined>();
  return {
    get(key) {
      if (refused.has(key)) return refused.get(key);
      try {
        return storage().getItem(key) ?? undefined;
      } catch {
        return undefined;
      }
    },
    set(key, value) {
      try {
        // If the new value does not fit, the old one must not come back after a reload.
        storage().removeItem(key);
        if (value !== undefined) storage().setItem(key, value);
        refused.delete(key);
      } catch {
        refused.set(key, value);
      }
    },
  };
}
