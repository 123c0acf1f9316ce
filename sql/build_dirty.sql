-- Every cell of the dirtiness rules.
\pset format unaligned
CREATE SCHEMA dirty;
SET search_path = dirty;
CREATE TABLE feed AS SELECT 1 AS day;
CREATE TABLE clean AS TABLE feed;
CREATE TABLE tainting AS TABLE feed;
CREATE TABLE target (day integer);

SET reconcile.analyze_table = off;

-- Each cell has a target of its own, so that one build decides them all.
CREATE TABLE cells AS
SELECT 'dirty.t' || row_number() OVER () AS relation, *, tainted OR CASE policy
		WHEN 'ALWAYS' THEN true
		WHEN 'IF_EMPTY' THEN empty
		WHEN 'IF_TAINTED' THEN false
		WHEN 'SMART' THEN empty OR mode = 'APPEND' OR NOT partitioned
		WHEN 'COMPAT' THEN empty OR mode = 'APPEND' END AS expected
FROM unnest('{ALWAYS, IF_EMPTY, IF_TAINTED, SMART, COMPAT}'::text[]) policy,
	unnest('{OVERWRITE, APPEND, IGNORE_IF_EXISTS}'::text[]) mode,
	unnest('{f, t}'::boolean[]) partitioned, unnest('{f, t}'::boolean[]) empty,
	unnest('{f, t}'::boolean[]) tainted;

DO $$
DECLARE
	cell cells;
BEGIN
	SET LOCAL reconcile.build_policy = IF_TAINTED;
	PERFORM reconcile.register('clean', source => 'feed');
	SET LOCAL reconcile.build_policy = ALWAYS;
	PERFORM reconcile.register('tainting', source => 'feed');
	FOR cell IN TABLE cells LOOP
		EXECUTE format('CREATE TABLE %s (day integer)', cell.relation);
		PERFORM set_config('reconcile.build_policy', cell.policy, true);
		PERFORM reconcile.register(cell.relation, NULL,
			CASE WHEN cell.tainted THEN 'tainting' ELSE 'clean' END, cell.mode,
			CASE WHEN cell.partitioned THEN '{"day": 1}'::jsonb END);
	END LOOP;
END
$$;

-- The target of a partitioned contract always has a row outside the partition.
CREATE PROCEDURE fill(opposite boolean) LANGUAGE plpgsql AS $$
DECLARE
	cell cells;
BEGIN
	FOR cell IN TABLE cells LOOP
		EXECUTE format('DELETE FROM %1$s; INSERT INTO %1$s SELECT 1 WHERE %2$L UNION ALL SELECT 2 WHERE %3$L',
			cell.relation, cell.empty = opposite, cell.partitioned);
	END LOOP;
END
$$;
CREATE VIEW outcome AS
SELECT count(*) AS cells, count(*) FILTER (WHERE (action = 'written') = expected) AS agree
FROM cells JOIN reconcile.build() USING (relation);

-- The contracts have frozen their policies.
SET reconcile.build_policy = IF_TAINTED;
CALL fill(opposite => false);
BEGIN;
TABLE outcome;
ROLLBACK;

BEGIN;
SET LOCAL reconcile.force_dirty = on;
SELECT count(*) AS cells, count(*) FILTER (WHERE action = 'written') AS dirty
FROM reconcile.build(ARRAY(SELECT relation FROM cells WHERE NOT expected));
ROLLBACK;

-- With the state store, "empty" means never built: the rows say the opposite here.
SET reconcile.force_dirty = on;
SELECT count(*) FROM reconcile.build(ARRAY(SELECT relation FROM cells WHERE NOT empty));
RESET reconcile.force_dirty;
CALL fill(opposite => true);
SET reconcile.use_state_store = on;
TABLE outcome;
RESET reconcile.build_policy;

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
