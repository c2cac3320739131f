import { Ban, Ellipsis, GripVertical, Plus } from "lucide";
import { replaceStep, withMatch } from "../model/edits.js";
import { type Exclusion, MAX_STEPS, requiredSteps, type Step, stepName } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { eventsName, type Match } from "../model/match.js";
import { describeStepRules } from "../model/rule-words.js";
import { insertStep, moveStep, removeStep } from "../model/step-order.js";
import { unitOf } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { Select } from "../ui/select.js";
import { applyEdit } from "./apply-edit.js";
import { Chip } from "./chip.js";
import { AddMatch, MatchEditor } from "./match-editor.js";
import { OPENING } from "./setting.js";
import { useReorder } from "./use-reorder.js";

const StepOptions = lazy(() => import("./step-options.js"), "StepOptions", OPENING);

interface ItemProps {
  chart: FunnelChart;
  index: number;
}

export function StepList({ chart }: { chart: FunnelChart }) {
  const { funnel } = chart;
  const { steps, exclude = [] } = funnel;
  const move = (from: number, to: number) => applyEdit(chart, moveStep(chart, from, to));
  const { list, handleProps, itemProps } = useReorder(steps.length, move);
  const canExclude = steps.length > 1 && funnel.order !== "any" && exclude.length < MAX_STEPS;

  function addExclusion(match: Match): void {
    change({ funnel: { ...funnel, exclude: [...exclude, { ...match, after: 1, before: steps.length }] } });
  }

  return (
    <>
      <ol class="step-list" ref={list}>
        {steps.map((_, index) => (
          <li key={index} {...itemProps(index)}>
            <StepEditor chart={chart} index={index} handle={handleProps(index)} />
            {exclude.map(
              ({ after }, rule) => after === index + 1 && <ExclusionEditor key={rule} chart={chart} index={rule} />,
            )}
          </li>
        ))}
      </ol>
      <div class="actions">
        {steps.length < MAX_STEPS && (
          <AddMatch
            icon={Plus}
            name="Add step"
            add={(step) => applyEdit(chart, insertStep(chart, steps.length, step))}
          />
        )}
        {canExclude && <AddMatch icon={Ban} name="Exclude" add={addExclusion} />}
      </div>
    </>
  );
}

function StepEditor({ chart, index, handle }: ItemProps & { handle: object }) {
  const { funnel } = chart;
  const step = funnel.steps[index] as Step;
  const name = `step ${index + 1}`;
  const edit = (changes: Partial<Step>) => change({ funnel: replaceStep(funnel, index, { ...step, ...changes }) });
  const remove = () => applyEdit(chart, removeStep(chart, index), `Removed the step ${stepName(step)}.`);

  function setMatch(match: Match): void {
    const edited = withMatch(step, match);
    const losses = edited.label === step.label ? [] : [`The name "${step.label}" went with the step's event.`];
    applyEdit(chart, { changes: { funnel: replaceStep(funnel, index, edited) }, losses });
  }

  const hint = `Move ${name}: drag it, or press the up and down arrows`;
  const lead = (
    <button type="button" class="handle" aria-label={hint} title={hint} {...handle}>
      <Icon of={GripVertical} />
      <span class="step-number">{index + 1}</span>
    </button>
  );
  const title = `Options of ${name}`;
  const options = () => <StepOptions chart={chart} index={index} onChange={edit} />;
  const tools = (
    <Popover class="icon-button" trigger={<Icon of={Ellipsis} />} label={title} title={title}>
      {options}
    </Popover>
  );
  const rules = describeStepRules(step, unitOf(useDataset().info));

  return (
    <div class="step">
      {step.label && (
        <p class="step-label">
          <Name>{step.label}</Name>
        </p>
      )}
      <MatchEditor
        name={name}
        match={step}
        onChange={setMatch}
        onRemove={funnel.steps.length > 1 ? remove : undefined}
        lead={lead}
        tools={tools}
      />
      {rules.length > 0 && (
        <div class="chips rules">
          {rules.map(([field, text]) => (
            <Chip key={field} text={text} onRemove={() => edit({ [field]: undefined })} onUndo={() => edit({})} />
          ))}
        </div>
      )}
    </div>
  );
}

function ExclusionEditor({ chart, index }: ItemProps) {
  const { funnel } = chart;
  const { exclude = [] } = funnel;
  const rule = exclude[index] as Exclusion;
  const name = `exclusion ${index + 1}`;
  const { after, before } = rule;
  const required = requiredSteps(funnel);
  const laterThan = (start: number) => required.filter((number) => number > start);
  const optionsOf = (numbers: number[]) => numbers.map((number) => [number, `step ${number}`] as const);

  function edit(changes: Partial<Exclusion>): void {
    change({ funnel: { ...funnel, exclude: exclude.with(index, { ...rule, ...changes }) } });
  }

  function setStart(start: number): void {
    edit({ after: start, before: Math.max(before, laterThan(start)[0] as number) });
    // The exclusion is drawn anew under that step, and the focus would be lost with the old one.
    setTimeout(() => document.querySelector<HTMLElement>(`[aria-label="Start of ${name}"]`)?.focus());
  }

  function remove(): void {
    const changes = { funnel: { ...funnel, exclude: exclude.toSpliced(index, 1) } };
    applyEdit(chart, { changes, losses: [] }, `Removed the exclusion of ${eventsName(rule)}.`);
  }

  return (
    <div class="step exclusion">
      <MatchEditor name={name} match={rule} onChange={edit} onRemove={remove} lead={<Icon of={Ban} />} />
      <p class="between">
        Not between
        <Select
          label={`Start of ${name}`}
          options={optionsOf(required.slice(0, -1))}
          value={after}
          onChange={setStart}
        />
        and
        <Select
          label={`End of ${name}`}
          options={optionsOf(laterThan(after))}
          value={before}
          onChange={(end) => edit({ before: end })}
        />
      </p>
    </div>
  );
}
