// The header's ways to boards. All that they open is loaded on demand.

import { Bookmark, ChartColumnDecreasing, LayoutDashboard } from "lucide";
import { useState } from "preact/hooks";
import type { Chart } from "../model/chart.js";
import { fragmentOf } from "../model/link.js";
import { datasetPart, route } from "../state/route.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";
import { Skeleton } from "../ui/loaded.js";
import { Popover } from "../ui/popover.js";

const LOADING = <p class="hint loading">Loading…</p>;
const LOADING_BOARD = (
  <main class="board">
    <Skeleton />
  </main>
);

const BoardList = lazy(() => import("../boards/board-list.js"), "BoardList", LOADING);
const SaveForm = lazy(() => import("../boards/save-form.js"), "SaveForm", LOADING);
export const BoardPage = lazy(() => import("../boards/board-page.js"), "BoardPage", LOADING_BOARD);
export const EditingBar = lazy(() => import("../boards/editing-bar.js"), "EditingBar", null);

export function BoardsMenu() {
  const trigger = (
    <>
      <Icon of={LayoutDashboard} /> <span class="wide-only">Boards</span>
    </>
  );
  return (
    <Popover class="button" trigger={trigger} label="Boards" title="Boards">
      {(close) => <BoardList close={close} />}
    </Popover>
  );
}

export function ExploreLink() {
  return (
    <a class="button" href={fragmentOf(datasetPart(route.value))} aria-label="New chart" title="New chart">
      <Icon of={ChartColumnDecreasing} /> <span class="wide-only">New chart</span>
    </a>
  );
}

export function SaveButton({ chart }: { chart: Chart }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button type="button" class="button" aria-label="Save to a board" onClick={() => setOpen(true)}>
        <Icon of={Bookmark} /> <span class="wide-only">Save</span>
      </button>
      {isOpen && (
        <Dialog kind="modal" title="Save to a board" onClose={close}>
          <SaveForm chart={chart} close={close} />
        </Dialog>
      )}
    </>
  );
}
