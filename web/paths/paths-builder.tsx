import { MapPin } from "lucide";
import { AsOfField } from "../builder/as-of-field.js";
import { CountSetting } from "../builder/count-setting.js";
import { DatesSetting } from "../builder/dates-editor.js";
import { DurationSetting } from "../builder/duration-editor.js";
import { Filters } from "../builder/filters.js";
import { BuilderFrame } from "../builder/frame.js";
import { NamedMatchEditor } from "../builder/named-match.js";
import { ScopeSections } from "../builder/scope-sections.js";
import { ChoiceSetting } from "../builder/setting.js";
import { scopeOf, withScope } from "../model/chart.js";
import { counted } from "../model/format.js";
import { describeMatch } from "../model/match.js";
import { MAX_DEPTH, MAX_LISTED, PATHS_DEFAULTS, type Paths } from "../model/paths.js";
import { describeFunnelPaths } from "../model/paths-words.js";
import { describeScope } from "../model/rule-words.js";
import type { Scope } from "../model/scope.js";
import { useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { Checkbox } from "../ui/checkbox.js";
import { NumberField } from "../ui/number-field.js";
import { FunnelStartEditor } from "./funnel-start.js";
import { HiddenNames, NamingSetting } from "./naming.js";

const DEPTHS = [2, 3, 4, 6, 8];
const GAPS = ["5m", "30m", "1h", "1d", "7d"];
const DIRECTIONS = {
  after: ["after", "What they did next"],
  before: ["before", "What led up to it"],
} as const;

interface Editor {
  paths: Paths;
  edit(changes: Partial<Paths>): void;
  /** The scope is that of the funnel, where one is the anchor. */
  editScope(changes: Scope): void;
}

export function PathsBuilder({ paths }: { paths: Paths }) {
  const { info } = useDataset();
  const { anchor, direction } = paths;
  const scope = scopeOf({ paths });
  const editor: Editor = {
    paths,
    edit: (changes) => change({ paths: { ...paths, ...changes } }),
    editScope: (changes) => change(withScope({ paths }, changes)),
  };
  const { edit, editScope } = editor;
  const title = direction === "before" ? "Ending with" : "Starting with";
  const rules = [
    ...("funnel" in anchor ? describeFunnelPaths(paths, info) : [`${title} ${describeMatch(anchor)}`]),
    ...describeScope(scope, info),
  ];

  return (
    <BuilderFrame label="Paths builder" head={<Sentence {...editor} />} folded="event and filters" rules={rules}>
      <section>
        <h2>{title}</h2>
        {"funnel" in anchor ? (
          <FunnelStartEditor paths={paths} start={anchor} onChange={(next) => change({ paths: next })} />
        ) : (
          <NamedMatchEditor name="the paths" icon={MapPin} match={anchor} onChange={(next) => edit({ anchor: next })} />
        )}
      </section>
      <section>
        <h2>Leave out</h2>
        <HiddenNames paths={paths} onChange={(hide) => edit({ hide })} />
      </section>
      <ScopeSections scope={scope} onChange={editScope} />
      <section>
        <MoreRules {...editor} />
      </section>
    </BuilderFrame>
  );
}

function Sentence({ paths, edit, editScope }: Editor) {
  const { direction = "after", depth = PATHS_DEFAULTS.depth, gap = PATHS_DEFAULTS.gap } = paths;
  return (
    <div class="sentence">
      {"What users did in the "}
      <CountSetting
        title="Steps"
        presets={DEPTHS}
        max={MAX_DEPTH}
        value={depth}
        describe={(count) => counted(count, "step")}
        onChange={(next) => edit({ depth: next })}
      />{" "}
      <ChoiceSetting
        title="Direction"
        options={DIRECTIONS}
        value={direction}
        onChange={(next) => edit({ direction: next })}
      />
      {" this, "}
      <span class="unbroken">
        <DatesSetting
          label="Dates"
          hint="A path may run on outside these days."
          range={scopeOf({ paths })}
          onChange={editScope}
        />
        ,
      </span>
      {" up to a pause of "}
      <span class="unbroken">
        <DurationSetting
          title="Pause"
          label="The longest time between two events"
          presets={GAPS}
          value={gap}
          onChange={(next) => edit({ gap: next })}
        />
        ,
      </span>{" "}
      <span class="unbroken">
        by <NamingSetting paths={paths} onChange={edit} />
      </span>
    </div>
  );
}

function MoreRules({ paths, edit, editScope }: Editor) {
  const { limit = PATHS_DEFAULTS.limit, pathLimit = PATHS_DEFAULTS.pathLimit, collapse = true, where } = paths;
  const scope = scopeOf({ paths });
  const isFromFunnel = "funnel" in paths.anchor;
  const inForce = [!collapse, scope.asOf !== undefined, isFromFunnel && where].filter(Boolean).length;
  return (
    <details class="more-rules">
      <summary>More rules {inForce > 0 && <span class="badge">{inForce} on</span>}</summary>
      <Checkbox
        label="Count repeats as one step"
        isChecked={collapse}
        onChange={(isChecked) => edit({ collapse: isChecked ? undefined : false })}
      />
      <div class="field">
        Names in each step
        <NumberField
          label="Names in each step"
          value={limit}
          min={1}
          max={MAX_LISTED}
          onChange={(next) => edit({ limit: next })}
        />
      </div>
      <div class="field">
        Paths listed
        <NumberField
          label="Paths listed"
          value={pathLimit}
          min={0}
          max={MAX_LISTED}
          onChange={(next) => edit({ pathLimit: next })}
        />
      </div>
      <AsOfField dates={scope} onChange={editScope} />
      {isFromFunnel && (
        <fieldset class="field">
          <legend>In the paths, but not the funnel, only events where</legend>
          <Filters label="Add filter to the paths" where={where} onChange={(next) => edit({ where: next })} />
        </fieldset>
      )}
    </details>
  );
}
