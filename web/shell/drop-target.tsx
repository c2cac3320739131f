import { useEffect, useState } from "preact/hooks";
import { droppedFiles } from "../data/dropped-files.js";
import { openFiles } from "./address.js";

/** Takes files and folders that are dropped anywhere on the page. */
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
      if (dataTransfer) openFiles(droppedFiles(dataTransfer));
    });
    return () => listening.abort();
  }, []);

  return isOver && <div class="drop-veil">Drop a file or a folder to explore it. It is not uploaded.</div>;
}
