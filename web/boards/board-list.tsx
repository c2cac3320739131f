import { Plus } from "lucide";
import { useState } from "preact/hooks";
import { counted } from "../model/format.js";
import { fragmentOf } from "../model/link.js";
import { goTo, route } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { TextForm } from "../ui/text-form.js";
import { type Boards, PLACE_NAMES, PLACES, type Place, useBoards } from "./boards.js";
import { newId } from "./ids.js";
import { boardRoute } from "./navigation.js";
import { describePlace, PlaceChoice, usePlaceChoice, WriteToken } from "./places.js";
import { SaveProblem, useSaving } from "./use-saving.js";

interface Props {
  close(): void;
}

/** The content of the header's menu of boards. */
export function BoardList({ close }: Props) {
  const boards = useBoards();
  const [isAdding, setAdding] = useState(false);
  const isEmpty = PLACES.every((place) => boards.in(place).boards.length === 0 && !boards.in(place).problem);

  function forgetToken(): void {
    boards.writeToken?.forget();
    boards.refresh();
  }

  return (
    <div class="board-list">
      {!boards.isLoaded && <p class="hint">Reading the dataset's boards…</p>}
      {boards.isLoaded && isEmpty && <p class="hint">A board is a page of saved charts. Press Save to start one.</p>}
      {PLACES.map((place) => (
        <Group key={place} boards={boards} place={place} close={close} />
      ))}
      {boards.isLoaded && (
        <div class="popover-foot">
          {isAdding ? (
            <NewBoard boards={boards} close={close} />
          ) : (
            <button type="button" class="button quiet" onClick={() => setAdding(true)}>
              <Icon of={Plus} /> New board
            </button>
          )}
          <WriteToken boards={boards} />
          {boards.mayChange("dataset") && boards.writeToken?.isKept() && (
            <button type="button" class="button quiet" onClick={forgetToken}>
              Forget the write token
            </button>
          )}
        </div>
      )}
    </div>
  );
}

function Group({ boards, place, close }: Props & { boards: Boards; place: Place }) {
  const { boards: list, problem } = boards.in(place);
  if (list.length === 0 && !problem) return null;
  return (
    <section aria-label={PLACE_NAMES[place]}>
      <h2>{PLACE_NAMES[place] + (boards.mayChange(place) ? "" : " · read-only")}</h2>
      {problem && <p class="hint problem">These could not be read. {problem}</p>}
      <ul>
        {list.map(({ id, name, charts }) => (
          <li key={id}>
            <a class="option" href={fragmentOf(boardRoute(id))} aria-current={id === route.value.board} onClick={close}>
              <bdi class="clipped">{name}</bdi> <span class="detail">{counted(charts.length, "chart")}</span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

function NewBoard({ boards, close }: Props & { boards: Boards }) {
  const [place, setPlace] = usePlaceChoice(boards);
  const saving = useSaving();

  async function create(name: string): Promise<void> {
    const board = { id: newId(), name, charts: [] };
    await boards.edit(place, { type: "addBoard", board });
    close();
    goTo(boardRoute(board.id));
  }

  return (
    <>
      <TextForm label="Board name" action="Create" takesFocus onSubmit={(name) => saving.run(() => create(name))} />
      <PlaceChoice boards={boards} place={place} onChange={setPlace} />
      <p class="hint">{describePlace(boards, place)}</p>
      <SaveProblem of={saving} />
    </>
  );
}
