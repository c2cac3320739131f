import { type Table, toCsv } from "edgefunnel";
import { Download } from "lucide";
import { useContext } from "preact/hooks";
import { fileName } from "../model/file-name.js";
import { useChangeChart } from "../state/change-chart.js";
import { download } from "./download.js";
import { Icon } from "./icon.js";
import { IsFinal } from "./loaded.js";

interface Props {
  /** The words of the file's name. They must tell it from the page's other exports. */
  name: readonly (string | null | undefined)[];
  table(): Table;
  label?: string;
  /** The question has been changed, but not yet asked. */
  isOutdated?: boolean;
}

/** Saves a result, but never an old or partial one. A chart that is only shown has no such button. */
export function CsvButton({ name, table, label = "CSV", isOutdated }: Props) {
  const canSave = useContext(IsFinal) && !isOutdated;
  const save = () => download(fileName(name, "csv"), new Blob([toCsv(table())], { type: "text/csv" }));
  return (
    useChangeChart() && (
      // A disabled button would lose the focus whenever new data is counted.
      <button
        type="button"
        class="button"
        aria-disabled={!canSave}
        title={canSave ? undefined : "It can be saved when the count is done"}
        onClick={canSave ? save : undefined}
      >
        <Icon of={Download} /> {label}
      </button>
    )
  );
}
