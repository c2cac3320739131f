export const CSV = `user_id,ts,event_name
ada,2026-01-01T10:00:00Z,view
ada,2026-01-01T10:05:00Z,buy
bob,2026-01-01T11:00:00Z,buy
bob,2026-01-01T11:05:00Z,view
cyd,2026-01-02T09:00:00Z,view
`;

export const SQL =
  "SELECT FUNNEL_COUNT(STEPS(event_name = 'view', event_name = 'buy'), CORRELATE_BY(user_id)) FROM events";

/** Bob bought before he viewed, which counts only where order is ignored. */
export const ANSWER = { rows: [[[3, 2]]], counts: [3, 1] };
