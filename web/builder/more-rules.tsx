import { useState } from "preact/hooks";
import type { Editor } from "../model/edits.js";
import { describeRareRules } from "../model/rule-words.js";
import { unitOf } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import { lazy } from "../ui/lazy.js";
import { OPENING } from "./setting.js";

const RareRules = lazy(() => import("./rare-rules.js"), "RareRules", OPENING);

/** Folds away the rules that few funnels need. */
export function MoreRules({ funnel, onChange }: Editor) {
  const [isOpen, setOpen] = useState(false);
  const inForce = describeRareRules(funnel, unitOf(useDataset().info)).length + Number(funnel.asOf !== undefined);
  return (
    <details class="more-rules" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>More rules {inForce > 0 && <span class="badge">{inForce} on</span>}</summary>
      {isOpen && <RareRules funnel={funnel} onChange={onChange} />}
    </details>
  );
}
