export function Legend({ reached = "Reached" }: { reached?: string }) {
  return (
    <ul class="legend" aria-label="Legend">
      <li>
        <i class="fill reached" /> {reached}
      </li>
      <li>
        <i class="fill pending" /> Pending: still has time
      </li>
      <li>
        <i class="fill dropped" /> Dropped
      </li>
    </ul>
  );
}
