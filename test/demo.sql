\pset footer off
\pset null '(null)'
\set ECHO all
-- 1. A CSV feed has landed in a table where everything is text.
CREATE TABLE orders (id text, cust text, ordered text, total text);
INSERT INTO orders VALUES ('1', 'Acme', '2026-01-05', '120.50'), ('2', 'Globex', '2026-01-06', '80'),
                          ('3', 'Acme', '', '19.99'), ('4', 'Globex', '2026-01-09', '');
--
-- 2. Write down the schema you want.
SELECT '{"fields": [
  {"name": "id",       "type": "bigint", "nullable": false},
  {"name": "customer", "type": "text", "renamedFrom": "cust"},
  {"name": "ordered",  "type": "date"},
  {"name": "total",    "type": "numeric(10,2)"},
  {"name": "currency", "type": "text", "default": "''EUR''"}]}' AS wanted \gset
--
-- 3. Change the rows: a typed view, with the table left as it is.
SELECT reconcile.create_view('typed_orders', 'orders', :'wanted');
SELECT customer, max(ordered), sum(total), currency FROM typed_orders GROUP BY 1, 4 ORDER BY 1;
-- 4. Or change the table. First see what that takes, then do it.
SELECT step, string_to_table(reason, '; ') AS does, rewrite FROM reconcile.plan('orders', :'wanted', 'STRICT');
SELECT count(*) AS steps_applied FROM reconcile.migrate('orders', :'wanted', 'STRICT');
SELECT *, pg_typeof(total) FROM orders ORDER BY id;
-- 5. Nothing is left to do, and the view has outlived the change of its table.
SELECT count(*) AS steps_left FROM reconcile.plan('orders', :'wanted', 'STRICT');
SELECT customer, max(ordered), sum(total), currency FROM typed_orders GROUP BY 1, 4 ORDER BY 1;
-- 6. Or write nothing down: load infers the types, and keeps the rows that do not fit.
CREATE TABLE landing ("Invoice No" text, "Amount" text, "Due On" text);
INSERT INTO landing VALUES ('1', '1.234,50 €', '25.01.2026'), ('2', '(80,00 €)', 'n/a');
SELECT * FROM reconcile.load('invoices', 'landing');
TRUNCATE landing;
INSERT INTO landing VALUES ('3000000000', '19,99 €', '14.02.2026'), ('4', 'on request', '15.02.2026');
SELECT * FROM reconcile.load('invoices', 'landing');
SELECT *, pg_typeof(invoice_no) FROM invoices ORDER BY 1;
SELECT path, value, message FROM invoices_rejects;
