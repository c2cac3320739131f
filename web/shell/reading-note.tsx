import type { Scalar } from "edgefunnel";
import { Info, TriangleAlert, X } from "lucide";
import { useState } from "preact/hooks";
import type { Reading } from "../data/pack.js";
import { counted, formatCount, listed } from "../model/format.js";
import { LABELS, type ReadOptions, withStitching } from "../model/read-options.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { Icon, IconButton } from "../ui/icon.js";

interface Props {
  reading: Reading;
  options: ReadOptions;
  readAgain(options: ReadOptions): void;
  openForm(): void;
}

/** Segment's kinds of message. A column of these is easily taken for that of the events' names. */
const MESSAGE_TYPES: Scalar[] = ["track", "page", "screen", "identify", "group", "alias"];

/** Says how dropped files were read and what was left out, since the page guessed and nobody has checked. */
export function ReadingNote({ reading, options, readAgain, openForm }: Props) {
  const { source } = useDataset();
  const { event } = reading.roles;
  const [isDismissed, setDismissed] = useState(false);
  const events = useAnswer(event, async (signal) => (event ? (await source.values(event, {}, signal)).values : []));
  if (isDismissed) return null;

  const names = events.value?.map(({ value }) => value);
  const warnings = [...describeLosses(reading), ...(names && !options.event ? doubtEvents(event, names) : [])];
  // A wide file has one for many of its columns, so these are folded.
  const ofTypes = reading.notices.filter((notice) => notice.includes(LABELS.type));
  const others = reading.notices.filter((notice) => !ofTypes.includes(notice));
  const notices = [describeRoles(reading), ...describeStitching(reading, options), ...others];

  /** Where the advice names neither a product nor a column, one must be chosen in the form. */
  function stitch(): void {
    const stitched = withStitching(options, reading.stitchingAdvice);
    if (stitched) readAgain(stitched);
    else openForm();
  }

  return (
    <section class={warnings.length > 0 ? "notice banner caution" : "notice banner"} aria-label="About the file">
      <Icon of={warnings.length > 0 ? TriangleAlert : Info} />
      <div class="message">
        {warnings.length > 0 && <strong>{`${warnings.join("\n")}\n`}</strong>}
        {notices.join("\n")}
        {ofTypes.length > 0 && (
          <details class="hint">
            <summary>{counted(ofTypes.length, "note")} on the types of columns</summary>
            {ofTypes.join("\n")}
          </details>
        )}
      </div>
      {reading.stitchingAdvice.length > 0 && <StitchButton onClick={stitch} />}
      <button type="button" class="button" onClick={openForm}>
        File options
      </button>
      <IconButton of={X} label="Dismiss" onClick={() => setDismissed(true)} />
    </section>
  );
}

export function StitchButton({ onClick }: { onClick(): void }) {
  return (
    <button type="button" class="button primary" onClick={onClick}>
      Stitch ids
    </button>
  );
}

function describeLosses({ rows, skippedRows, skippedProfiles }: Reading): string[] {
  const losses = [];
  if (skippedRows > 0) {
    losses.push(`Skipped ${counted(skippedRows, "row")} that could not be read, and kept ${formatCount(rows)}.`);
  }
  if (skippedProfiles > 0) losses.push(`Skipped ${counted(skippedProfiles, "row")} of the profiles.`);
  return losses;
}

function doubtEvents(column: string | null, names: (Scalar | null)[]): string[] {
  const cure = 'If a column has the events\' names, choose it in "File options".';
  if (column === null) return [`No event column was found. ${cure}`];
  const isVague = names.length === 1 || names.every((name) => name !== null && MESSAGE_TYPES.includes(name));
  return names.length > 0 && isVague ? [`The event column "${column}" has only ${names.join(", ")}. ${cure}`] : [];
}

function describeRoles({ rows, roles: { user, time, event } }: Reading): string {
  const columns = [`the user from "${user}"`, `the time from "${time}"`, event && `the event from "${event}"`];
  return `Read ${counted(rows, "event")}, with ${listed(columns.filter(Boolean) as string[])}.`;
}

function describeStitching({ stitching }: Reading, { from }: ReadOptions): string[] {
  if (!stitching) return [];
  const links = `${counted(stitching.links, "link")} made, ${formatCount(stitching.passedOverLinks)} passed over`;
  const report = `Ids are stitched into persons: ${links}.`;
  // Events such as Segment's alias link ids too, and only a preset reads them.
  return from
    ? [report]
    : [`${report} If a product exported the file, choose it in the options: its events may link more.`];
}
