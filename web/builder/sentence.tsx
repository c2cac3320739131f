import type { ComponentChildren } from "preact";
import { breakdownColumns, breakdownName } from "../model/breakdown.js";
import { describeDuration } from "../model/duration.js";
import type { Editor } from "../model/edits.js";
import { type Funnel, stepName } from "../model/funnel.js";
import { unitOf } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import { Menu } from "../ui/menu.js";
import { Popover } from "../ui/popover.js";
import { Select } from "../ui/select.js";
import { ColumnPicker } from "./column-picker.js";
import { DatesSetting } from "./dates-editor.js";
import { DurationEditor } from "./duration-editor.js";

const COUNTS = {
  users: ["Users", "Each user once, by their furthest try"],
  attempts: ["Attempts", "Each pass through the funnel"],
} as const;
const ORDERS = {
  sequential: ["in order", "Other events may come between"],
  strict: ["one right after another", "No other event may come between"],
  any: ["in any order", "Step 2 is whichever came second"],
} as const;
const WINDOWS = ["5m", "30m", "1h", "1d", "7d", "30d"];

/** The funnel's settings, as one sentence in which each setting is a button. */
export function Sentence({ funnel, onChange }: Editor) {
  const { count = "users", order = "sequential" } = funnel;
  const edit = (changes: Partial<Funnel>) => onChange({ ...funnel, ...changes });
  return (
    <div class="sentence">
      <ChoiceSetting title="Count" options={COUNTS} value={count} onChange={(next) => edit({ count: next })} />
      {count === "users" ? " who did these " : " that did these "}
      <ChoiceSetting title="Order" options={ORDERS} value={order} onChange={(next) => edit({ order: next })} />
      {" within "}
      <span class="unbroken">
        <WindowSetting funnel={funnel} onChange={onChange} />,
      </span>
      {" entering "}
      <span class="unbroken">
        <DatesSetting label="Dates" range={funnel} onChange={edit} />,
      </span>{" "}
      <span class="unbroken">
        by <BreakdownSetting funnel={funnel} onChange={onChange} />
      </span>
    </div>
  );
}

function Setting(props: { title: string; text: string; children(close: () => void): ComponentChildren }) {
  return (
    <Popover class="setting" trigger={props.text} label={`${props.title}: ${props.text}`} title={props.title}>
      {props.children}
    </Popover>
  );
}

interface ChoiceProps<Key extends string> {
  title: string;
  options: Record<Key, readonly [name: string, detail: string]>;
  value: Key;
  onChange(value: Key): void;
}

function ChoiceSetting<Key extends string>({ title, options, value, onChange }: ChoiceProps<Key>) {
  const choices = (Object.keys(options) as Key[]).map((key) => {
    const [name, detail] = options[key];
    return { name, detail, isChosen: key === value, choose: () => onChange(key) };
  });
  return (
    <Setting title={title} text={options[value][0]}>
      {(close) => <Menu choices={choices} close={close} />}
    </Setting>
  );
}

function WindowSetting({ funnel, onChange }: Editor) {
  const unit = unitOf(useDataset().info);
  const current = funnel.window;
  const choose = (window = current) => onChange({ ...funnel, window });
  const choices = WINDOWS.map((window) => {
    return { name: describeDuration(window, unit), isChosen: window === current, choose: () => choose(window) };
  });
  return (
    <Setting title="Window" text={describeDuration(current, unit)}>
      {(close) => (
        <>
          <Menu choices={choices} close={close} />
          <div class="popover-foot">
            <DurationEditor label="From the first step to the last" value={current} onChange={choose} />
          </div>
        </>
      )}
    </Setting>
  );
}

function BreakdownSetting({ funnel, onChange }: Editor) {
  const { breakdown, steps } = funnel;
  const stepNumbers = steps.map((step, index) => [index + 1, `${index + 1}. ${stepName(step)}`] as const);
  return (
    <Setting title="Breakdown" text={breakdown ? breakdownName(breakdown) : "nothing"}>
      {(close) => {
        const choose = (column?: string) => {
          close();
          onChange({
            ...funnel,
            breakdown: column === undefined ? undefined : { ...breakdown, column, expression: undefined },
          });
        };
        return (
          <ColumnPicker
            chosen={breakdown && breakdownColumns(breakdown)}
            onChoose={choose}
            extra={{ name: "No breakdown", isChosen: !breakdown, choose: () => choose() }}
          >
            {breakdown && (
              <div class="popover-foot between">
                Its value at
                <Select
                  label="Step that gives the value"
                  options={stepNumbers}
                  value={breakdown.step ?? 1}
                  onChange={(step) => onChange({ ...funnel, breakdown: { ...breakdown, step } })}
                />
              </div>
            )}
          </ColumnPicker>
        );
      }}
    </Setting>
  );
}
