import { useDataset } from "../state/dataset.js";

/** Marks numbers that lack some shards. */
export function PartialNote({ results }: { results: { report: { missingShards?: number[] } }[] }) {
  const total = useDataset().info.shards * results.length;
  const missing = results.flatMap(({ report }) => report.missingShards ?? []).length;
  if (missing === 0) return null;
  return (
    <p class="partial" role="status">
      <progress max={total} value={total - missing} aria-label="Shards counted" />
      Partial: {total - missing} of {total} shards counted
    </p>
  );
}
