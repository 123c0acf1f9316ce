-- These statements change nothing. They name their columns, and leave out wording that may improve.
\set ECHO queries
\pset null (null)

SELECT * FROM late_clean ORDER BY id;
SELECT * FROM plain_clean ORDER BY id;
SELECT * FROM late_null ORDER BY id;
SELECT * FROM plain_null ORDER BY id;
SELECT * FROM late_skip ORDER BY id;
SELECT * FROM plain_skip ORDER BY id;
SELECT * FROM late_lenient;
SELECT * FROM late_stacked ORDER BY total;
SELECT * FROM kept ORDER BY id;

\set ON_ERROR_STOP off
SELECT total FROM late_error WHERE id = 3;
\echo :SQLSTATE
SELECT total FROM plain_error WHERE id = 3;
\echo :SQLSTATE
SELECT quantity FROM late_error WHERE id = 4;
\echo :SQLSTATE
SELECT quantity FROM plain_error WHERE id = 4;
\echo :SQLSTATE
\set ON_ERROR_STOP on

SELECT * FROM my_contracts ORDER BY relation;
SELECT * FROM my_status ORDER BY relation;
SELECT * FROM my_history ORDER BY relation, changed_at;
SELECT version, reconcile.requested_schema('customers', version) FROM generate_series(1, 3) AS version;
SELECT * FROM my_verify ORDER BY relation;
SET ROLE clerk;
SELECT relation, version, owner FROM reconcile.contracts;
RESET ROLE;

SELECT * FROM my_conform ORDER BY id;
SELECT * FROM my_read ORDER BY day;
SELECT * FROM my_conform_as ORDER BY day;
SELECT * FROM my_json ORDER BY document -> 'id';
SELECT source_row -> 'id' AS id, path, value, sqlstate FROM my_rejects ORDER BY 1, 2;
SELECT object, path, change, required FROM my_diff ORDER BY 1, 2, 3;
SELECT step, sql, lock, rewrite, scan, destructive, transactional FROM my_plan;
SELECT path, rows FROM my_preflight ORDER BY path;
SELECT path, type, nullable FROM my_fields;
SELECT * FROM my_inferred ORDER BY name;
SELECT * FROM my_merged ORDER BY name;
SELECT * FROM my_totals('sales') ORDER BY 1;
SELECT my_matches('customers') AS customers, my_matches('daily') AS daily, my_cast_kind();
SELECT * FROM my_round_trip('sales');
