# A migration answers for every row: also for one that its snapshot or a row policy hides, or that
# was committed while it waited.
# A brace would end a block here, so documents are written with angle brackets.

setup
{
	CREATE FUNCTION braces(text) RETURNS jsonb RETURN translate($1, '<>', E'\173\175')::jsonb;
	CREATE ROLE regress_migrate_owner;
	GRANT CREATE ON SCHEMA public TO regress_migrate_owner;
	CREATE TABLE up (id int PRIMARY KEY);
	CREATE TABLE t (id int, price numeric, code varchar(9), note text);
	INSERT INTO up VALUES (1);
	INSERT INTO t VALUES (1, 1, 'one', 'x');
	CREATE POLICY p ON t USING (code IS NOT NULL AND note IS NOT NULL);
	ALTER TABLE up OWNER TO regress_migrate_owner;
	ALTER TABLE t OWNER TO regress_migrate_owner;

	-- Asks for the table as it is, but for one value of its document.
	CREATE FUNCTION attempt(path text, value text) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM reconcile.migrate('t',
			jsonb_set(reconcile.schema_of('t'), string_to_array(path, '.'), braces(value)), 'STRICT');
		RETURN 'migrated';
	EXCEPTION WHEN data_exception THEN
		RETURN 'a value would change';
	WHEN integrity_constraint_violation THEN
		RETURN SQLSTATE;
	END $$;
}

teardown
{
	DROP TABLE t, up;
	DROP FUNCTION attempt, braces;
	DROP OWNED BY regress_migrate_owner;
	DROP ROLE regress_migrate_owner;
}

session migration
setup { SET ROLE regress_migrate_owner; SET reconcile.lock_timeout = '5min'; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM up; }
step force { BEGIN; ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; }
step visible { SELECT count(*) FROM t; }
step round { SELECT attempt('fields.1.type', '"integer"'); }
step cut { SELECT attempt('fields.2.type', '"varchar(3)"'); }
step not_null { SELECT attempt('fields.3.nullable', 'false'); }
step refer { SELECT attempt('constraints', '[<"definition": "FOREIGN KEY (id) REFERENCES up">]'); }
step identity
{
	SELECT attempt('fields.0', '<"name": "id", "type": "bigint", "identity": "always">');
	INSERT INTO t (code, note) VALUES ('next', 'x');
}
step commit { COMMIT; }

session writer
step begin { BEGIN; }
step insert { INSERT INTO t VALUES (7, 7.5, 'seven', NULL); }
step end { COMMIT; }
step rows { SELECT * FROM t ORDER BY id; }

permutation snapshot insert visible round cut not_null refer identity commit rows
permutation insert force visible round cut not_null refer identity commit rows
permutation begin insert round end rows
permutation begin insert identity end rows
