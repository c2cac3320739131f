import { formatBytes } from "../model/format.js";
import { describeError } from "../model/problems.js";
import { endExport, type StartedExport, startExport, startedExports } from "../state/exports.js";

/** The exports that are under way. The page behind the drawer is inert, so each of the two has this list. */
export function Exports() {
  const all = startedExports.value;
  return (
    all.length > 0 && (
      <ul class="exports" aria-label="Exports">
        {all.map((own) => (
          <li key={own.key}>
            <bdi class="clipped" title={own.name}>
              {own.name}
            </bdi>
            <button type="button" class="button quiet" onClick={({ currentTarget }) => end(own, currentTarget)}>
              {own.error ? "Dismiss" : "Cancel"}
            </button>
            <Status of={own} />
          </li>
        ))}
      </ul>
    )
  );
}

/** The button is about to go, and the focus would be lost with it. */
function end({ key }: StartedExport, button: HTMLElement): void {
  const next = button.closest("dialog")?.querySelector("button") ?? document.querySelector("main");
  next?.focus({ preventScroll: true });
  endExport(key);
}

function Status({ of }: { of: StartedExport }) {
  const { done = 0, total = 1, bytes = 0 } = of.progress ?? {};
  if (of.error) {
    return (
      <p class="hint" role="alert">
        It was not saved. {describeError(of.error)}{" "}
        <button type="button" class="link" onClick={() => startExport(of)}>
          Try again
        </button>
      </p>
    );
  }
  return (
    <p class="hint row" role="status">
      <progress max={total} value={done} aria-label="Shards exported" />
      {bytes > 0 ? formatBytes(bytes) : "Exporting…"}
    </p>
  );
}
