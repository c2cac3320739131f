import { toJson } from "edgefunnel";
import type { BoardChart } from "edgefunnel/boards";
import { Ellipsis, GripVertical } from "lucide";
import { useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { BoardScope } from "../model/board-link.js";
import { fragmentOf } from "../model/link.js";
import { peopleOf, type Selection } from "../model/people.js";
import type { Side } from "../model/sides.js";
import { People } from "../people/people.js";
import { useDataset } from "../state/dataset.js";
import { change, goTo, route } from "../state/route.js";
import { Failure } from "../ui/failure.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { Popover } from "../ui/popover.js";
import { RemoveButton } from "../ui/remove-button.js";
import { ChartView } from "../views/chart-view.js";
import { OpenUsers } from "../views/count.js";
import type { Boards, PlacedBoard } from "./boards.js";
import { moveOf, removeChart } from "./changes.js";
import { ChartRules } from "./chart-rules.js";
import { editingRoute, explorerRoute } from "./navigation.js";
import { RenameDialog } from "./rename-dialog.js";
import { comparesPeriods, isSql, type ShownChart, showOnBoard } from "./scope.js";
import type { CardOrder } from "./use-card-order.js";
import type { Saving } from "./use-saving.js";

interface Props {
  boards: Boards;
  placed: PlacedBoard;
  entry: BoardChart;
  scope: BoardScope;
  order: CardOrder;
  saving: Saving;
}

export function ChartCard(props: Props) {
  const { boards, placed, entry, scope, order, saving } = props;
  const index = placed.board.charts.indexOf(entry);
  const mayChange = boards.mayChange(placed.place);
  const inputs = toJson([entry.content, entry.ownDates, scope]);
  const outcome = useMemo(() => tryToShow(entry, scope), [inputs]);
  const shown = outcome instanceof Error ? undefined : outcome;
  const [card, isNear] = useNearScreen();
  const name = <bdi>{entry.name}</bdi>;

  useLayoutEffect(() => {
    if (boards.lastEdited !== entry.id) return;
    boards.lastEdited = undefined;
    card.current?.querySelector("a")?.focus();
  }, []);

  return (
    <article
      ref={card}
      class={entry.wide ? "card chart-card wide" : "card chart-card"}
      aria-label={entry.name}
      data-removable
      {...order.cardProps(index)}
    >
      <div class="chart-head">
        <h2>{shown ? <a href={fragmentOf(editingRoute(placed.board.id, entry, shown.own))}>{name}</a> : name}</h2>
        {mayChange && (
          <button
            type="button"
            class="icon-button grip"
            aria-label={`Move ${entry.name}`}
            title="Drag, or press the arrow keys"
            {...order.handleProps(index)}
          >
            <Icon of={GripVertical} />
          </button>
        )}
        <ChartMenu {...props} shown={shown} />
        {mayChange && (
          <RemoveButton
            label={`Remove ${entry.name}`}
            onRemove={() => saving.run(() => removeChart(boards, placed, entry))}
          />
        )}
      </div>
      {outcome instanceof Error ? (
        <Failure error={outcome} />
      ) : (
        <CardBody id={entry.id} inputs={inputs} shown={outcome} isNear={isNear} />
      )}
    </article>
  );
}

function tryToShow(entry: BoardChart, scope: BoardScope): ShownChart | Error {
  try {
    return showOnBoard(entry, scope);
  } catch (error) {
    return error as Error;
  }
}

/** A chart is counted once it has come near the screen, so a long board costs only what is looked at. */
function useNearScreen() {
  const element = useRef<HTMLElement>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const onChange: IntersectionObserverCallback = (all) => all.some((one) => one.isIntersecting) && setNear(true);
    const observer = new IntersectionObserver(onChange, { rootMargin: "50%" });
    observer.observe(element.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  return [element, isNear] as const;
}

function CardBody({ id, inputs, shown, isNear }: { id: string; inputs: string; shown: ShownChart; isNear: boolean }) {
  const { source } = useDataset();
  // One chart that cannot be drawn must not take the board with it.
  const [crash, recover] = useErrorBoundary();
  useLayoutEffect(() => crash && recover(), [inputs]);
  if (crash) return <Failure error={crash} />;

  const openUsers = (side: Side | null, selection: Selection) =>
    change({ onBoard: id, people: peopleOf(selection, side?.letter), user: undefined, attempt: undefined });
  return (
    <>
      <ChartRules shown={shown} />
      <div class="chart-body">
        <OpenUsers.Provider value={source.can.listUsers ? openUsers : null}>
          {isNear ? <ChartView chart={shown.chart} /> : <div class="skeleton" />}
        </OpenUsers.Provider>
      </div>
      {route.value.onBoard === id && <People chart={shown.chart} />}
    </>
  );
}

function ChartMenu({ boards, placed: { board, place }, entry, saving, shown }: Props & { shown?: ShownChart }) {
  const [isRenaming, setRenaming] = useState(false);
  const index = board.charts.indexOf(entry);
  const target = { type: "changeChart", boardId: board.id, chartId: entry.id } as const;
  const toggle = (field: "wide" | "ownDates") => () =>
    saving.run(() => boards.edit(place, { ...target, set: { [field]: entry[field] ? null : true } }));
  const moveTo = (to: number) => () => saving.run(() => boards.edit(place, moveOf(board, entry.id, to)));

  const choices: Choice[] = [];
  if (shown) {
    choices.push({ name: "Open in the explorer", choose: () => goTo(editingRoute(board.id, entry, shown.own)) });
  }
  if (shown && Object.values(shown.taken).some(Boolean)) {
    const detail = "With the board's dates and filters";
    choices.push({ name: "Explore a copy", detail, choose: () => goTo(explorerRoute(shown.chart)) });
  }
  if (boards.mayChange(place)) {
    choices.push({ name: "Rename…", choose: () => setRenaming(true) });
    if (index > 0) choices.push({ name: "Move earlier", choose: moveTo(index - 1) });
    if (index < board.charts.length - 1) choices.push({ name: "Move later", choose: moveTo(index + 1) });
    choices.push({ name: entry.wide ? "Share its row" : "Give it a whole row", choose: toggle("wide") });
    if (shown && !isSql(shown.own) && !comparesPeriods(shown.own)) {
      const name = entry.ownDates ? "Follow the board's dates" : "Keep its own dates";
      choices.push({ name, choose: toggle("ownDates") });
    }
  }
  if (choices.length === 0) return null;

  const label = `Options of ${entry.name}`;
  return (
    <>
      <Popover class="icon-button" trigger={<Icon of={Ellipsis} />} label={label} title={label}>
        {(close) => <Menu choices={choices} close={close} />}
      </Popover>
      {isRenaming && (
        <RenameDialog
          title="Rename the chart"
          name={entry.name}
          save={(renaming) => boards.edit(place, { ...target, ...renaming })}
          close={() => setRenaming(false)}
        />
      )}
    </>
  );
}
