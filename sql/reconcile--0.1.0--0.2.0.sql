-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION reconcile UPDATE TO '0.2.0'" to load this file. \quit

-- A user's cast keeps a query out of parallel mode, also where only its problems are asked for.

ALTER FUNCTION convert_problem("any", anyelement, jsonb) SUPPORT convert_support;
COMMENT ON FUNCTION convert_support(internal) IS
	'planner support: tells the type modifier of a converted value, and whether a worker may convert it';

-- The last "using" or "from" that each column has been through, so that none runs twice. Only the
-- extension's code reads and writes this table, and it is dumped through contract_dump.

CREATE TABLE applied_expressions (
	relation regclass NOT NULL,
	attnum smallint NOT NULL,
	expression jsonb NOT NULL
);
COMMENT ON TABLE applied_expressions IS 'internal: the last expression applied to each column';

CREATE PROCEDURE mark_applied(relation regclass, column_name text, expression jsonb,
		once boolean = false)
	AS 'MODULE_PATHNAME', 'reconcile_mark_applied' LANGUAGE C;
COMMENT ON PROCEDURE mark_applied(regclass, text, jsonb, boolean) IS
	'remember that a column''s values have been through a "using" or "from"';

-- A publication of all tables includes this one, but its OIDs mean nothing on a subscriber.
CREATE FUNCTION skip_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
COMMENT ON FUNCTION skip_row() IS 'internal: ignores a row that logical replication brings';
CREATE TRIGGER stay_local BEFORE INSERT OR DELETE ON applied_expressions
	FOR EACH ROW EXECUTE FUNCTION skip_row();
ALTER TABLE applied_expressions ENABLE REPLICA TRIGGER stay_local, REPLICA IDENTITY FULL;

CREATE OR REPLACE FUNCTION restore_contracts() RETURNS trigger
	LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	CASE NEW.kind
	WHEN 'version' THEN
		INSERT INTO reconcile.contract_versions
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_versions, NEW.entry);
	WHEN 'state' THEN
		INSERT INTO reconcile.contract_states
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_states, NEW.entry);
	WHEN 'change' THEN
		INSERT INTO reconcile.contract_changes
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_changes, NEW.entry);
	WHEN 'build' THEN
		INSERT INTO reconcile.contract_builds
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_builds, NEW.entry);
	WHEN 'ddl' THEN
		INSERT INTO reconcile.contract_ddl
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_ddl, NEW.entry);
	WHEN 'run' THEN
		INSERT INTO reconcile.contract_runs
			SELECT * FROM jsonb_populate_record(NULL::reconcile.contract_runs, NEW.entry);
	WHEN 'deployment' THEN
		INSERT INTO reconcile.deployment_log
			SELECT * FROM jsonb_populate_record(NULL::reconcile.deployment_log, NEW.entry);
		PERFORM setval('reconcile.deployment_log_id_seq', max(id)) FROM reconcile.deployment_log;
	WHEN 'applied' THEN
		-- A partial restore may have left out the table.
		IF to_regclass(NEW.entry ->> 'relation') IS NOT NULL THEN
			CALL reconcile.mark_applied(to_regclass(NEW.entry ->> 'relation'),
				NEW.entry ->> 'column', NEW.entry -> 'expression');
		END IF;
	END CASE;
	RETURN NULL;
END
$$;

COMMENT ON VIEW history IS 'the changes of status, and the further drifts, that monitor found';
COMMENT ON FUNCTION export_schema(jsonb, text) IS
	'a schema document as spark, delta, paimon, iceberg, flowman, avro or json_schema text';

COMMENT ON FUNCTION import_schema(text, text) IS
	'the schema document of a schema file in JSON, YAML or SQL';

CREATE FUNCTION import_schema(source text, format text, name text) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(text, text, text) IS
	'the schema document of one table in a Flowman, dbt or SQL file that has several';

-- Blueprints: the schema of a whole application.

CREATE FUNCTION blueprint_of(schemas text[] = NULL, relative boolean = false)
	RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_blueprint_of' LANGUAGE C STABLE;
COMMENT ON FUNCTION blueprint_of(text[], boolean) IS 'the blueprint of some schemas, as they are';

CREATE FUNCTION diff_all(blueprint jsonb, policy text = NULL)
	RETURNS TABLE (target text, object text, path text, change text, actual jsonb, requested jsonb,
		required boolean)
	AS 'MODULE_PATHNAME', 'reconcile_diff_all' LANGUAGE C STABLE ROWS 10;
COMMENT ON FUNCTION diff_all(jsonb, text) IS 'how the database differs from a blueprint';

CREATE FUNCTION plan_all(blueprint jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, online boolean = false)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean, target text, locks jsonb,
		transaction integer)
	AS 'MODULE_PATHNAME', 'reconcile_plan_all' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION plan_all(jsonb, text, text, boolean, boolean) IS
	'the steps of a release, with their locks and costs';

CREATE FUNCTION plan_all_sql(blueprint jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false, online boolean = false)
	RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_plan_all_sql' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION plan_all_sql(jsonb, text, text, boolean, boolean, boolean) IS
	'a release as a script for psql';

CREATE FUNCTION preflight_all(blueprint jsonb, policy text = NULL, allow_lossy boolean = false)
	RETURNS TABLE (target text, path text, problem text, rows bigint, example text)
	AS 'MODULE_PATHNAME', 'reconcile_preflight_all' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION preflight_all(jsonb, text, boolean) IS
	'the data that would stop a release, or be lost by it';

CREATE FUNCTION migrate_all(blueprint jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false, allow_rewrite boolean = true)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean, target text, locks jsonb,
		transaction integer)
	AS 'MODULE_PATHNAME', 'reconcile_migrate_all' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION migrate_all(jsonb, text, text, boolean, boolean, boolean) IS
	'apply a blueprint, all or nothing, and return the steps';

CREATE PROCEDURE deploy(blueprint jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false, online boolean = false,
		expect_script text = NULL)
	AS 'MODULE_PATHNAME', 'reconcile_deploy' LANGUAGE C;
COMMENT ON PROCEDURE deploy(jsonb, text, text, boolean, boolean, boolean, text) IS
	'apply a blueprint, and commit where a step needs that';

-- Only the extension's code reads and writes this table, and it is dumped through contract_dump.
CREATE TABLE deployment_log (
	id bigint GENERATED BY DEFAULT AS IDENTITY,
	owner name NOT NULL,
	started_at timestamptz NOT NULL,
	finished_at timestamptz,
	search_path text NOT NULL,
	steps integer NOT NULL DEFAULT 0,
	sql text NOT NULL DEFAULT '',
	blueprint jsonb NOT NULL,
	previous jsonb NOT NULL,
	PRIMARY KEY (id)
);
COMMENT ON TABLE deployment_log IS 'internal: every deployment that has changed something';

-- A subscriber has deployments of its own, whose ids would clash with its publisher's.
CREATE TRIGGER stay_local BEFORE INSERT OR UPDATE OR DELETE ON deployment_log
	FOR EACH ROW EXECUTE FUNCTION skip_row();
ALTER TABLE deployment_log ENABLE REPLICA TRIGGER stay_local;

CREATE VIEW deployments WITH (security_barrier) AS
	SELECT id, started_at, finished_at, owner AS deployed_by, steps, blueprint, previous,
		search_path, sql
	FROM deployment_log
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW deployments IS 'the blueprints that have been applied, and the way back from each';

-- Views.

CREATE FUNCTION create_union_view(name text, sources text[], requested jsonb = NULL,
		source_column text = NULL)
	RETURNS regclass
	AS 'MODULE_PATHNAME', 'reconcile_create_union_view' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION create_union_view(text, text[], jsonb, text) IS
	'create or replace a view of the conformed rows of several sources';

CREATE FUNCTION late_views(relation text)
	RETURNS TABLE (view regclass, source text)
	AS 'MODULE_PATHNAME', 'reconcile_late_views' LANGUAGE C STABLE ROWS 10;
COMMENT ON FUNCTION late_views(text) IS 'the late-binding views that read a relation';

CREATE FUNCTION parsed(value text, shape anyelement)
	RETURNS anyelement
	AS 'MODULE_PATHNAME', 'reconcile_parsed' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION parsed(text, anyelement) IS
	'text as a number, boolean or uuid, or NULL if it is none; for an index';

-- A view with its owner's rights names this relation, which nobody reads; see src/conform/anchor.c.
-- It is a sequence, because LOCK TABLE of such a view would go on to lock a table.
CREATE SEQUENCE anchor;
COMMENT ON SEQUENCE anchor IS 'internal: tells view_rows whose view calls it';

CREATE FUNCTION view_rows(request record)
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_view_rows' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION view_rows(record) IS
	'internal: conformed rows, read with the rights of the view that calls it';

-- Loading.

CREATE FUNCTION load(target text, source text, mode text = 'APPEND', requested jsonb = NULL,
		partition jsonb = NULL, latest_by text = NULL, max_rejected real = 0.1)
	RETURNS TABLE (written bigint, deleted bigint, rejected bigint, changes text[])
	AS 'MODULE_PATHNAME', 'reconcile_load' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION load(text, text, text, jsonb, jsonb, text, real) IS
	'write a feed to a typed table, and its bad rows to a table of rejects';

CREATE FUNCTION infer_schema_of(source regclass)
	RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_infer_schema_of' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION infer_schema_of(regclass) IS 'the document by which load would read a source';

CREATE FUNCTION rescued(paths jsonb, columns jsonb[])
	RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_rescued' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rescued(jsonb, jsonb[]) IS 'internal: what no field reads of a row';

CREATE FUNCTION admit(good boolean)
	RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_admit' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION admit(boolean) IS 'internal: counts a row of the write that is running';

CREATE FUNCTION set_aside(source_row record, problem text[])
	RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_set_aside' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION set_aside(record, text[]) IS 'internal: keeps a row that a load rejects';

-- Online migrations.

CREATE PROCEDURE migrate_online(relation text, requested jsonb, policy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false)
	AS 'MODULE_PATHNAME', 'reconcile_migrate_online' LANGUAGE C;
COMMENT ON PROCEDURE migrate_online(text, jsonb, text, boolean, boolean) IS
	'migrate a table without stopping its writers';

CREATE PROCEDURE abort_online(relation text)
	AS 'MODULE_PATHNAME', 'reconcile_abort_online' LANGUAGE C;
COMMENT ON PROCEDURE abort_online(text) IS 'remove what an unfinished online migration has left';

CREATE FUNCTION log_row()
	RETURNS trigger
	AS 'MODULE_PATHNAME', 'reconcile_log_row' LANGUAGE C;
COMMENT ON FUNCTION log_row() IS 'internal: the trigger of an online rewrite';

-- A job means nothing in another database, so this table is not dumped.
CREATE TABLE online_jobs (
	member oid PRIMARY KEY,
	relation oid NOT NULL,
	phase integer NOT NULL,
	fingerprint text NOT NULL,
	next_page bigint NOT NULL,
	rows_done bigint NOT NULL,
	rows_total bigint NOT NULL,
	numbered bigint NOT NULL,
	constants jsonb NOT NULL,
	undo jsonb NOT NULL,
	remaining jsonb NOT NULL,
	started_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
	problem text
);
COMMENT ON TABLE online_jobs IS 'internal: each table or partition whose online rewrite is not finished';

CREATE TRIGGER stay_local BEFORE INSERT OR UPDATE OR DELETE ON online_jobs
	FOR EACH ROW EXECUTE FUNCTION skip_row();
ALTER TABLE online_jobs ENABLE REPLICA TRIGGER stay_local;

-- The process is the one that holds the job's lock; see src/online/job.c.
CREATE VIEW online_migrations WITH (security_barrier) AS
	SELECT job.relation::regclass AS relation,
		('{copying, indexing, catching up, finishing}'::text[])[min(phase) + 1] AS phase,
		sum(rows_done)::bigint AS rows_done, sum(rows_total)::bigint AS rows_total,
		min(started_at) AS started_at,
		(SELECT min(pid) FROM pg_catalog.pg_locks, pg_catalog.pg_database
			WHERE locktype = 'advisory' AND objid = job.relation AND objsubid = 29285::smallint
				AND database = pg_database.oid AND datname = pg_catalog.current_database()) AS pid,
		min(problem) AS problem
	FROM online_jobs job JOIN pg_catalog.pg_class ON pg_class.oid = job.relation
	WHERE pg_catalog.pg_has_role(relowner, 'USAGE'::text)
	GROUP BY job.relation;
COMMENT ON VIEW online_migrations IS 'the online rewrites that are running, or have stopped half way';

-- A blueprint's contract has an empty schema_name, and a scope.

ALTER TABLE contract_states ADD scope jsonb;

CREATE OR REPLACE VIEW contracts WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		version, owner, requested,
		pg_catalog.quote_ident(source_schema::text) || '.'::text
			|| pg_catalog.quote_ident(source_name::text) AS source,
		CASE WHEN source_name IS NOT NULL THEN policies ->> 'outputMode'::text END AS mode,
		partition, policies, search_path, registered_at, registered_by
	FROM contract_states JOIN contract_versions USING (schema_name, table_name, owner, version)
	WHERE acts_for(CURRENT_USER, owner);

CREATE OR REPLACE VIEW status WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		status, since, checked_at, differences
	FROM contract_states
	WHERE status IS NOT NULL AND acts_for(CURRENT_USER, owner);

CREATE OR REPLACE VIEW history WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		status, previous, changed_at, version, differences
	FROM contract_changes
	WHERE acts_for(CURRENT_USER, owner);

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

-- Take back whatever ALTER DEFAULT PRIVILEGES has granted on the new relations. Those of 0.1.0 keep
-- the grants that their users have made.
DO $$
DECLARE
	statement text;
BEGIN
	FOR statement IN
		SELECT DISTINCT pg_catalog.format('REVOKE ALL ON reconcile.%I FROM %s', relname,
			CASE grantee WHEN 0::oid THEN 'PUBLIC' ELSE grantee::regrole::text END)
		FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
		WHERE relnamespace = 'reconcile'::regnamespace::oid AND grantee <> relowner
			AND relname = ANY ('{applied_expressions, deployment_log,
				deployment_log_id_seq, deployments, anchor, online_jobs, online_migrations,
				contract_ddl, contract_runs, changes, builds}'::name[])
	LOOP
		EXECUTE statement;
	END LOOP;
END
$$;

GRANT SELECT ON deployments, online_migrations, changes, builds TO PUBLIC;
