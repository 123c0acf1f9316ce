# A migration that times out or is cancelled leaves the table and its dependents as they were, and
# keeps no lock, even if its transaction goes on.
# A brace would end a block here, so documents are written with angle brackets.

setup
{
	CREATE FUNCTION braces(text) RETURNS jsonb RETURN translate($1, '<>', E'\173\175')::jsonb;
	CREATE TABLE t (id int PRIMARY KEY, a int);
	INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
	CREATE VIEW v AS TABLE t;
	CREATE POLICY p ON t USING (a > 0);

	CREATE FUNCTION pause(a int) RETURNS int LANGUAGE sql AS
		'SELECT pg_advisory_xact_lock(a); SELECT a';
	CREATE FUNCTION attempt() RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM reconcile.migrate('t',
			braces('[<"name": "a", "type": "bigint", "using": "pause(a) + 1">]'));
		RETURN 'migrated';
	EXCEPTION WHEN lock_not_available OR query_canceled THEN
		RETURN SQLSTATE;
	END $$;

	CREATE VIEW objects AS
		SELECT oid, relfilenode FROM pg_class WHERE relname IN ('t', 't_pkey', 'v')
		UNION ALL SELECT oid, 0 FROM pg_policy WHERE polname = 'p';
	CREATE TABLE old_objects AS TABLE objects;
}

teardown
{
	DROP VIEW v, objects;
	DROP TABLE t, old_objects;
	DROP FUNCTION pause, attempt, braces;
}

session migration
setup { SET application_name = migration; SET reconcile.lock_timeout = '5min'; BEGIN; }
step impatient { SET reconcile.lock_timeout = '20ms'; }
step migrate { SELECT attempt(); }
step after
{
	SELECT (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()
			AND relation IN ('t'::regclass, 'v'::regclass)) AS locks,
		(SELECT count(*) FROM objects NATURAL JOIN old_objects) AS same_objects,
		current_setting('lock_timeout') AS lock_timeout;
}
step rows { TABLE v; }
teardown { COMMIT; }

session other
setup { BEGIN; }
step read { SELECT count(*) FROM t; }
step hold_second_row { SELECT FROM pg_advisory_xact_lock(20); }
step cancel { SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'migration'; }
step cancelled { }
step release { ROLLBACK; BEGIN; }
teardown { COMMIT; }

# Behind a long reader.
permutation read impatient migrate(*) after rows
permutation read migrate cancel(migrate) cancelled after rows
permutation read migrate release rows

# In the middle of the rewrite, with the view and the policy dropped.
permutation hold_second_row migrate cancel(migrate) cancelled after rows
permutation hold_second_row impatient migrate(*) after rows
