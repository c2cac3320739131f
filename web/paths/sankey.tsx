// The nodes are plain elements, so that a long name wraps and pushes the others down. The ribbons are then drawn to
// wherever the bars came to lie. They repeat what each node's panel lists, so the keyboard and screen readers skip them.

import { Fragment, type RefObject } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { formatRate } from "../model/format.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { Scroller } from "../ui/scroller.js";
import { useArrowKeys } from "../ui/use-arrow-keys.js";
import { Count, useOpenUsers } from "../views/count.js";
import { type Diagram, diagramOf, type Node, type Ribbon } from "./diagram.js";
import { anchorName, columnTitle, countedPaths, type NodeNames, type PathsResult } from "./names.js";
import { NodePanel } from "./node-panel.js";

/** Where a node's bar lies in its column, in pixels. */
interface Place {
  top: number;
  height: number;
}

interface Drawn {
  result: PathsResult;
  diagram: Diagram;
  nameOf(node: Node): string;
  colorOf(node: Node): string;
}

/** The ribbons' own width. They are stretched to the gap between two columns. */
const WIDTH = 100;
const THINNEST = 1;

export function Sankey({ result, names }: { result: PathsResult; names: NodeNames }) {
  const { asked, report } = result;
  const isBackwards = report.direction === "before";
  const diagram = useMemo(() => diagramOf(report), [report]);
  const keys = useArrowKeys<HTMLDivElement>(".nodes", isBackwards ? "columnsFromRight" : "columns");
  const places = useBarPlaces(keys.ref, diagram);
  const [pointedAt, setPointedAt] = useState<Node>();
  const drawn: Drawn = {
    result,
    diagram,
    nameOf: (node) => (node.column === 0 ? anchorName(asked) : names.nameOf(node)),
    colorOf: (node) => (node.column === 0 ? "--muted" : names.colorOf(node)),
  };

  return (
    <div class={isBackwards ? "sankey backwards" : "sankey"}>
      <Scroller label="Diagram of the paths">
        <div class="sankey-columns" {...keys}>
          {diagram.columns.map((nodes, column) => (
            <Fragment key={column}>
              {column > 0 && (
                <Ribbons drawn={drawn} ribbons={diagram.ribbons[column - 1] ?? []} places={places} of={pointedAt} />
              )}
              <div class="nodes">
                <h3>{column > 0 ? columnTitle(report, column - 1) : isBackwards ? "End" : "Start"}</h3>
                <ul>
                  {nodes.map((node) => (
                    <NodeItem key={node.index} drawn={drawn} node={node} onPoint={setPointedAt} />
                  ))}
                </ul>
              </div>
            </Fragment>
          ))}
        </div>
      </Scroller>
    </div>
  );
}

/** By column, and then by node. */
function useBarPlaces(root: RefObject<HTMLElement | null>, diagram: Diagram): Place[][] {
  const [places, setPlaces] = useState<Place[][]>([]);
  useLayoutEffect(() => {
    const columns = [...(root.current?.querySelectorAll(".nodes") ?? [])];
    function measure(): void {
      const origin = root.current?.getBoundingClientRect().top ?? 0;
      const boxes = columns.map((column) => [...column.querySelectorAll(".node-bar")].map(boxOf));
      setPlaces(boxes.map((own) => own.map(({ top, height }) => ({ top: top - origin, height }))));
    }
    measure();
    // A name wraps anew when the page is resized or its font arrives.
    const observer = new ResizeObserver(measure);
    for (const node of root.current?.querySelectorAll(".node") ?? []) observer.observe(node);
    return () => observer.disconnect();
  }, [diagram]);
  return places;
}

function boxOf(element: Element): DOMRect {
  return element.getBoundingClientRect();
}

function NodeItem({ drawn, node, onPoint }: { drawn: Drawn; node: Node; onPoint(node?: Node): void }) {
  const { result, diagram, nameOf, colorOf } = drawn;
  const { report } = result;
  const openUsers = useOpenUsers();
  const { kind, column, count, selection } = node;
  const share = count / report.entered;
  const name = nameOf(node);
  const who = column === 0 ? "these paths are of" : `had ${name}, ${columnTitle(report, column - 1)}`;
  const [enter, leave] = [() => onPoint(node), () => onPoint()];
  return (
    <li
      class={`node ${kind}`}
      style={{ "--series": `var(${colorOf(node)})`, "--share": share }}
      onPointerEnter={enter}
      onPointerLeave={leave}
      onFocusIn={enter}
      onFocusOut={leave}
    >
      <Popover class="node-name" trigger={<Name>{name}</Name>} title={name}>
        {(close) => <NodePanel result={result} diagram={diagram} node={node} nameOf={nameOf} close={close} />}
      </Popover>
      <p>
        <Count selection={selection} count={count} who={who} /> <span class="muted">{formatRate(share)}</span>
      </p>
      <i
        class={`node-bar fill ${kind === "ended" ? "dropped" : "reached"}${openUsers ? " opens" : ""}`}
        aria-hidden="true"
        onClick={() => openUsers?.(null, selection)}
      />
    </li>
  );
}

interface RibbonsProps {
  drawn: Drawn;
  ribbons: Ribbon[];
  places: Place[][];
  /** The node whose ribbons stand out. */
  of: Node | undefined;
}

function Ribbons({ drawn: { result, nameOf, colorOf }, ribbons, places, of }: RibbonsProps) {
  const openUsers = useOpenUsers();
  const height = Math.max(1, ...places.flatMap((column) => column.slice(-1)).map((bar) => bar.top + bar.height));
  return (
    <svg
      class={openUsers ? "ribbons opens" : "ribbons"}
      viewBox={`0 0 ${WIDTH} ${height}`}
      preserveAspectRatio="none"
      style={{ height }}
      aria-hidden="true"
    >
      {ribbons.map((ribbon) => {
        const { from, to, count, selection } = ribbon;
        const [first, second] = result.report.direction === "after" ? [from, to] : [to, from];
        return (
          // biome-ignore lint/a11y/noStaticElementInteractions: each node's panel has a button for each of its ribbons.
          <path
            key={`${from.index} ${to.index}`}
            class={of === from || of === to ? `${to.kind} lit` : to.kind}
            d={outline(ribbon, places)}
            style={{ fill: `var(${colorOf(to)})` }}
            onClick={() => openUsers?.(null, selection)}
          >
            <title>{`${nameOf(first)} → ${nameOf(second)}: ${countedPaths(result.asked, count)}`}</title>
          </path>
        );
      })}
    </svg>
  );
}

function outline({ from, to, count, above }: Ribbon, places: Place[][]): string {
  const edges = (node: Node, countAbove: number) => {
    const { top = 0, height = 0 } = places[node.column]?.[node.index] ?? {};
    const upper = top + (height * countAbove) / node.count;
    return [upper, upper + Math.max((height * count) / node.count, THINNEST)].map((y) => y.toFixed(1));
  };
  const [[fromTop, fromBottom], [toTop, toBottom]] = [edges(from, above.from), edges(to, above.to)];
  const middle = WIDTH / 2;
  const upper = `M0 ${fromTop} C${middle} ${fromTop} ${middle} ${toTop} ${WIDTH} ${toTop}`;
  return `${upper} V${toBottom} C${middle} ${toBottom} ${middle} ${fromBottom} 0 ${fromBottom} Z`;
}
