WITH funnels AS (
  SELECT device, FunnelMaxStep(ts, '1h', 4,
    event_name = 'view_product',
    event_name = 'add_to_cart',
    event_name = 'begin_checkout',
    event_name = 'purchase') AS depth
  FROM events
  GROUP BY device, user_id
)
SELECT device,
  SUM(CASE WHEN depth >= 1 THEN 1 ELSE 0 END) AS viewed,
  SUM(CASE WHEN depth >= 2 THEN 1 ELSE 0 END) AS added_to_cart,
  SUM(CASE WHEN depth >= 3 THEN 1 ELSE 0 END) AS checked_out,
  SUM(CASE WHEN depth >= 4 THEN 1 ELSE 0 END) AS purchased
FROM funnels
GROUP BY device
ORDER BY viewed DESC
