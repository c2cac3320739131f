import type { AnyUserSelection } from "edgefunnel";
import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { formatCount } from "../model/format.js";
import type { Selection } from "../model/people.js";
import { describeSelection } from "../model/selection.js";
import type { Side } from "../model/sides.js";
import { IsFinal } from "../ui/loaded.js";

/** Opens the users behind a number. Only a funnel has sides. It is null where there are no lists of users. */
export const OpenUsers = createContext<((side: Side | null, selection: Selection) => void) | null>(null);

/** While the numbers are old or partial, a press does nothing: the list would be that of another number. */
export function useOpenUsers() {
  const openUsers = useContext(OpenUsers);
  const isFinal = useContext(IsFinal);
  return openUsers && (isFinal ? openUsers : ignorePress);
}

function ignorePress(): void {}

interface Shown {
  count: number;
  /** Shown in place of the count. */
  children?: ComponentChildren;
}

interface OfFunnel extends Shown {
  side: Side;
  selection: AnyUserSelection;
  who?: undefined;
}

interface OfAnyAnalysis extends Shown {
  side?: Side;
  selection: Selection;
  /** Completes the phrase "Show who". */
  who: string;
}

export function Count(props: OfFunnel | OfAnyAnalysis) {
  const { side = null, selection, count, children = formatCount(count) } = props;
  const openUsers = useOpenUsers();
  if (!openUsers || count === 0) return <span class="count">{children}</span>;
  const who = props.who === undefined ? describeSelection(props.side.funnel, props.selection) : props.who;
  return (
    <button
      type="button"
      class="count"
      title={`Show who ${who}`}
      aria-disabled={openUsers === ignorePress}
      onClick={() => openUsers(side, selection)}
    >
      {children}
    </button>
  );
}

interface FigureProps extends OfFunnel {
  /** Begins the tooltip. */
  about?: string;
}

/** A rate, sum or time of `count` users. The count is beside it, so the keyboard stops only there. */
export function Figure({ side, selection, count, about, children }: FigureProps) {
  const openUsers = useOpenUsers();
  if (!openUsers || count === 0) return <span title={about}>{children}</span>;
  const title = about ? `${about}. Show the users` : "Show the users";
  return (
    <button
      type="button"
      class="of-count"
      tabIndex={-1}
      title={title}
      aria-disabled={openUsers === ignorePress}
      onClick={() => openUsers(side, selection)}
    >
      {children}
    </button>
  );
}
