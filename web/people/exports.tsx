import { formatBytes } from "../model/format.js";
import { describeError } from "../model/problems.js";
import { endExport, type StartedExport, startExport, startedExports } from "../state/exports.js";
import { RemoveButton } from "../ui/remove-button.js";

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
            <RemoveButton
              label={`${own.error ? "Dismiss" : "Cancel"} the export`}
              onRemove={() => endExport(own.key)}
            />
            <Status of={own} />
          </li>
        ))}
      </ul>
    )
  );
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
