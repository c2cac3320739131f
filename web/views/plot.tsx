import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { ColourScheme } from "../state/colour-scheme.js";
import { useTask } from "../state/use-task.js";
import { Failure } from "../ui/failure.js";
import { retryable } from "../ui/lazy.js";
import type { Drawing } from "./draw.js";

const loadLibrary = retryable(() => import("./draw.js"));

/** A chart on a canvas. The library is loaded when the first one is shown. */
export function Plot({ label, drawing }: { label: string; drawing: Drawing }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const library = useTask("", loadLibrary, { recovers: true });
  // A canvas must be drawn again when the theme changes.
  const theme = useContext(ColourScheme);

  useLayoutEffect(() => {
    if (canvas.current) return library.value?.draw(canvas.current, drawing);
  }, [library.value, drawing, theme]);

  if (library.error) return <Failure error={library.error} retry={library.retry} />;
  return (
    <div class="plot">
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}
