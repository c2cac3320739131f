import { useEffect, useState } from "preact/hooks";
import { openFiles } from "./address.js";

/** Takes files that are dropped anywhere on the page. */
export function DropTarget() {
  const [isOver, setOver] = useState(false);

  useEffect(() => {
    const listening = new AbortController();
    function onFiles(type: "dragover" | "dragleave" | "drop", act: (event: DragEvent) => void): void {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        act(event);
      };
      addEventListener(type, listener, { signal: listening.signal });
    }
    onFiles("dragover", () => setOver(true));
    onFiles("dragleave", ({ relatedTarget }) => setOver(relatedTarget !== null));
    onFiles("drop", ({ dataTransfer }) => {
      setOver(false);
      openFiles([...(dataTransfer?.files ?? [])]);
    });
    return () => listening.abort();
  }, []);

  return isOver && <div class="drop-veil">Drop the file to explore it. It is not uploaded.</div>;
}
