import { EdgefunnelError } from "edgefunnel";
import type { WriteProgress } from "edgefunnel/write";
import { useRef, useState } from "preact/hooks";
import type { DroppedFiles } from "../data/dropped-files.js";
import { NotEventFiles, type Packed, pack, type Reading } from "../data/pack.js";
import { siteRuntime } from "../data/site-runtime.js";
import { workerSource } from "../data/worker-source.js";
import { counted } from "../model/format.js";
import { type ReadOptions, withStitching } from "../model/read-options.js";
import { useOpening } from "../state/dataset.js";
import { useTask } from "../state/use-task.js";
import { Dialog } from "../ui/dialog.js";
import { Failure } from "../ui/failure.js";
import { address, datasetName } from "./address.js";
import { Explorer, Opening, OtherDataset } from "./explorer.js";
import { OptionsForm } from "./options-form.js";
import { Page } from "./page.js";
import { ReadingNote, StitchButton } from "./reading-note.js";

export function DroppedDataset({ files }: { files: Promise<DroppedFiles> }) {
  // The options hold files, which JSON cannot tell apart, so each submission is numbered.
  const [{ options, number }, setSubmission] = useState({ options: {} as ReadOptions, number: 0 });
  const [progress, setProgress] = useState<WriteProgress>();
  const packing = useTask(String(number), async (signal) => pack(await files, options, signal, setProgress));
  const name = datasetName(address.value);
  // After a choice that fails, the form still offers the columns that were found before.
  const lastReading = useRef<Reading | undefined>(undefined);
  lastReading.current = packing.value?.reading ?? lastReading.current;

  function readAgain(next: ReadOptions): void {
    setProgress(undefined);
    setSubmission({ options: next, number: number + 1 });
  }

  if (packing.error) {
    const stitched = withStitching(options, packing.error instanceof EdgefunnelError ? packing.error.advice : []);
    return (
      <Page title={`${name} was not opened`}>
        <Failure error={packing.error} retry={packing.retry}>
          {stitched && <StitchButton onClick={() => readAgain(stitched)} />}
          <OtherDataset />
        </Failure>
        {!(packing.error instanceof NotEventFiles) && (
          <OptionsForm options={options} reading={lastReading.current} onSubmit={readAgain} />
        )}
      </Page>
    );
  }
  if (packing.value && !packing.isRunning) {
    return <PackedDataset packed={packing.value} options={options} readAgain={readAgain} />;
  }
  return (
    <Page title={`${progress?.phase === "writing" ? "Packing" : "Reading"} ${name}`}>
      <progress aria-label="Progress" value={progress?.fraction} />
      <p class="lead">{counted(progress?.rows ?? 0, "row")} so far. Nothing leaves this tab.</p>
      <OtherDataset />
    </Page>
  );
}

interface PackedProps {
  packed: Packed;
  options: ReadOptions;
  readAgain(options: ReadOptions): void;
}

function PackedDataset({ packed: { objects, reading }, options, readAgain }: PackedProps) {
  const { dataset, error, retry } = useOpening("", () => workerSource({ objects }, siteRuntime));
  const [isFormOpen, setFormOpen] = useState(false);
  const openForm = () => setFormOpen(true);

  if (error) {
    return (
      <Page title="The dataset cannot be shown">
        <Failure error={error} retry={retry}>
          <OtherDataset />
        </Failure>
      </Page>
    );
  }
  if (!dataset) return <Opening />;
  return (
    <Explorer dataset={dataset} menuChoices={reading && [{ name: "File options…", choose: openForm }]}>
      {reading && <ReadingNote reading={reading} options={options} readAgain={readAgain} openForm={openForm} />}
      {isFormOpen && (
        <Dialog kind="modal" title="File options" onClose={() => setFormOpen(false)}>
          <OptionsForm options={options} reading={reading} onSubmit={readAgain} />
        </Dialog>
      )}
    </Explorer>
  );
}
