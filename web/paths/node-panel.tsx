import type { DatasetInfo, Scalar } from "edgefunnel";
import { useContext } from "preact/hooks";
import { formatRate } from "../model/format.js";
import type { NamedMatch } from "../model/match.js";
import { MAX_LISTED, PATHS_DEFAULTS, type Paths, withAnchor } from "../model/paths.js";
import { useChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { offerUndo } from "../state/undo.js";
import { IsFinal } from "../ui/loaded.js";
import { Menu } from "../ui/menu.js";
import { Name } from "../ui/name.js";
import type { Choice } from "../ui/picker.js";
import { Count } from "../views/count.js";
import type { Diagram, Node, Ribbon } from "./diagram.js";
import type { PathsResult } from "./names.js";

interface Props {
  result: PathsResult;
  diagram: Diagram;
  node: Node;
  nameOf(node: Node): string;
  close(): void;
}

/** A node's ribbons as numbers, and what can be done with its name. */
export function NodePanel({ result, diagram, node, nameOf, close }: Props) {
  const inner = diagram.ribbons[node.column - 1]?.filter(({ to }) => to === node) ?? [];
  const outer = diagram.ribbons[node.column]?.filter(({ from }) => from === node) ?? [];
  const [earlier, later] = result.report.direction === "after" ? [inner, outer] : [outer, inner];
  const choices = useChoices(result, node);

  const list = (title: string, ribbons: Ribbon[]) =>
    ribbons.length > 0 && (
      <table class="node-links">
        <caption>{title}</caption>
        <tbody>
          {ribbons.map(({ from, to, count, selection }) => {
            const other = from === node ? to : from;
            return (
              <tr key={other.index}>
                <th scope="row">
                  <Name>{nameOf(other)}</Name>
                </th>
                {/* Closing first gives the focus to the node, where the list of users then returns it. */}
                <td onClickCapture={close}>
                  <Count selection={selection} count={count} who="took this step" />
                </td>
                <td class="muted">{formatRate(count / node.count)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    );

  return (
    <>
      <p class="popover-head">
        <Name>{node.value === null ? nameOf(node) : String(node.value)}</Name>
      </p>
      {list("Came from", earlier)}
      {list("Went on to", later)}
      {choices.length > 0 && <Menu choices={choices} close={close} />}
    </>
  );
}

function useChoices({ asked, report }: PathsResult, { kind, value }: Node): Choice[] {
  const { info } = useDataset();
  const change = useChangeChart();
  const isFinal = useContext(IsFinal);
  const { hide = [], limit = PATHS_DEFAULTS.limit } = asked;
  // An edit of the question that an old result answers would undo a newer edit.
  if (!change || !isFinal) return [];
  const edit = (changes: Partial<Paths>) => change({ paths: { ...asked, ...changes } });

  if (kind === "other" && limit < MAX_LISTED) {
    return [{ name: "Show more of them", choose: () => edit({ limit: Math.min(limit * 2, MAX_LISTED) }) }];
  }
  if (value === null) return [];
  const anchor = matchNamed(value, report.by, info);
  const reanchor = anchor && {
    name: report.direction === "after" ? "Start paths here" : "End paths here",
    detail: "For everyone who has it, not only those above",
    choose: () => change({ paths: withAnchor(asked, anchor) }),
  };
  const leaveOut = () => {
    edit({ hide: [...hide, value] });
    offerUndo(`Left out "${value}".`, () => edit({}));
  };
  return [...(reanchor ? [reanchor] : []), { name: "Leave it out of paths", choose: leaveOut }];
}

/** The rows that have a name. Undefined where an expression names them. */
function matchNamed(value: Scalar, by: string, { roles, columns }: DatasetInfo): NamedMatch | undefined {
  if (by === roles.event) return { event: [value] };
  if (!columns.some(({ name }) => name === by)) return undefined;
  return { event: [], where: [{ column: by, operator: "in", values: [value] }] };
}
