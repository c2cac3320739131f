import { X } from "lucide";
import { useEffect } from "preact/hooks";
import { fragmentOf } from "../model/link.js";
import { route } from "../state/route.js";
import { useTask } from "../state/use-task.js";
import { IconButton } from "../ui/icon.js";
import { BoardHead } from "./board-head.js";
import { type Boards, type PlacedBoard, useBoards } from "./boards.js";
import { moveOf } from "./changes.js";
import { ChartCard } from "./chart-card.js";
import { explorerRoute } from "./navigation.js";
import { savedScope } from "./scope.js";
import { ScopeBar } from "./scope-bar.js";
import { useCardOrder } from "./use-card-order.js";
import { BoardProblem, describeFailure, useSaving } from "./use-saving.js";

export function BoardPage({ id }: { id: string }) {
  const boards = useBoards();
  const placed = boards.find(id);
  const title = placed?.board.name ?? "Board";
  useEffect(() => {
    document.title = `${title} · edgefunnel`;
    boards.lastUsed = id;
  }, [id, title]);

  return (
    <main class="board" tabIndex={-1}>
      {placed ? <BoardView key={id} boards={boards} placed={placed} /> : <NoBoard key={id} boards={boards} />}
    </main>
  );
}

function BoardView({ boards, placed }: { boards: Boards; placed: PlacedBoard }) {
  const { board, place } = placed;
  const { problem } = boards.in(place);
  const scope = { ...savedScope(board), ...route.value.scope };
  const saving = useSaving();
  const order = useCardOrder(board.charts.length, (from, to) => {
    return saving.run(() => boards.edit(place, moveOf(board, board.charts[from]?.id as string, to)));
  });
  const parts = { boards, placed, saving };

  return (
    <>
      <BoardHead {...parts} />
      <ScopeBar {...parts} />
      <div class="board-problems">
        {saving.error && (
          <BoardProblem actions={<IconButton of={X} label="Dismiss" onClick={saving.dismiss} />}>
            {describeFailure(saving.error)}
          </BoardProblem>
        )}
        {problem && <BoardProblem>This board may have changed since it was last read. {problem}</BoardProblem>}
      </div>
      {place === "dataset" &&
        boards.warnings.value.map((warning) => <BoardProblem key={warning}>{warning}</BoardProblem>)}
      {board.charts.length === 0 && <Empty text="This board has no charts yet. Make one, and press Save." />}
      <div class="chart-cards" aria-busy={saving.isBusy}>
        {board.charts.map((entry) => (
          <ChartCard key={entry.id} {...parts} entry={entry} scope={scope} order={order} />
        ))}
      </div>
    </>
  );
}

function NoBoard({ boards }: { boards: Boards }) {
  // The link may be newer than the last poll.
  const looking = useTask("", () => boards.refresh());
  if (looking.isRunning) return <div class="skeleton" aria-busy="true" />;
  const problem = boards.in("dataset").problem ?? boards.in("browser").problem;
  if (problem) return <BoardProblem>The boards could not be read. {problem}</BoardProblem>;
  return <Empty text="There is no such board here. It may have been deleted, or be saved only in another browser." />;
}

function Empty({ text }: { text: string }) {
  return (
    <div class="empty">
      <p>{text}</p>
      <a class="button" href={fragmentOf(explorerRoute())}>
        Open the explorer
      </a>
    </div>
  );
}
