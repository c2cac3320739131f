// The content of the dialog that adds the explorer's chart to a board.

import { BOARD_LIMITS, type Board, type BoardChart } from "edgefunnel/boards";
import { Check } from "lucide";
import { useState } from "preact/hooks";
import { type Chart, chartTitle } from "../model/chart.js";
import { goTo } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { useFocus } from "../ui/use-focus.js";
import { type Boards, PLACE_NAMES, type PlacedBoard, useBoards } from "./boards.js";
import { contentOf, offerToUndo, replacement, shortened } from "./changes.js";
import { newId } from "./ids.js";
import { boardRoute } from "./navigation.js";
import { describePlace, PlaceChoice, usePlaceChoice, WriteToken } from "./places.js";
import { comparesPeriods, isSql } from "./scope.js";
import { SaveProblem, useSaving } from "./use-saving.js";

interface Props {
  chart: Chart;
  close(): void;
}

/** No board has this id. */
const NEW_BOARD = "";

export function SaveForm({ chart, close }: Props) {
  const boards = useBoards();
  const [saved, setSaved] = useState<PlacedBoard>();
  if (!boards.isLoaded) return <p class="hint">Reading the dataset's boards…</p>;
  if (saved) return <Saved boards={boards} to={saved} close={close} />;
  return (
    <>
      <Fields boards={boards} chart={chart} onSaved={setSaved} />
      <WriteToken boards={boards} />
    </>
  );
}

function Fields({ boards, chart, onSaved }: { boards: Boards; chart: Chart; onSaved(to: PlacedBoard): void }) {
  const [name, setName] = useState(() => shortened(chartTitle(chart)));
  const [chosen, choose] = useState<string>();
  const [boardName, setBoardName] = useState("My board");
  const [newPlace, setNewPlace] = usePlaceChoice(boards);
  const [ownDates, setOwnDates] = useState(false);
  /** The chart of the same name, as it was when the question was asked. */
  const [rival, setRival] = useState<BoardChart>();
  // The same for every try, so one that failed only in its answer is not made twice.
  const [id] = useState(newId);
  const saving = useSaving();
  const nameBox = useFocus<HTMLInputElement>(true, { selects: true });

  const places = boards.placesToSave;
  const usable = [chosen, boards.lastUsed, boards.in(places[0] ?? "browser").boards[0]?.id]
    .map((boardId) => (boardId === undefined ? undefined : boards.find(boardId)))
    .find((found) => found && places.includes(found.place));
  const existing = chosen === NEW_BOARD ? undefined : usable;
  const target = existing ?? { board: { id, name: boardName.trim(), charts: [] }, place: newPlace };
  const { board, place } = target;
  const mayKeepDates = Boolean(board.dates || board.timeZone) && !isSql(chart) && !comparesPeriods(chart);

  async function add(): Promise<void> {
    const entry = {
      id,
      name: name.trim(),
      content: contentOf(chart),
      ownDates: (mayKeepDates && ownDates) || undefined,
    };
    if (existing) await boards.edit(place, { type: "addChart", boardId: board.id, chart: entry });
    else await boards.edit(place, { type: "addBoard", board: { ...board, charts: [entry] } });
  }

  async function replace(old: BoardChart): Promise<void> {
    const { edit, undo } = replacement(board.id, old, chart, mayKeepDates ? ownDates : old.ownDates);
    await boards.edit(place, edit);
    offerToUndo(`Replaced ${old.name}`, () => boards.edit(place, undo));
  }

  function finish(save: () => Promise<void>): void {
    // The default target changes as boards appear, so the one on screen is made the choice.
    choose(existing ? board.id : NEW_BOARD);
    saving.run(async () => {
      await save().finally(() => setRival(undefined));
      boards.lastUsed = board.id;
      onSaved(target);
    });
  }

  /** That a bucket's credentials may only read shows when a save is refused. */
  function turnToBrowser(): void {
    choose(boards.in("browser").boards[0]?.id ?? NEW_BOARD);
    setNewPlace("browser");
    saving.dismiss();
    nameBox.current?.focus();
  }

  function submit(event: Event): void {
    event.preventDefault();
    const namesake = board.charts.find((other) => other.name === name.trim() && other.id !== id);
    if (namesake) setRival(namesake);
    else finish(add);
  }

  return (
    <form class="save-form" onSubmit={submit} onInput={() => setRival(undefined)}>
      <label class="field">
        Chart name
        <input ref={nameBox} {...NAME_BOX} value={name} onInput={(event) => setName(event.currentTarget.value)} />
      </label>
      <BoardChoice boards={boards} value={existing?.board} onChange={choose} />
      {!existing && (
        <>
          <label class="field">
            New board name
            <input {...NAME_BOX} value={boardName} onInput={(event) => setBoardName(event.currentTarget.value)} />
          </label>
          <PlaceChoice boards={boards} place={newPlace} onChange={setNewPlace} />
        </>
      )}
      {mayKeepDates && (
        <label class="check">
          <input type="checkbox" checked={ownDates} onInput={() => setOwnDates(!ownDates)} />
          Keep this chart's dates and time zone, in place of the board's
        </label>
      )}
      <p class="hint">{describePlace(boards, place)}</p>
      <SaveProblem of={saving} />
      {saving.error && place === "dataset" && (
        <button type="button" class="button quiet" onClick={turnToBrowser}>
          Use a board in this browser instead
        </button>
      )}
      {rival ? (
        <Question name={rival.name} replace={() => finish(() => replace(rival))} keepBoth={() => finish(add)} />
      ) : (
        <div class="actions">
          <button type="submit" class="button primary">
            {saving.isBusy ? "Saving…" : "Save chart"}
          </button>
        </div>
      )}
    </form>
  );
}

const NAME_BOX = { required: true, pattern: ".*\\S.*", maxLength: BOARD_LIMITS.nameLength, autocomplete: "off" };

function BoardChoice({ boards, value, onChange }: { boards: Boards; value?: Board; onChange(id: string): void }) {
  const places = boards.placesToSave.filter((place) => boards.in(place).boards.length > 0);
  if (places.length === 0) return null;
  return (
    <label class="field">
      Board
      <select value={value?.id ?? NEW_BOARD} onInput={(event) => onChange(event.currentTarget.value)}>
        {places.map((place) => (
          <optgroup key={place} label={PLACE_NAMES[place]}>
            {boards.in(place).boards.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </optgroup>
        ))}
        <option value={NEW_BOARD}>A new board…</option>
      </select>
    </label>
  );
}

/** The focus goes to the question and to neither answer, so a second Enter decides nothing. */
function Question({ name, replace, keepBoth }: { name: string; replace(): void; keepBoth(): void }) {
  return (
    <div class="notice" role="alert" tabIndex={-1} ref={useFocus<HTMLDivElement>()}>
      <div>
        <p>
          This board already has a chart named <strong>{name}</strong>.
        </p>
        <div class="actions">
          <button type="button" class="button" onClick={(event) => event.detail < 2 && keepBoth()}>
            Keep both
          </button>
          <button type="button" class="button" onClick={(event) => event.detail < 2 && replace()}>
            Replace it
          </button>
        </div>
      </div>
    </div>
  );
}

function Saved({ boards, to, close }: { boards: Boards; to: PlacedBoard; close(): void }) {
  function openBoard(): void {
    close();
    goTo(boardRoute(to.board.id));
  }
  return (
    <>
      <div class="notice" role="status">
        <Icon of={Check} />
        <div>
          <strong>It is on {to.board.name}</strong>
          <p>{[describePlace(boards, to.place), ...boards.warnings.value].join(" ")}</p>
        </div>
      </div>
      <div class="actions">
        <button type="button" class="button primary" ref={useFocus<HTMLButtonElement>()} onClick={openBoard}>
          Open the board
        </button>
        <button type="button" class="button" onClick={close}>
          Keep exploring
        </button>
      </div>
    </>
  );
}
