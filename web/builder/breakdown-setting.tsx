import { breakdownName } from "../model/breakdown.js";
import { lazy } from "../ui/lazy.js";
import type { BreakdownProps } from "./breakdown-editor.js";
import { OPENING, Setting } from "./setting.js";

const BreakdownEditor = lazy(() => import("./breakdown-editor.js"), "BreakdownEditor", OPENING);

const TOUCHES: Record<string, string> = { first: "first ", last: "last " };

export function BreakdownSetting(props: BreakdownProps) {
  const { breakdown } = props;
  const { step = 1, attribution = "" } = breakdown ?? {};
  const text =
    breakdown && `${TOUCHES[attribution] ?? ""}${breakdownName(breakdown)}${step > 1 ? ` at step ${step}` : ""}`;
  return (
    <span class="unbroken">
      {breakdown ? "by " : "with "}
      <Setting title="Breakdown" text={text ?? "no breakdown"}>
        {(close) => <BreakdownEditor {...props} close={close} />}
      </Setting>
    </span>
  );
}
