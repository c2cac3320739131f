// The files that were dropped or chosen, each by its path, which starts with its folder's name if it came in one.

export type DroppedFiles = Map<string, File>;

export interface Drop {
  /** Of the files and folders themselves. */
  names: string[];
  /** It takes a while to list a folder. */
  files: Promise<DroppedFiles>;
}

export function chosenFiles(list: FileList | null): Drop {
  const entries = [...(list ?? [])].map((file) => [file.webkitRelativePath || file.name, file] as const);
  const names = new Set(entries.map(([path]) => path.split("/")[0] as string));
  return { names: [...names], files: Promise.resolve(distinct(entries)) };
}

/** It must be called during the event, after which the browser empties the transfer. */
export function droppedFiles({ items }: DataTransfer): Drop {
  const dropped = [...items].flatMap((item) => {
    const entry = item.webkitGetAsEntry();
    return (entry?.isDirectory ? entry : item.getAsFile()) ?? [];
  });
  const lists = dropped.map((one) => (one instanceof File ? [[one.name, one] as const] : filesUnder(one, one.name)));
  return { names: dropped.map(({ name }) => name), files: Promise.all(lists).then((all) => distinct(all.flat())) };
}

type Entry = readonly [path: string, file: File];

async function filesUnder(entry: FileSystemEntry, path: string): Promise<Entry[]> {
  if (entry.isFile) {
    return [[path, await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // Chrome lists 100 at a time.
  for (;;) {
    const more = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (more.length === 0) break;
    children.push(...more);
  }
  children.sort((one, other) => (one.name < other.name ? -1 : 1));
  return (await Promise.all(children.map((child) => filesUnder(child, `${path}/${child.name}`)))).flat();
}

/** Files of one name can be dropped together, as from the results of a search. */
function distinct(entries: Entry[]): DroppedFiles {
  const files: DroppedFiles = new Map();
  for (const [path, file] of entries) {
    let free = path;
    for (let copy = 2; files.has(free); copy++) free = path.replace(/^[^/.]*/, (name) => `${name} (${copy})`);
    files.set(free, file);
  }
  return files;
}
