-- Ten weeks of order lines as a flat star schema: arithmetic on metrics, joins, windows and subqueries.
-- schema: declared
-- segments: month

-- generate
SELECT arrival(i, 70) AS "timestamp",
  i // 4 AS order_id, 1 + i % 4 AS line, customer AS customer_id, part AS part_id, 1 + among(part, 1, 20000) AS supplier_id,
  word(nation, 10) AS nation, word(nation % 5, 20) AS area,
  pick(customer, 2, ['machinery', 'household', 'building', 'automobile', 'furniture']) AS segment,
  'Brand#' || (11 + among(part, 3, 45)) AS brand, word(among(part, 4, 150), 30) AS part_type,
  ['AIR', 'MAIL', 'SHIP', 'TRUCK', 'RAIL', 'FOB', 'COURIER'][1 + among(i, 5, 7)] AS ship_mode,
  ['A', 'N', 'N', 'R'][1 + among(i, 6, 4)] AS return_flag, ['F', 'O'][1 + among(i, 7, 2)] AS status,
  quantity, round(quantity * (900 + among(part, 8, 110000) / 100), 2) AS price,
  among(i, 9, 11) / 100 AS discount, among(i, 10, 9) / 100 AS tax, round(quantity * (500 + among(part, 11, 50000) / 100), 2) AS cost,
  1 + among(i, 12, 120) AS days_to_ship, 30 + among(i, 13, 60) AS days_promised
FROM (SELECT *, among(customer, 14, 25) AS nation FROM (
  SELECT i, 1 + among(i // 4, 15, getvariable('rows') // 30) AS customer, 1 + among(i, 16, 400000) AS part, 1 + among(i, 17, 50) AS quantity FROM numbers));

-- parameter area
SELECT DISTINCT area FROM t ORDER BY 1;
-- parameter brand
SELECT DISTINCT brand FROM t ORDER BY 1;
-- parameter order
SELECT order_id FROM t ORDER BY hash(order_id) LIMIT 30;

-- query pricing_summary
SELECT return_flag, status, SUM(quantity), SUM(price), SUM(price * (1 - discount)), SUM(price * (1 - discount) * (1 + tax)), AVG(discount), COUNT(*) FROM t WHERE {all} GROUP BY 1, 2 ORDER BY 1, 2;
-- query discount_revenue
SELECT SUM(price * discount) FROM t WHERE {all} AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24;
-- query profit_by_week
SELECT DATE_TRUNC('week', __time), nation, SUM(price - cost) FROM t WHERE {all} AND area = '{area}' GROUP BY 1, 2 ORDER BY 1, 2;
-- query late_shipments
SELECT ship_mode, SUM(CASE WHEN days_to_ship > days_promised THEN 1 ELSE 0 END), COUNT(*) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query weekday_and_hour
SELECT EXTRACT(ISODOW FROM __time), EXTRACT(HOUR FROM __time), SUM(quantity) FROM t WHERE {all} GROUP BY 1, 2 ORDER BY 1, 2;
-- query size_bands
SELECT CASE WHEN price < 10000 THEN 'small' WHEN price < 50000 THEN 'medium' ELSE 'large' END, segment, COUNT(*) FROM t WHERE {all} GROUP BY 1, 2 ORDER BY 1, 2;
-- query best_customers
SELECT customer_id, SUM(price * (1 - discount)) AS r FROM t WHERE {all} AND return_flag = 'R' GROUP BY 1 ORDER BY r DESC LIMIT 20;
-- query large_orders
SELECT order_id, SUM(quantity) AS q FROM t WHERE {all} GROUP BY 1 HAVING SUM(quantity) > 185 ORDER BY q DESC, 1 LIMIT 100;
-- query suppliers_by_brand
SELECT brand, COUNT(DISTINCT supplier_id), COUNT(DISTINCT customer_id), SUM(price) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query small_quantities
SELECT SUM(a.price) FROM t a JOIN (SELECT part_id, AVG(quantity) AS usual FROM t WHERE brand = '{brand}' GROUP BY 1) b ON a.part_id = b.part_id WHERE a.quantity < 0.2 * b.usual;
-- query returning_customers
SELECT segment, COUNT(*) FROM t WHERE {all} AND customer_id IN (SELECT customer_id FROM t WHERE {day} AND return_flag = 'R') GROUP BY 1 ORDER BY 1;
-- query subtotals
SELECT area, segment, SUM(price) AS p FROM t WHERE {all} GROUP BY ROLLUP (area, segment) ORDER BY p;
-- query best_parts_by_brand
SELECT brand, part_id, place FROM (SELECT brand, part_id, ROW_NUMBER() OVER (PARTITION BY brand ORDER BY SUM(quantity) DESC, part_id) AS place FROM t WHERE {all} GROUP BY 1, 2) s WHERE place <= 3 ORDER BY 1, 3;
-- query running_total
SELECT MAX(running) FROM (SELECT SUM(quantity) OVER (PARTITION BY customer_id ORDER BY order_id, line) AS running FROM t WHERE {all} AND area = '{area}') s;
-- query latest_lines
SELECT segment, SUM(price) FROM (SELECT segment, price, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY order_id DESC, line) AS place FROM t WHERE {all}) s WHERE place = 1 GROUP BY 1 ORDER BY 1;
-- query dearer_than_brand
SELECT ship_mode, COUNT(*) FROM (SELECT ship_mode, quantity, AVG(quantity) OVER (PARTITION BY brand) AS usual FROM t WHERE {all}) s WHERE quantity > 1.5 * usual GROUP BY 1 ORDER BY 1;
-- query price_ranges
SELECT b.low, COUNT(*) FROM t JOIN (SELECT MIN(price) AS low, MAX(price) AS high FROM t WHERE {day} GROUP BY FLOOR(price / 1000)) b ON price >= b.low AND price <= b.high WHERE {day} GROUP BY 1 ORDER BY 1;
-- query one_order
SELECT line, part_id, price FROM t WHERE order_id = {order} ORDER BY 1;
