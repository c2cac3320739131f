import type { FunnelChart } from "../model/funnel-chart.js";
import type { Edit } from "../model/step-order.js";
import { change, goTo, route } from "../state/route.js";
import { offerUndo } from "../state/undo.js";

/** Changes the link. If something is lost, it says so after `done` and offers to undo it all. */
export function applyEdit({ funnel }: FunnelChart, { changes, losses }: Edit, done?: string): void {
  // The link of a guessed funnel has no spec.
  const before = { ...route.value, funnel };
  change(changes);
  const message = [done ?? [], ...losses].flat().join(" ");
  if (message) offerUndo(message, () => goTo(before));
}
