import { Share2 } from "lucide";
import { useState } from "preact/hooks";
import type { Chart } from "../model/chart.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";

const ShareForms = lazy(() => import("./share-forms.js"), "ShareForms", null);

export function ShareButton({ chart }: { chart: Chart }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button primary" aria-label="Share" onClick={() => setOpen(true)}>
        <Icon of={Share2} /> <span class="wide-only">Share</span>
      </button>
      {isOpen && (
        <Dialog kind="modal" title="Share this chart" onClose={() => setOpen(false)}>
          <ShareForms chart={chart} />
        </Dialog>
      )}
    </>
  );
}
