import type { Outcome } from "../model/sides.js";
import { useSession } from "../state/session.js";

/** Marks numbers that lack some shards. */
export function PartialNote({ outcomes }: { outcomes: Outcome[] }) {
  const total = useSession().info.shards * outcomes.length;
  const missing = outcomes.flatMap(({ report }) => report.missingShards ?? []).length;
  if (missing === 0) return null;
  return (
    <p class="partial" role="status">
      <progress max={total} value={total - missing} aria-label="Shards counted" />
      Partial: {total - missing} of {total} shards counted
    </p>
  );
}
