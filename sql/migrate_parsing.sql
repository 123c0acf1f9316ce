-- Parsing text is no loss, unless the type has no room for part of it.
SET datestyle = 'ISO, YMD';
SET timezone = 'Europe/Berlin';
CREATE TYPE priced AS (price numeric(5,2), day date, data jsonb);
CREATE TYPE priced_again AS (price numeric(6,2), day date, data jsonb);

-- The migrated value, or the SQLSTATE of the refusal.
CREATE FUNCTION migrated(source text, value text, target jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
BEGIN
	EXECUTE format('CREATE TABLE t AS SELECT %L::%s AS c', value, source);
	PERFORM reconcile.migrate('t', jsonb_build_array(jsonb_build_object('name', 'c', 'type', target)), 'STRICT');
	EXECUTE 'SELECT c::text FROM t' INTO result;
	DROP TABLE t;
	RETURN result;
EXCEPTION WHEN data_exception THEN
	RETURN SQLSTATE;
END $$;

SELECT count(*) AS cases, array_agg((value, target, found)) FILTER (WHERE found IS DISTINCT FROM expected) AS wrong
FROM (VALUES
	('text', '(1.23,2026-01-01,)', 'priced', '(1.23,2026-01-01,)'),
	('text', '(1.239,2026-01-01,)', 'priced', '22005'),
	('text', ' (1.23,"2026-01-01 10:30",) ', 'priced', '22005'),
	('text', '{2026-01-01,NULL}', 'date[]', '{2026-01-01,NULL}'),
	('text', '{"2026-01-01 10:30"}', 'date[]', '22005'),
	('text', '[2026-01-01,2026-01-05]', 'daterange', '[2026-01-01,2026-01-06)'),
	('text', '(,2026-01-05)', 'daterange', '(,2026-01-05)'),
	('text', 'empty', 'daterange', 'empty'),
	('text', '["2026-01-01 10:30",2026-01-05)', 'daterange', '22005'),
	('text', '2026-01-01T10:00:00Z', 'timestamp', '2026-01-01 10:00:00'),
	('text', '2026-03-29 02:30 AM', 'timestamp', '2026-03-29 02:30:00'),
	('text', '2026-01-01 10:00 PST', 'timestamp', '22005'),
	('text', '2026-01-01 10:00 America/New_York', 'timestamp', '22005'),
	('text', 'January 5, 2026', 'date', '2026-01-05'),
	('text', '5874897-12-31', 'date', '5874897-12-31'),
	('text', '20260101T103000', 'date', '22005'),
	('text', '10:30 PM', 'time', '22:30:00'),
	('text', '10:30 PST', 'time', '22005'),
	('text', '2026-01-01 10:30', 'time', '22005'),
	('json', '[{"k": 1}]', 'jsonb[]', '{"{\"k\": 1}"}'),
	('json', '[{"k": 1, "k": 2}]', 'jsonb[]', '22005'),
	('priced', '(1.23,,null)', 'priced_again', '(1.23,,null)')
) AS cases (source, value, target, expected), migrated(source, value, to_jsonb(target)) AS found;

-- JSON inside a composite is carried over as it is, whatever fields the request gives it.
SELECT migrated('priced', '(1,,"{""b"": 1}")', '{"kind": "struct", "name": "priced_again", "fields": [
	{"name": "price", "type": "numeric(6,2)"}, {"name": "day", "type": "date"},
	{"name": "data", "type": "struct<a:int>"}]}') = '(1.00,,"{""b"": 1}")' AS kept;

-- A field moves out of a composite into a column, but is not taken from a child's own column.
CREATE TYPE point2 AS (x int, y int);
CREATE TABLE parent AS SELECT ROW(1, 2)::point2 AS c;
CREATE TABLE child (own point2) INHERITS (parent);
\set moved '[{"name": "y", "type": "int", "using": "(c).y"}, {"name": "c", "type": {"kind": "struct", "name": "point2", "fields": [{"name": "x", "type": "int"}]}}]'
\set VERBOSITY sqlstate
SELECT FROM reconcile.migrate('parent', :'moved', 'STRICT', allow_drop => true);
DROP TABLE child;
SELECT count(*) > 0 AS migrated FROM reconcile.migrate('parent', :'moved', 'STRICT', allow_drop => true);
TABLE parent;

-- A star is no expression, and the whole row is not mistaken for a column of the table's name.
CREATE TABLE status (id int, status text, day date DEFAULT '2026-01-01');
SELECT FROM reconcile.plan('status', '[{"name": "j", "type": "text", "using": "*"}]');
SELECT FROM reconcile.plan('status', '[{"name": "j", "type": "text", "generated": "*"}]');
SELECT FROM reconcile.plan('status', '[{"name": "j", "type": "jsonb", "using": "to_jsonb(status.*)"}]');

-- A default that stays must fit the new type.
SELECT FROM reconcile.plan('status', '[{"name": "day", "type": "int", "using": "extract(doy FROM day)"}]');

DROP TABLE parent, status;
DROP FUNCTION migrated;
DROP TYPE priced, priced_again, point2;
