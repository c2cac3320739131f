import { CloudOff } from "lucide";
import { useContext } from "preact/hooks";
import { AccessDenied } from "../data/source.js";
import { DatasetContext } from "../state/dataset.js";
import { Icon } from "./icon.js";

/** Says that the counts on screen may be old, while the dataset's host fails. */
export function OutageNote() {
  const outage = useContext(DatasetContext)?.outage;
  if (!outage) return null;
  const { error, since, retry } = outage;
  const isToday = since.toDateString() === new Date().toDateString();
  const time = since.toLocaleString(undefined, { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
  const cause = error instanceof AccessDenied ? "The token is no longer accepted" : "The host is not answering";
  return (
    <div class="notice caution outage" role="status">
      <Icon of={CloudOff} />
      <div>
        <strong>
          {cause}, so these counts are from {time}.
        </strong>
        <p class="hint">There may be newer data. {error.message}</p>
      </div>
      <button type="button" class="button" onClick={retry}>
        Check now
      </button>
    </div>
  );
}
