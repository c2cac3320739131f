import { Share2 } from "lucide";
import { useState } from "preact/hooks";
import type { Chart } from "../model/chart.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";

const ShareForms = lazy(() => import("./share-forms.js"), "ShareForms", null);
const ShareBoard = lazy(() => import("../boards/share-board.js"), "ShareBoard", null);

export function ShareButton(shown: { chart: Chart } | { board: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button primary" aria-label="Share" onClick={() => setOpen(true)}>
        <Icon of={Share2} /> <span class="wide-only">Share</span>
      </button>
      {isOpen && (
        <Dialog
          kind="modal"
          title={"chart" in shown ? "Share this chart" : "Share this board"}
          onClose={() => setOpen(false)}
        >
          {"chart" in shown ? <ShareForms chart={shown.chart} /> : <ShareBoard id={shown.board} />}
        </Dialog>
      )}
    </>
  );
}
