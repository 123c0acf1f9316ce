-- Every cell of the dirtiness rules.
\pset format unaligned
CREATE SCHEMA dirty;
SET search_path = dirty;
CREATE TABLE feed AS SELECT 1 AS day;
CREATE TABLE upstream AS TABLE feed;
CREATE TABLE target (day integer);

-- The target of a partitioned contract always has a row outside the partition.
CREATE FUNCTION is_dirty(policy text, mode text, partitioned boolean, empty boolean,
	tainted boolean, forget boolean = true) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	result boolean;
BEGIN
	DELETE FROM target;
	INSERT INTO target SELECT 1 WHERE NOT empty UNION ALL SELECT 2 WHERE partitioned;
	PERFORM set_config('reconcile.build_policy', CASE WHEN tainted THEN 'ALWAYS' ELSE 'IF_EMPTY' END, true);
	PERFORM reconcile.register('upstream', source => 'feed');
	PERFORM set_config('reconcile.build_policy', policy, true);
	PERFORM reconcile.register('target', NULL, 'upstream', mode,
		CASE WHEN partitioned THEN '{"day": 1}'::jsonb END);
	SET LOCAL reconcile.build_policy = IF_TAINTED;
	SELECT action = 'written' INTO STRICT result FROM reconcile.build() WHERE relation = 'dirty.target';
	IF forget THEN
		PERFORM reconcile.unregister('target');
	END IF;
	RETURN result;
END
$$;

CREATE VIEW cells AS
SELECT *, tainted OR CASE policy
		WHEN 'ALWAYS' THEN true
		WHEN 'IF_EMPTY' THEN empty
		WHEN 'IF_TAINTED' THEN false
		WHEN 'SMART' THEN empty OR mode = 'APPEND' OR NOT partitioned
		WHEN 'COMPAT' THEN empty OR mode = 'APPEND' END AS expected
FROM unnest('{ALWAYS, IF_EMPTY, IF_TAINTED, SMART, COMPAT}'::text[]) policy,
	unnest('{OVERWRITE, APPEND, IGNORE_IF_EXISTS}'::text[]) mode,
	unnest('{f, t}'::boolean[]) partitioned, unnest('{f, t}'::boolean[]) empty,
	unnest('{f, t}'::boolean[]) tainted;
SET reconcile.analyze_table = off;

SELECT count(*) AS cells,
	count(*) FILTER (WHERE is_dirty(policy, mode, partitioned, empty, tainted) = expected) AS agree
FROM cells;

SET reconcile.force_dirty = on;
SELECT count(*) AS cells, count(*) FILTER (WHERE is_dirty(policy, mode, partitioned, empty, tainted)) AS dirty
FROM cells WHERE NOT expected;
RESET reconcile.force_dirty;

-- With the state store, "empty" means never built: the rows say the opposite here.
SET reconcile.use_state_store = on;
SELECT count(*) AS cells, count(*) FILTER (WHERE CASE
	WHEN empty OR is_dirty('ALWAYS', mode, partitioned, true, false, forget => false)
	THEN is_dirty(policy, mode, partitioned, NOT empty, tainted) = expected END) AS agree
FROM cells;

-- Each partition has its own history, which ends with the table.
SELECT reconcile.register('target', NULL, 'feed', partition => '{"day": 1}');
SELECT * FROM reconcile.build('{target}');
UPDATE feed SET day = 2;
SELECT reconcile.register('target', NULL, 'feed', partition => '{"day": 2}');
SELECT * FROM reconcile.build('{target}');
UPDATE feed SET day = 1;
SELECT reconcile.register('target', NULL, 'feed', partition => '{"day": 1}');
SELECT * FROM reconcile.build('{target}');
DROP TABLE target;
SELECT * FROM reconcile.build('{target}');

SELECT count(reconcile.unregister(relation)) FROM reconcile.contracts;
SET client_min_messages = warning;
DROP SCHEMA dirty CASCADE;
