import { LogIn, Repeat } from "lucide";
import { AsOfField } from "../builder/as-of-field.js";
import { BreakdownSetting } from "../builder/breakdown-setting.js";
import { CountSetting } from "../builder/count-setting.js";
import { DatesSetting } from "../builder/dates-editor.js";
import { BuilderFrame } from "../builder/frame.js";
import { NamedMatchEditor } from "../builder/named-match.js";
import { ScopeSections } from "../builder/scope-sections.js";
import { ChoiceSetting } from "../builder/setting.js";
import { counted } from "../model/format.js";
import { describeMatch } from "../model/match.js";
import type { Retention } from "../model/retention.js";
import { DEFAULT_PERIODS } from "../model/retention.js";
import { describeScope } from "../model/rule-words.js";
import { useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";

const MAX_PERIODS = 1000;
const PRESETS = { day: [8, 15, 31, 61, 91], week: [5, 8, 13, 27], month: [4, 8, 13, 25] };

const INTERVALS = {
  day: ["day", "Cohorts and returns by day"],
  week: ["week", "Weeks start on Monday"],
  month: ["month", "Calendar months"],
} as const;
const MODES = {
  on: ["in each", "A return counts for its own period"],
  onOrAfter: ["in or after each", "A return counts for all the periods before it too"],
} as const;
const CLOCKS = {
  calendar: ["by the calendar", "Period 1 is the next day, week or month of the calendar"],
  rolling: ["since their entry", "Period 1 starts 24 hours, or 7 days, after each user entered"],
} as const;
const ENTRIES = {
  first: ["for the first time", "New users: their first time ever must fall in the dates"],
  each: ["in any period", "Active users: one user can be in several cohorts"],
} as const;

export function RetentionBuilder({ retention }: { retention: Retention }) {
  const { info } = useDataset();
  const edit = (changes: Partial<Retention>) => change({ retention: { ...retention, ...changes } });
  const rules = [
    `Entered with ${describeMatch(retention.start)}`,
    `Returned with ${describeMatch(retention.return)}`,
    ...describeScope(retention, info),
  ];
  return (
    <BuilderFrame
      label="Retention builder"
      head={<Sentence retention={retention} edit={edit} />}
      folded="events and filters"
      rules={rules}
    >
      <section>
        <h2>Entered with</h2>
        <NamedMatchEditor name="the entry" icon={LogIn} match={retention.start} onChange={(start) => edit({ start })} />
      </section>
      <section>
        <h2>Returned with</h2>
        <NamedMatchEditor
          name="the return"
          icon={Repeat}
          match={retention.return}
          onChange={(match) => edit({ return: match })}
        />
      </section>
      <ScopeSections scope={retention} onChange={edit} />
      <section>
        <details class="more-rules">
          <summary>More rules {retention.asOf !== undefined && <span class="badge">1 on</span>}</summary>
          <AsOfField dates={retention} onChange={edit} />
        </details>
      </section>
    </BuilderFrame>
  );
}

function Sentence({ retention, edit }: { retention: Retention; edit(changes: Partial<Retention>): void }) {
  const { interval = "week", periods = DEFAULT_PERIODS, mode = "on", clock = "calendar", entry = "first" } = retention;
  // Months differ in length, so they cannot roll.
  const endsRolling = (next: typeof interval) => next === "month" && clock === "rolling";
  const endsMonths = (next: typeof clock) => next === "rolling" && interval === "month";
  return (
    <div class="sentence">
      {"Users who returned "}
      <ChoiceSetting title="Returns" options={MODES} value={mode} onChange={(next) => edit({ mode: next })} />{" "}
      <ChoiceSetting
        title="Interval"
        options={INTERVALS}
        value={interval}
        warningOf={(next) => (endsRolling(next) ? "This counts by the calendar." : undefined)}
        onChange={(next) => edit({ interval: next, clock: endsRolling(next) ? undefined : retention.clock })}
      />{" "}
      <span class="unbroken">
        <ChoiceSetting
          title="Clock"
          options={CLOCKS}
          value={clock}
          warningOf={(next) => (endsMonths(next) ? "This counts by week, as months differ in length." : undefined)}
          onChange={(next) => edit({ clock: next, interval: endsMonths(next) ? "week" : retention.interval })}
        />
        ,
      </span>
      {" for "}
      <span class="unbroken">
        <CountSetting
          title="Periods"
          presets={PRESETS[interval]}
          max={MAX_PERIODS}
          value={periods}
          describe={(count) => counted(count, interval)}
          onChange={(next) => edit({ periods: next })}
        />
        ,
      </span>
      {" entering "}
      <ChoiceSetting title="Entry" options={ENTRIES} value={entry} onChange={(next) => edit({ entry: next })} />{" "}
      <span class="unbroken">
        <DatesSetting
          label="Dates"
          hint="Only entries have to fall on these days. Later returns count."
          range={retention}
          onChange={edit}
        />
        ,
      </span>{" "}
      <BreakdownSetting breakdown={retention.breakdown} onChange={(breakdown) => edit({ breakdown })} />
    </div>
  );
}
