import type { Scalar } from "edgefunnel";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { columnType, typedValue } from "../model/columns.js";
import { formatCount } from "../model/format.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { type Choice, matches, Picker } from "../ui/picker.js";

interface Props {
  label: string;
  column: string;
  /** Offers only the values on rows of these events. */
  events?: Scalar[];
  chosen: readonly Scalar[];
  /** Where choosing a value again unticks it: what to say in place of unticking the last. */
  lastStays?: string;
  onChoose(value: Scalar): void;
  /** Called when a value has been highlighted for a moment. */
  onPrefetch?(value: Scalar, signal: AbortSignal): void;
  extra?: Choice;
  children?: ComponentChildren;
}

export const NOT_A_NUMBER = `Type a number, such as 20 or ${(0.5).toLocaleString()}.`;

/** A column's values with their numbers of rows. A value that the data lacks may be typed. */
export function ValuePicker(props: Props) {
  const { label, column, events = [], chosen, lastStays, onChoose, onPrefetch, extra, children } = props;
  const { source, info } = useDataset();
  const [search, setSearch] = useState("");
  const [isRefused, setRefused] = useState(false);
  const type = columnType(info, column);
  const typed = typedValue(search.trim(), type);
  // A number is found however it is typed, as "1,000" or ".5".
  const wanted = String(typed ?? search.trim());
  const lookUp = (text: string, signal: AbortSignal) =>
    source.values(column, { search: text || undefined, event: events.length > 0 ? events : undefined }, signal);

  // Most columns have few values, and those are searched here without asking again.
  const commonest = useAnswer([column, events], (signal) => lookUp("", signal));
  const remoteSearch = commonest.value?.more ? wanted : "";
  const found = useAnswer([column, events, remoteSearch], async (signal) =>
    remoteSearch ? lookUp(remoteSearch, signal) : null,
  );
  const task = remoteSearch ? found : commonest;

  function choose(value: Scalar): void {
    const isLast = lastStays !== undefined && chosen.length === 1 && chosen[0] === value;
    setRefused(isLast);
    if (!isLast) onChoose(value);
  }

  const listed = (task.value?.values ?? []).filter(({ value }) => matches(String(value), wanted));
  const isListed = (value: Scalar) => listed.some((entry) => entry.value === value);
  const choiceOf = (value: Scalar, detail?: string): Choice => ({
    name: value === "" ? "(empty)" : String(value),
    detail,
    isChosen: chosen.includes(value),
    choose: () => choose(value),
    prefetch: (signal) => onPrefetch?.(value, signal),
  });
  const exactFirst = listed.toSorted((a, b) => Number(b.value === typed) - Number(a.value === typed));
  const choices = [
    ...(search || task.isRunning ? [] : chosen.filter((value) => !isListed(value)).map((value) => choiceOf(value))),
    ...exactFirst.map(({ value, count }) => choiceOf(value, formatCount(count))),
    ...(extra && matches(extra.name, search) ? [extra] : []),
    ...(typed === undefined || isListed(typed) || task.isRunning ? [] : [choiceOf(typed, "use as typed")]),
  ];

  return (
    <Picker label={label} search={search} onSearch={setSearch} choices={choices} isBusy={task.isRunning}>
      {isRefused && lastStays && (
        <p class="problem" role="alert">
          {lastStays}
        </p>
      )}
      {wanted && typed === undefined && choices.length === 0 && type !== "boolean" && (
        <p class="problem">{NOT_A_NUMBER}</p>
      )}
      {task.error && <p class="hint">No suggestions: {task.error.message}</p>}
      {task.value?.more && <p class="hint">These are the most frequent. Type to find others.</p>}
      {children}
    </Picker>
  );
}

export function toggled<Item>(items: readonly Item[], item: Item): Item[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}
