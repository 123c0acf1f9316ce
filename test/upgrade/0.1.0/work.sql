-- These statements go on working with what is stored.
\pset null (null)

-- The script must still refuse a value that it would round.
INSERT INTO legacy (id, amount) VALUES (3, '0.125');
\set ON_ERROR_STOP off
\i script.sql
\set ON_ERROR_STOP on
DELETE FROM legacy WHERE id = 3 RETURNING amount;

\i script.sql
\set ECHO queries
SELECT * FROM legacy ORDER BY id;
SELECT * FROM legacy_amounts ORDER BY id;
SELECT count(*) AS steps FROM reconcile.plan('legacy', legacy_document(), 'STRICT');

SELECT * FROM my_build() ORDER BY relation;
SELECT * FROM customers;
SELECT * FROM daily ORDER BY day;
SELECT tableowner FROM pg_tables WHERE tablename = 'Notes';
SELECT relation, status, passed FROM reconcile.verify() ORDER BY relation;
CALL reconcile.monitor();
SELECT relation, status, previous, version FROM reconcile.history ORDER BY relation, changed_at;

-- Registering what is stored already makes no new version.
SELECT reconcile.register('customers', reconcile.requested_schema('customers'));
ALTER TABLE customers ADD fax text;
SELECT reconcile.register('customers');

SELECT my_release('archive', '[{"name": "day", "type": "date"}, {"name": "total", "type": "integer"}]');
SELECT my_load('archive');
SELECT * FROM archive_view ORDER BY total;
SELECT reconcile.unregister('archive');

-- A stored late-binding view follows its source, and a stored plain view is rebuilt with it.
SELECT count(*) > 0 AS migrated FROM reconcile.migrate('feed', '[{"name": "id", "type": "bigint"}]');
SELECT * FROM late_null ORDER BY id;
SELECT * FROM plain_null ORDER BY id;
REFRESH MATERIALIZED VIEW kept;
SELECT * FROM kept ORDER BY id;
