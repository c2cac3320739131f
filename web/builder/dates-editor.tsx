import { type Bounds, boundsOf, type DateRange, type Dates, dayOf, describeRange, toRange } from "../model/dates.js";
import { DAY_MS } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import { Menu } from "../ui/menu.js";
import { Popover } from "../ui/popover.js";

interface Props {
  label: string;
  /** Shown under the days. */
  hint?: string;
  range: Dates;
  onChange(range: DateRange): void;
}

const ENTRY_HINT = "Days are in UTC. Only the first step has to fall on them.";
const RECENT_DAYS = [1, 7, 14, 30, 90];
const ALL_TIME: DateRange = { from: undefined, to: undefined };

export function DatesSetting({ label, hint = ENTRY_HINT, range, onChange }: Props) {
  const { info } = useDataset();
  const text = describeRange(range, info);
  return (
    <Popover class="setting" trigger={text} label={`${label}: ${text}`} title={label}>
      {(close) => <DatesEditor hint={hint} range={range} onChange={onChange} close={close} />}
    </Popover>
  );
}

function DatesEditor({ hint, range: { from, to }, onChange, close }: Omit<Props, "label"> & { close(): void }) {
  const { info } = useDataset();
  const all = boundsOf(ALL_TIME, info);
  const bounds = boundsOf({ from, to }, info) ?? all;
  const choiceOf = (name: string, range: DateRange) => {
    return { name, isChosen: range.from === from && range.to === to, choose: () => onChange(range) };
  };
  const recent = ({ start, end }: Bounds) =>
    RECENT_DAYS.filter((days) => end - days * DAY_MS > start).map((days) =>
      choiceOf(`The data's last ${days === 1 ? "day" : `${days} days`}`, toRange({ start: end - days * DAY_MS, end })),
    );

  return (
    <>
      <Menu choices={[choiceOf("All time", ALL_TIME), ...(all ? recent(all) : [])]} close={close} />
      {bounds && (
        <div class="popover-foot">
          <div class="row">
            <DayField label="First day" ms={bounds.start} onChange={(ms) => onChange({ from: dayOf(ms), to })} />
            <DayField
              label="Last day"
              ms={bounds.end - 1}
              onChange={(ms) => onChange({ from, to: dayOf(ms + DAY_MS) })}
            />
          </div>
          <p class="hint">{hint}</p>
        </div>
      )}
    </>
  );
}

function DayField({ label, ms, onChange }: { label: string; ms: number; onChange(ms: number): void }) {
  return (
    <label class="field">
      {label}
      <input
        type="date"
        min="1900-01-01"
        max="9998-12-31"
        required
        value={dayOf(ms)}
        onChange={({ currentTarget: input }) => input.validity.valid && onChange(input.valueAsNumber)}
      />
    </label>
  );
}
