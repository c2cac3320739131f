import type { PathNodeKey, WholePath } from "edgefunnel";
import { ChevronRight } from "lucide";
import { formatRate } from "../model/format.js";
import { MAX_LISTED } from "../model/paths.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Count } from "../views/count.js";
import { EditButton } from "../views/edit-button.js";
import { anchorName, type NodeNames, type PathsResult } from "./names.js";

const MORE_PATHS = 20;

export function CommonPaths({ result, names }: { result: PathsResult; names: NodeNames }) {
  const { asked, report } = result;
  const { paths, entered, direction } = report;
  const listed = paths.reduce((sum, { count }) => sum + count, 0);
  const pathLimit = Math.min(paths.length + MORE_PATHS, MAX_LISTED);
  return (
    <section class="card">
      <div class="card-head">
        <h2>
          Most common paths {direction} <Name>{anchorName(asked)}</Name>
        </h2>
        <span class="muted">These cover {formatRate(listed / entered)}</span>
      </div>
      <table class="numbers common-paths">
        <thead>
          <tr>
            <th scope="col">Path, in order of time</th>
            <th scope="col">Count</th>
            <th scope="col">Share</th>
          </tr>
        </thead>
        <tbody>
          {paths.map((path, index) => (
            <tr key={index}>
              <th scope="row">
                <Trail result={result} names={names} path={path} />
              </th>
              <td>
                <Count selection={{ path: path.values }} count={path.count} who="took this path" />
              </td>
              <td>
                <strong>{formatRate(path.count / entered)}</strong>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {listed < entered && paths.length < MAX_LISTED && (
        <EditButton changes={{ paths: { ...asked, pathLimit } }} isQuiet>
          Show more paths
        </EditButton>
      )}
    </section>
  );
}

function Trail({ result: { report }, names, path }: { result: PathsResult; names: NodeNames; path: WholePath }) {
  const nodes = path.values.map((value): PathNodeKey => ({ kind: "value", value }));
  if (nodes.length < report.columns.length) nodes.push({ kind: "ended", value: null });
  return (
    <ol class="trail">
      {(report.direction === "after" ? nodes : nodes.toReversed()).map((node, index) => (
        <li key={index} class={node.kind} style={{ "--series": `var(${names.colorOf(node)})` }}>
          {index > 0 && <Icon of={ChevronRight} />}
          <Name>{names.nameOf(node)}</Name>
        </li>
      ))}
    </ol>
  );
}
