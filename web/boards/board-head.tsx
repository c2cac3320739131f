import type { Board } from "edgefunnel/boards";
import { Ellipsis, Upload } from "lucide";
import { useState } from "preact/hooks";
import { counted } from "../model/format.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { Popover } from "../ui/popover.js";
import type { Boards, Place, PlacedBoard } from "./boards.js";
import { deleteBoard, duplicateBoard, moveToDataset } from "./changes.js";
import { describePlace, WriteToken } from "./places.js";
import { RenameDialog } from "./rename-dialog.js";
import type { Saving } from "./use-saving.js";

interface Props {
  boards: Boards;
  placed: PlacedBoard;
  saving: Saving;
}

/** The board's name, where it is kept, and what can be done with it as a whole. */
export function BoardHead({ boards, placed, saving }: Props) {
  const { board, place } = placed;
  const [isRenaming, setRenaming] = useState(false);
  /** As it was when the question was asked, so that a chart added meanwhile is not deleted unseen. */
  const [doomed, setDoomed] = useState<Board>();
  const { readOnly } = boards.in(place);
  const bestPlace = boards.placesToSave[0] as Place;
  const copyPlace = place === "browser" ? place : bestPlace;

  const duplicate = {
    name: copyPlace === place ? "Duplicate" : "Copy to this browser",
    choose: () => saving.run(() => duplicateBoard(boards, board, copyPlace)),
  };
  const choices: Choice[] = readOnly
    ? [duplicate]
    : [
        { name: "Rename…", choose: () => setRenaming(true) },
        duplicate,
        { name: "Delete…", choose: () => setDoomed(board) },
      ];

  function confirmDeletion(seen: Board): void {
    setDoomed(undefined);
    saving.run(() => deleteBoard(boards, { board: seen, place }));
  }

  return (
    <div class="board-head">
      <div>
        <h2>
          <bdi>{board.name}</bdi>
        </h2>
        <p class="hint">
          {describePlace(boards, place)} {readOnly && `${readOnly}.`}{" "}
          <span role="status">{saving.isBusy && "Saving…"}</span>
        </p>
      </div>
      <WriteToken boards={boards} />
      {place === "browser" && boards.isLoaded && bestPlace === "dataset" && (
        <button type="button" class="button" onClick={() => saving.run(() => moveToDataset(boards, board))}>
          <Icon of={Upload} /> Save with the dataset
        </button>
      )}
      <Popover class="icon-button" trigger={<Icon of={Ellipsis} />} label="Options of the board" title="Board">
        {(close) => <Menu choices={choices} close={close} />}
      </Popover>
      {isRenaming && (
        <RenameDialog
          title="Rename the board"
          name={board.name}
          save={(renaming) => boards.edit(place, { type: "changeBoard", boardId: board.id, ...renaming })}
          close={() => setRenaming(false)}
        />
      )}
      {doomed && (
        <Dialog kind="modal" title="Delete this board?" onClose={() => setDoomed(undefined)}>
          <p>
            <strong>{doomed.name}</strong> has {counted(doomed.charts.length, "chart")}.
            {place === "dataset" && " It will be gone for everyone."}
          </p>
          <div class="actions">
            <button type="button" class="button primary" onClick={() => confirmDeletion(doomed)}>
              Delete the board
            </button>
            <button type="button" class="button" onClick={() => setDoomed(undefined)}>
              Keep it
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}
