import { type Driver, toJson } from "edgefunnel";
import { type DriversQuery, driverName, driversSpec } from "../model/drivers.js";
import { formatCount, formatPoints, formatRate } from "../model/format.js";
import type { Side } from "../model/sides.js";
import { axisAroundZero, type Direction, directionOf, formatP, type Range } from "../model/significance.js";
import { useRemembered } from "../state/coming-back.js";
import { Interval } from "../ui/interval.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Count } from "../views/count.js";

const COLUMNS = ["Event or property", "Difference", "With it", "Without it", "p"];
const HEADINGS: Record<Direction, string> = {
  higher: "Significant: more go on with it",
  lower: "Significant: fewer go on with it",
  unclear: "Not significant: could be chance",
};
const FIRST_ROWS: Record<Direction, number> = { higher: 10, lower: 10, unclear: 5 };

export function DriverTable({ side, query, drivers }: { side: Side; query: DriversQuery; drivers: Driver[] }) {
  const [limits, setLimits] = useRemembered(toJson(driversSpec(side.funnel, query)), FIRST_ROWS);
  const groups = (["higher", "lower", "unclear"] as const).flatMap((direction) => {
    const all = drivers.filter((driver) => directionOf(driver) === direction);
    return all.length > 0 ? [{ direction, count: all.length, shown: all.slice(0, limits[direction]) }] : [];
  });
  const axis = axisAroundZero(groups.flatMap(({ shown }) => shown.map(({ interval }) => interval)));

  return (
    <>
      {groups[0]?.direction === "unclear" && <strong>No difference is significant.</strong>}
      <Scroller label={`Drivers table ${side.letter ?? ""}`}>
        <table class="numbers comparison">
          <thead>
            <tr>
              {COLUMNS.map((name) => (
                <th key={name} scope="col">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          {groups.map(({ direction, count, shown }) => (
            <tbody key={direction} class={direction}>
              <tr class="group">
                <th scope="rowgroup" colSpan={COLUMNS.length}>
                  <span>
                    {HEADINGS[direction]} <span class="badge">{formatCount(count)}</span>
                  </span>
                </th>
              </tr>
              {shown.map((driver, index) => (
                <Row key={index} side={side} driver={driver} axis={axis} />
              ))}
              {count > shown.length && (
                <tr class="group">
                  <td colSpan={COLUMNS.length}>
                    <button
                      type="button"
                      class="link"
                      onClick={() => setLimits({ ...limits, [direction]: shown.length * 5 })}
                    >
                      Show more of the {formatCount(count)}
                    </button>
                  </td>
                </tr>
              )}
            </tbody>
          ))}
        </table>
      </Scroller>
    </>
  );
}

function Row({ side, driver, axis }: { side: Side; driver: Driver; axis: Range }) {
  const { difference, interval, p } = driver;
  const name = driverName(driver);
  const rateCell = (having: "with" | "without") => {
    const { users, converted } = driver[having];
    const selection = { driver, side: having };
    return (
      <td>
        <strong>{formatRate(converted / users)}</strong>
        <small>
          <Count
            side={side}
            selection={{ ...selection, outcome: "converted" }}
            count={converted}
            who={`went on ${having} ${name}`}
          />{" "}
          of <Count side={side} selection={selection} count={users} who={`reached the step ${having} ${name}`} />
        </small>
      </td>
    );
  };
  return (
    <tr>
      <th scope="row">
        <Name>{name}</Name>
      </th>
      <td>
        <Interval
          value={difference}
          range={interval}
          axis={axis}
          direction={directionOf(driver)}
          format={formatPoints}
        />
      </td>
      {rateCell("with")}
      {rateCell("without")}
      <td>{formatP(p)}</td>
    </tr>
  );
}
