// Chooses a range: all time, the last so many days, or a first and a last day. It also chooses their zone.

import {
  addDays,
  type Bounds,
  boundsOf,
  type DateRange,
  type Dates,
  dayOf,
  newestMs,
  timeBack,
} from "../model/dates.js";
import { formatInstant } from "../model/time.js";
import { instantMs, zoneOf } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { Menu } from "../ui/menu.js";
import { Problem, WayOut } from "../ui/problem.js";
import { useDraft } from "../ui/use-draft.js";
import { DurationEditor } from "./duration-editor.js";
import { ZoneSetting } from "./zone-setting.js";

export interface DatesProps {
  /** Shown under the days. */
  hint?: string;
  range: Dates;
  /** False where the zone is chosen somewhere else. */
  hasZone?: boolean;
  /** The dates cannot count back from the newest event, as a cohort's cannot. */
  isFixed?: boolean;
  /** Gets only the fields that changed. */
  onChange(changes: Dates): void;
}

const ENTRY_HINT = "Only the first step has to fall on these days.";
const RECENT_DAYS = [1, 7, 14, 30, 90];
const ALL_TIME: DateRange = { from: undefined, to: undefined };
const [EARLIEST_DAY, LATEST_DAY] = ["1900-01-01", "9998-12-30"];

export function DatesPanel(props: DatesProps & { close(): void }) {
  const { hint = ENTRY_HINT, range, hasZone = true, isFixed, onChange, close } = props;
  const { info } = useDataset();
  const { from, to } = range;
  const zone = zoneOf(range);
  const all = boundsOf({ timeZone: zone }, info);
  const bounds = boundsOf(range, info) ?? all;
  const choiceOf = (name: string, own: DateRange) => {
    return { name, isChosen: own.from === from && own.to === to, choose: () => onChange(own) };
  };

  const relative = RECENT_DAYS.map((days) => {
    return choiceOf(days === 1 ? "Last 24 hours" : `Last ${days} days`, { from: `-${days}d`, to: undefined });
  });
  const fixed = (end: string) =>
    RECENT_DAYS.map((days) => {
      return choiceOf(`The data's last ${days === 1 ? "day" : `${days} days`}`, { from: addDays(end, -days), to: end });
    });
  const presets = isFixed ? all && fixed(dayOf(all.end, zone)) : relative;
  const lastSoMany = to === undefined ? timeBack(from) : undefined;
  const newest = formatInstant(newestMs(range, info), "ms", { dateStyle: "medium", timeStyle: "short" }, zone);

  return (
    <>
      <div class="presets">
        <Menu choices={[choiceOf("All time", ALL_TIME), ...(presets ?? [])]} close={close} />
      </div>
      {lastSoMany && (
        <div class="popover-foot">
          <DurationEditor label="The last" value={lastSoMany} onChange={(back) => onChange({ from: `-${back}` })} />
          <p class="hint">
            Counted back from{" "}
            {range.asOf === undefined ? `the newest event, ${newest}. It moves with new data` : newest}.
          </p>
        </div>
      )}
      {bounds && (
        <div class="popover-foot">
          <DayFields range={range} bounds={bounds} onChange={onChange} />
          <p class="hint">
            {!hasZone && `Days are in ${zone}. `}
            {hint}
          </p>
        </div>
      )}
      {hasZone && (
        <div class="popover-foot between">
          Time zone <ZoneSetting zone={zone} onChange={(timeZone) => onChange({ timeZone })} />
        </div>
      )}
    </>
  );
}

interface Days {
  first: string;
  last: string;
}

/** The two are one draft, so a range can be moved one end at a time. Only days that are in order are applied. */
function DayFields({ range, bounds, onChange }: Pick<DatesProps, "range" | "onChange"> & { bounds: Bounds }) {
  const zone = zoneOf(range);
  const counted = { first: dayOf(bounds.start, zone), last: dayOf(bounds.end - 1, zone) };
  // New data moves an open or relative end. That must neither undo what is typed, nor fix the end that is not.
  const [typed, setTyped] = useDraft<Partial<Days>>({}, { from: range.from, to: range.to, zone });
  const draft = { ...counted, ...typed };
  const isWhole = ({ first, last }: Days) => [first, last].every((day) => isDay(day, zone));
  const isDraft = draft.first !== counted.first || draft.last !== counted.last;

  function edit(changes: Partial<Days>): void {
    const days = { ...draft, ...changes };
    setTyped({ ...typed, ...changes });
    if (!isWhole(days) || days.first > days.last) return;
    // An end that was not touched stays as it is, unless it would move with the data and so could pass the other.
    const isRelative = timeBack(range.from) ?? timeBack(range.to);
    const from = days.first === counted.first && !isRelative ? range.from : days.first;
    const to = days.last === counted.last && !timeBack(range.to) ? range.to : addDays(days.last, 1);
    onChange({ from, to });
  }

  const field = (end: keyof Days, label: string) => (
    <label class="field">
      {label}
      <input
        type="date"
        min={EARLIEST_DAY}
        max={LATEST_DAY}
        required
        value={draft[end]}
        onInput={(event) => edit({ [end]: event.currentTarget.value })}
      />
    </label>
  );
  const putBack = isDraft && <WayOut name="Keep the days as they were" onClick={() => setTyped({})} />;

  return (
    <div class="field-row">
      {field("first", "First day")}
      {field("last", "Last day")}
      {isDraft && !isWhole(draft) && <Problem>A day is not complete yet. {putBack}</Problem>}
      {isWhole(draft) && draft.first > draft.last && (
        <Problem>
          The first day is after the last.{" "}
          <WayOut name="Swap them" onClick={() => edit({ first: draft.last, last: draft.first })} /> {putBack}
        </Problem>
      )}
    </div>
  );
}

/** A year that is being typed passes through 0002, 0020 and 0202. */
function isDay(text: string, zone: string): boolean {
  return text >= EARLIEST_DAY && text <= LATEST_DAY && !Number.isNaN(instantMs(text, zone));
}
