import { Ban, GripVertical, Pencil, Plus } from "lucide";
import { type Editor, insertStep, moveStep, removeStep, replaceStep } from "../model/edits.js";
import { type Exclusion, MAX_STEPS, type Step } from "../model/funnel.js";
import { eventsName, type Match } from "../model/match.js";
import { Icon } from "../ui/icon.js";
import { Popover } from "../ui/popover.js";
import { Select } from "../ui/select.js";
import { TextForm } from "../ui/text-form.js";
import { AddMatch, MatchEditor } from "./match-editor.js";
import { useReorder } from "./use-reorder.js";

export function StepList({ funnel, onChange }: Editor) {
  const { steps, exclude = [] } = funnel;
  const { list, handleProps, itemProps } = useReorder(steps.length, (from, to) => onChange(moveStep(funnel, from, to)));

  function addExclusion(match: Match): void {
    onChange({ ...funnel, exclude: [...exclude, { ...match, after: 1, before: steps.length }] });
  }

  return (
    <>
      <ol class="step-list" ref={list}>
        {steps.map((step, index) => (
          <li key={index} {...itemProps(index)}>
            <StepEditor funnel={funnel} onChange={onChange} step={step} index={index} handle={handleProps(index)} />
            {exclude.map(
              ({ after }, rule) =>
                after === index + 1 && <ExclusionEditor key={rule} funnel={funnel} onChange={onChange} index={rule} />,
            )}
          </li>
        ))}
      </ol>
      <div class="actions">
        {steps.length < MAX_STEPS && (
          <AddMatch icon={Plus} name="Add step" add={(step) => onChange(insertStep(funnel, steps.length, step))} />
        )}
        {steps.length > 1 && funnel.order !== "any" && <AddMatch icon={Ban} name="Exclude" add={addExclusion} />}
      </div>
    </>
  );
}

function StepEditor({ funnel, onChange, step, index, handle }: Editor & { step: Step; index: number; handle: object }) {
  const name = `step ${index + 1}`;
  const edit = (changes: Partial<Step>) => onChange(replaceStep(funnel, index, { ...step, ...changes }));
  const hint = `Move ${name}: drag it, or press the up and down arrows`;
  const lead = (
    <button type="button" class="handle" aria-label={hint} title={hint} {...handle}>
      <Icon of={GripVertical} />
      <span class="step-number">{index + 1}</span>
    </button>
  );
  const rename = (
    <Popover class="icon-button" trigger={<Icon of={Pencil} />} label={`Rename ${name}`} title={`Rename ${name}`}>
      {(close) => (
        <TextForm
          label="Name in the chart"
          action="Rename"
          initial={step.label}
          placeholder={eventsName(step)}
          isOptional
          takesFocus
          onSubmit={(label) => {
            close();
            edit({ label: label || undefined });
          }}
        />
      )}
    </Popover>
  );
  const onRemove = funnel.steps.length > 1 ? () => onChange(removeStep(funnel, index)) : undefined;
  return (
    <div class="step">
      {step.label && <p class="step-label clipped">{step.label}</p>}
      <MatchEditor name={name} match={step} onChange={edit} onRemove={onRemove} lead={lead} tools={rename} />
    </div>
  );
}

function ExclusionEditor({ funnel, onChange, index }: Editor & { index: number }) {
  const { steps, exclude = [] } = funnel;
  const rule = exclude[index] as Exclusion;
  const name = `exclusion ${index + 1}`;
  const { after, before } = rule;
  const numbers = steps.map((_, step) => [step + 1, `step ${step + 1}`] as const);
  const edit = (changes: Partial<Exclusion>) =>
    onChange({ ...funnel, exclude: exclude.with(index, { ...rule, ...changes }) });

  return (
    <div class="step exclusion">
      <MatchEditor
        name={name}
        match={rule}
        onChange={edit}
        onRemove={() => onChange({ ...funnel, exclude: exclude.toSpliced(index, 1) })}
        lead={<Icon of={Ban} />}
      />
      <p class="between">
        Not between
        <Select
          label={`Start of ${name}`}
          options={numbers.slice(0, -1)}
          value={after}
          onChange={(start) => edit({ after: start, before: Math.max(before, start + 1) })}
        />
        and
        <Select
          label={`End of ${name}`}
          options={numbers.slice(after)}
          value={before}
          onChange={(end) => edit({ before: end })}
        />
      </p>
    </div>
  );
}
