import type { Direction, Range } from "../model/significance.js";

interface Props {
  value: number;
  range: Range;
  /** The same for all the rows of a table. It has a line at 0, if that is inside it. */
  axis: Range;
  direction?: Direction;
  format(value: number): string;
}

/** An estimate with its interval, as a dot on a line and in numbers. */
export function Interval({ value, range, axis: [least, most], direction, format }: Props) {
  const at = (number: number) => (100 * (number - least)) / (most - least || 1);
  const [low, high] = range.map(at) as [number, number];
  return (
    <div class="estimated">
      <span class={`interval ${direction ?? ""}`} aria-hidden="true">
        {least < 0 && most > 0 && <i class="zero" style={{ left: `${at(0)}%` }} />}
        <i class="range" style={{ left: `${low}%`, width: `${high - low}%` }} />
        <i class="estimate" style={{ left: `${at(value)}%` }} />
      </span>
      <p>
        <strong>{format(value)}</strong>
        <small>{range.map((end) => format(end)).join(" to ")}</small>
      </p>
    </div>
  );
}
