SET client_min_messages = warning;
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE target (p positive, j jsonb, t time, n int);

-- Rows that a domain refuses are skipped like any others.
SELECT * FROM reconcile.write_query('target', $$SELECT unnest('{1,x,-1,NULL}'::text[]) AS p$$, 'APPEND',
	on_error => 'skip');

-- evolve widens numbers, but takes no domain's checks and no type's operators away.
SELECT * FROM reconcile.write_query('target',
	$$SELECT 2::bigint AS p, '{}'::json AS j, interval '1 hour' AS t, 3::bigint AS n$$, 'APPEND', evolve => true);
SELECT DISTINCT pg_typeof(p) AS p, pg_typeof(j) AS j, pg_typeof(t) AS t, pg_typeof(n) AS n FROM target;

DROP TABLE target;
DROP DOMAIN positive;
