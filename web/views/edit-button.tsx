import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { ChartFields } from "../model/chart.js";
import { useChangeChart } from "../state/change-chart.js";
import { IsFinal } from "../ui/loaded.js";
import { focusMain } from "../ui/use-focus.js";

interface Props {
  /** Made from the question that the numbers on screen answer. */
  changes: ChartFields;
  isQuiet?: boolean;
  children: ComponentChildren;
}

/** Edits the chart from within its result. While that result is old it does nothing, as it would undo a newer edit. */
export function EditButton({ changes, isQuiet, children }: Props) {
  const change = useChangeChart();
  const isFinal = useContext(IsFinal);

  function onClick(): void {
    if (!isFinal) return;
    focusMain();
    change?.(changes);
  }

  return (
    change && (
      <button type="button" class={isQuiet ? "button quiet" : "button"} aria-disabled={!isFinal} onClick={onClick}>
        {children}
      </button>
    )
  );
}
