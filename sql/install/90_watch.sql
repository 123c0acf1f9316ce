
-- Blueprints as contracts, the watcher, and builds that commit.

CREATE FUNCTION register_all(name text, blueprint jsonb = NULL, schemas text[] = NULL)
	RETURNS integer
	AS 'MODULE_PATHNAME', 'reconcile_register_all' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION register_all(text, jsonb, text[]) IS
	'store a blueprint as one contract, and return its version';

CREATE PROCEDURE run_builds(relations text[] = NULL, partition jsonb = NULL,
		allow_drop boolean = false)
	AS 'MODULE_PATHNAME', 'reconcile_run_builds' LANGUAGE C;
COMMENT ON PROCEDURE run_builds(text[], jsonb, boolean) IS
	'build with a commit for each target, and with workers';

CREATE PROCEDURE watch(enable boolean = true)
	AS 'MODULE_PATHNAME', 'reconcile_watch' LANGUAGE C;
COMMENT ON PROCEDURE watch(boolean) IS 'turn on or off the event triggers that record and refuse DDL';

CREATE FUNCTION note_ddl()
	RETURNS event_trigger
	AS 'MODULE_PATHNAME', 'reconcile_note_ddl' LANGUAGE C;
COMMENT ON FUNCTION note_ddl() IS 'internal: the event trigger of the watcher';

-- These two tables belong to the registry, and are dumped through contract_dump.
CREATE TABLE contract_ddl (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	changed_at timestamptz NOT NULL,
	changed_by name NOT NULL,
	login name NOT NULL,
	command text NOT NULL,
	statement text,
	direct boolean NOT NULL, -- the statement is the command, and no block or call around it
	PRIMARY KEY (schema_name, table_name, changed_at)
);
COMMENT ON TABLE contract_ddl IS 'internal: the DDL that the watcher has seen for each contract';

CREATE TABLE contract_runs (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	partition jsonb,
	action text NOT NULL,
	reason text NOT NULL,
	written bigint,
	started_at timestamptz NOT NULL,
	finished_at timestamptz NOT NULL,
	PRIMARY KEY (schema_name, table_name, started_at)
);
COMMENT ON TABLE contract_runs IS 'internal: every build of each contract';

CREATE VIEW changes WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		changed_at, changed_by, login, command,
		CASE WHEN direct OR acts_for(CURRENT_USER, login) THEN statement END AS statement
	FROM contract_ddl
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW changes IS 'who has run which DDL on what is registered';

CREATE VIEW builds WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		partition, action, reason, written, started_at, finished_at
	FROM contract_runs
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW builds IS 'what build and run_builds have done';
