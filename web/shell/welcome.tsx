import { FileUp } from "lucide";
import { chosenFiles } from "../data/dropped-files.js";
import { Icon } from "../ui/icon.js";
import { TextForm } from "../ui/text-form.js";
import { openDataset, openFiles } from "./address.js";
import { Page } from "./page.js";

export function Welcome({ missingFile }: { missingFile: string | undefined }) {
  return (
    <Page title={missingFile ? `Drop ${missingFile} again` : "See where your users drop off"}>
      <p class="lead">
        {missingFile
          ? "This chart was built on a file that was never uploaded, so the page needs it once more. A copy with another name will do."
          : "Funnels are counted exactly, here in your browser, from a file of events or a dataset on any static host."}
      </p>
      <label class="drop-zone">
        <Icon of={FileUp} />
        <strong>Drop a CSV, NDJSON or Parquet file, or choose one</strong>
        <span class="hint">
          It needs a user, a time and an event in each row. A folder of them, or a dataset's folder, works too. It stays
          in this tab.
        </span>
        <input type="file" multiple onChange={(event) => openFiles(chosenFiles(event.currentTarget.files))} />
      </label>
      <div class="card">
        <TextForm
          label="Or open a dataset by its URL"
          action="Open"
          placeholder="https://data.example.com/events/"
          onSubmit={openDataset}
        />
      </div>
    </Page>
  );
}
