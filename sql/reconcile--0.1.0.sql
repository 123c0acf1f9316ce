-- complain if script is sourced in psql, rather than via CREATE EXTENSION
\echo Use "CREATE EXTENSION reconcile" to load this file. \quit

GRANT USAGE ON SCHEMA reconcile TO PUBLIC;

-- Schemas of what exists

CREATE FUNCTION schema_of(relation regclass) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_schema_of' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION schema_of(regclass) IS
	'the schema document of a table, view, foreign table or composite type';

CREATE FUNCTION schema_of_query(query text) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_schema_of_query' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION schema_of_query(text) IS
	'the schema document of a query''s result, without running it';

CREATE FUNCTION cast_kind(source text, target text) RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_cast_kind' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION cast_kind(text, text) IS
	'whether a cast is identical, widening, to_text, lossy or impossible';

-- Looking into a schema

CREATE FUNCTION explode(schema jsonb)
	RETURNS TABLE (path text[], type text, nullable boolean, field jsonb)
	AS 'MODULE_PATHNAME', 'reconcile_explode' LANGUAGE C IMMUTABLE PARALLEL SAFE ROWS 50;
COMMENT ON FUNCTION explode(jsonb) IS 'the fields of a schema at every level, depth first';

CREATE FUNCTION field_names(schema jsonb) RETURNS SETOF text
	AS 'MODULE_PATHNAME', 'reconcile_field_names' LANGUAGE C IMMUTABLE PARALLEL SAFE ROWS 50;
COMMENT ON FUNCTION field_names(jsonb) IS 'the dotted names of a schema''s fields at every level';

-- Volatile, so that the planner neither runs it early nor drops it as unused.
CREATE FUNCTION assert_no_duplicates(schema jsonb, context text DEFAULT 'in the schema')
	RETURNS void
	AS 'MODULE_PATHNAME', 'reconcile_assert_no_duplicates' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION assert_no_duplicates(jsonb, text) IS
	'raise an error if a name stands twice in one level of a schema';

-- Merging

CREATE FUNCTION merge_schemas(base jsonb, incoming jsonb,
		allow_explicit_cast boolean DEFAULT false, keep_wider boolean DEFAULT false) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_merge_schemas' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION merge_schemas(jsonb, jsonb, boolean, boolean) IS
	'the base schema with the new fields and wider types of the incoming one';

CREATE FUNCTION merge_types(base jsonb, incoming jsonb,
		allow_explicit_cast boolean DEFAULT false, keep_wider boolean DEFAULT false) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_merge_types' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION merge_types(jsonb, jsonb, boolean, boolean) IS
	'two types merged, as merge_schemas merges those of a field';

CREATE FUNCTION merge_schemas_step(internal, jsonb) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_merge_schemas_step' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION merge_schemas_step(internal, jsonb) IS
	'internal: transition function of merge_schemas_agg';

CREATE FUNCTION merge_schemas_final(internal) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_merge_schemas_final'
	LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION merge_schemas_final(internal) IS 'internal: final function of merge_schemas_agg';

CREATE AGGREGATE merge_schemas_agg(schema jsonb) (
	SFUNC = merge_schemas_step, STYPE = internal, FINALFUNC = merge_schemas_final,
	PARALLEL = RESTRICTED);
COMMENT ON AGGREGATE merge_schemas_agg(jsonb) IS 'one schema that holds all these schemas';

-- Inferring

CREATE FUNCTION infer_schema_step(internal, jsonb) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_infer_schema_step' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION infer_schema_step(internal, jsonb) IS 'internal: transition function of infer_schema';

CREATE FUNCTION infer_schema_step(internal, jsonb, text) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_infer_schema_step' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION infer_schema_step(internal, jsonb, text) IS
	'internal: transition function of infer_schema';

CREATE FUNCTION infer_schema_final(internal) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_infer_schema_final' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION infer_schema_final(internal) IS 'internal: final function of infer_schema';

CREATE AGGREGATE infer_schema(value jsonb) (
	SFUNC = infer_schema_step, STYPE = internal, FINALFUNC = infer_schema_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE infer_schema(jsonb) IS 'the narrowest schema that holds these JSON objects';

CREATE AGGREGATE infer_schema(value jsonb, source_column text) (
	SFUNC = infer_schema_step, STYPE = internal, FINALFUNC = infer_schema_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE infer_schema(jsonb, text) IS
	'the narrowest schema that holds these JSON objects, with fields read from the source column';

-- Foreign schema formats. They try each default in a subtransaction, which parallel mode forbids.

CREATE FUNCTION import_schema(source text, format text DEFAULT NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(text, text) IS
	'the schema document of a Spark, Delta, Paimon, Iceberg, Flowman, Avro or JSON Schema file';

CREATE FUNCTION import_schema(source json, format text DEFAULT NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(json, text) IS
	'the schema document of a foreign schema that is held as json';

CREATE FUNCTION import_schema(source jsonb, format text DEFAULT NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema_jsonb' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(jsonb, text) IS
	'the schema document of a foreign schema that is held as jsonb';

CREATE FUNCTION export_schema(schema jsonb, format text) RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_export_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION export_schema(jsonb, text) IS
	'a schema document as spark, paimon, iceberg, flowman, avro or json_schema text';

-- Changing the table. Comparing uses subtransactions, so none of these is parallel safe.

CREATE FUNCTION diff(relation text, requested jsonb, policy text = NULL)
	RETURNS TABLE (object text, path text, change text, actual jsonb, requested jsonb,
		required boolean)
	AS 'MODULE_PATHNAME', 'reconcile_diff' LANGUAGE C STABLE ROWS 10;
COMMENT ON FUNCTION diff(text, jsonb, text) IS
	'how a relation differs from the requested schema';

CREATE FUNCTION diff(relation regclass, requested jsonb, policy text = NULL)
	RETURNS TABLE (object text, path text, change text, actual jsonb, requested jsonb,
		required boolean)
	AS 'MODULE_PATHNAME', 'reconcile_diff' LANGUAGE C STABLE ROWS 10;
COMMENT ON FUNCTION diff(regclass, jsonb, text) IS
	'how a relation differs from the requested schema';

CREATE FUNCTION matches(relation text, requested jsonb, policy text = NULL)
	RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_matches' LANGUAGE C STABLE;
COMMENT ON FUNCTION matches(text, jsonb, text) IS
	'whether the policy requires no change to the relation';

CREATE FUNCTION matches(relation regclass, requested jsonb, policy text = NULL)
	RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_matches' LANGUAGE C STABLE;
COMMENT ON FUNCTION matches(regclass, jsonb, text) IS
	'whether the policy requires no change to the relation';

CREATE FUNCTION plan(relation text, requested jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, online boolean = false)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean)
	AS 'MODULE_PATHNAME', 'reconcile_plan' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION plan(text, jsonb, text, text, boolean, boolean) IS
	'the steps of a migration, with their locks and costs';

CREATE FUNCTION plan(relation regclass, requested jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, online boolean = false)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean)
	AS 'MODULE_PATHNAME', 'reconcile_plan' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION plan(regclass, jsonb, text, text, boolean, boolean) IS
	'the steps of a migration, with their locks and costs';

CREATE FUNCTION plan_sql(relation text, requested jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, online boolean = false)
	RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_plan_sql' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION plan_sql(text, jsonb, text, text, boolean, boolean) IS
	'a migration as a script for psql';

CREATE FUNCTION plan_sql(relation regclass, requested jsonb, policy text = NULL,
		strategy text = NULL, allow_lossy boolean = false, online boolean = false)
	RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_plan_sql' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION plan_sql(regclass, jsonb, text, text, boolean, boolean) IS
	'a migration as a script for psql';

CREATE FUNCTION preflight(relation text, requested jsonb, policy text = NULL,
		allow_lossy boolean = false)
	RETURNS TABLE (path text, problem text, rows bigint, example text)
	AS 'MODULE_PATHNAME', 'reconcile_preflight' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION preflight(text, jsonb, text, boolean) IS
	'the data that would stop a migration, or be lost by it';

CREATE FUNCTION preflight(relation regclass, requested jsonb, policy text = NULL,
		allow_lossy boolean = false)
	RETURNS TABLE (path text, problem text, rows bigint, example text)
	AS 'MODULE_PATHNAME', 'reconcile_preflight' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION preflight(regclass, jsonb, text, boolean) IS
	'the data that would stop a migration, or be lost by it';

CREATE FUNCTION migrate(relation text, requested jsonb, policy text = NULL, strategy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false, allow_rewrite boolean = true)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean)
	AS 'MODULE_PATHNAME', 'reconcile_migrate' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION migrate(text, jsonb, text, text, boolean, boolean, boolean) IS
	'migrate a table, all or nothing, and return the steps';

CREATE FUNCTION migrate(relation regclass, requested jsonb, policy text = NULL,
		strategy text = NULL, allow_lossy boolean = false, allow_drop boolean = false,
		allow_rewrite boolean = true)
	RETURNS TABLE (step integer, sql text, reason text, lock text, rewrite boolean, scan boolean,
		bytes bigint, destructive boolean, transactional boolean)
	AS 'MODULE_PATHNAME', 'reconcile_migrate' LANGUAGE C VOLATILE ROWS 10;
COMMENT ON FUNCTION migrate(regclass, jsonb, text, text, boolean, boolean, boolean) IS
	'migrate a table, all or nothing, and return the steps';

-- What plans, views and writes call to convert a value. The _serial twins are for the types whose
-- casts, or whose errors, a parallel worker cannot handle.

CREATE FUNCTION convert_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_convert_support' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION convert_support(internal) IS
	'planner support: tells the type modifier of a converted value';

CREATE FUNCTION convert(value "any", shape anyelement, options jsonb)
	RETURNS anyelement
	AS 'MODULE_PATHNAME', 'reconcile_convert' LANGUAGE C
	STABLE PARALLEL SAFE COST 2 SUPPORT convert_support;
COMMENT ON FUNCTION convert("any", anyelement, jsonb) IS
	'internal: a value in the type of shape';

CREATE FUNCTION convert_problem(value "any", shape anyelement, options jsonb)
	RETURNS text[]
	AS 'MODULE_PATHNAME', 'reconcile_convert_problem' LANGUAGE C
	STABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION convert_problem("any", anyelement, jsonb) IS
	'internal: why a value does not convert, or NULL';

CREATE FUNCTION convert_serial(value "any", shape anyelement, options jsonb)
	RETURNS anyelement
	AS 'MODULE_PATHNAME', 'reconcile_convert' LANGUAGE C
	STABLE PARALLEL UNSAFE COST 2 SUPPORT convert_support;
COMMENT ON FUNCTION convert_serial("any", anyelement, jsonb) IS
	'internal: a value in the type of shape';

CREATE FUNCTION convert_problem_serial(value "any", shape anyelement, options jsonb)
	RETURNS text[]
	AS 'MODULE_PATHNAME', 'reconcile_convert_problem' LANGUAGE C
	STABLE PARALLEL UNSAFE COST 2;
COMMENT ON FUNCTION convert_problem_serial("any", anyelement, jsonb) IS
	'internal: why a value does not convert, or NULL';

CREATE FUNCTION outside_partition(target text, value text, partition text)
	RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_outside_partition' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION outside_partition(text, text, text) IS
	'internal: refuses a row outside the partition that is written';

-- Changing the rows

CREATE FUNCTION conform_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_conform_support' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION conform_support(internal) IS
	'planner support: replaces a conforming call by its SELECT';

CREATE FUNCTION conform(source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_conform' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION conform(text, jsonb, text, text, text, text) IS
	'the rows of a relation in the requested schema, by the output policies';

CREATE FUNCTION conform(source regclass, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_conform' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION conform(regclass, jsonb, text, text, text, text) IS
	'the rows of a relation in the requested schema, by the output policies';

CREATE FUNCTION read(source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_read' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION read(text, jsonb, text, text, text, text) IS
	'the rows of a relation in the requested schema, by the input policies';

CREATE FUNCTION read(source regclass, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_read' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION read(regclass, jsonb, text, text, text, text) IS
	'the rows of a relation in the requested schema, by the input policies';

CREATE FUNCTION conform_as(shape anyelement, source text, requested jsonb = NULL,
		column_policy text = NULL, type_policy text = NULL, char_policy text = NULL,
		on_error text = 'error')
	RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME', 'reconcile_conform_as' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION conform_as(anyelement, text, jsonb, text, text, text, text) IS
	'the rows of a relation, conformed to a row type';

CREATE FUNCTION conform_to_jsonb(source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF jsonb
	AS 'MODULE_PATHNAME', 'reconcile_conform_to_jsonb' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION conform_to_jsonb(text, jsonb, text, text, text, text) IS
	'the conformed rows of a relation, as JSON objects';

CREATE FUNCTION conform_to_jsonb(source regclass, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS SETOF jsonb
	AS 'MODULE_PATHNAME', 'reconcile_conform_to_jsonb' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION conform_to_jsonb(regclass, jsonb, text, text, text, text) IS
	'the conformed rows of a relation, as JSON objects';

CREATE FUNCTION conform_sql(source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_conform_sql' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION conform_sql(text, jsonb, text, text, text, text) IS
	'the SELECT that conforms the rows of a relation';

CREATE FUNCTION conform_sql(source regclass, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS text
	AS 'MODULE_PATHNAME', 'reconcile_conform_sql' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION conform_sql(regclass, jsonb, text, text, text, text) IS
	'the SELECT that conforms the rows of a relation';

CREATE FUNCTION rejects(source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL)
	RETURNS TABLE (source_row jsonb, path text, value text, sqlstate text, message text)
	AS 'MODULE_PATHNAME', 'reconcile_rejects' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION rejects(text, jsonb, text, text, text) IS
	'the values for which on_error => ''skip'' leaves out a row';

CREATE FUNCTION rejects(source regclass, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL)
	RETURNS TABLE (source_row jsonb, path text, value text, sqlstate text, message text)
	AS 'MODULE_PATHNAME', 'reconcile_rejects' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION rejects(regclass, jsonb, text, text, text) IS
	'the values for which on_error => ''skip'' leaves out a row';

CREATE FUNCTION create_view(name text, source text, requested jsonb, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error',
		late_binding boolean = true)
	RETURNS regclass
	AS 'MODULE_PATHNAME', 'reconcile_create_view' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION create_view(text, text, jsonb, text, text, text, text, boolean) IS
	'create or replace a view of conformed rows';

CREATE FUNCTION write(target text, source text, mode text, partition jsonb = NULL,
		evolve boolean = false, requested jsonb = NULL, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS TABLE (written bigint, deleted bigint, skipped bigint)
	AS 'MODULE_PATHNAME', 'reconcile_write' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION write(text, text, text, jsonb, boolean, jsonb, text, text, text, text) IS
	'conform the rows of a relation to a table, and write them';

CREATE FUNCTION write_query(target text, query text, mode text, partition jsonb = NULL,
		evolve boolean = false, requested jsonb = NULL, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS TABLE (written bigint, deleted bigint, skipped bigint)
	AS 'MODULE_PATHNAME', 'reconcile_write_query' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION write_query(text, text, text, jsonb, boolean, jsonb, text, text, text, text) IS
	'conform the rows of a query to a table, and write them';

CREATE FUNCTION write_query(target regclass, query text, mode text, partition jsonb = NULL,
		evolve boolean = false, requested jsonb = NULL, column_policy text = NULL,
		type_policy text = NULL, char_policy text = NULL, on_error text = 'error')
	RETURNS TABLE (written bigint, deleted bigint, skipped bigint)
	AS 'MODULE_PATHNAME', 'reconcile_write_query' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION write_query(regclass, text, text, jsonb, boolean, jsonb, text, text, text, text) IS
	'conform the rows of a query to a table, and write them';

-- The registry. Only the extension's code reads and writes these four tables. Relations and roles
-- are stored by name, since OIDs do not survive a dump; each row says whose it is.

CREATE TABLE contract_versions (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	version integer NOT NULL,
	requested jsonb NOT NULL,
	policies jsonb NOT NULL,
	search_path text NOT NULL,
	source_schema name,
	source_name name,
	partition jsonb,
	creatable boolean NOT NULL,
	registered_at timestamptz NOT NULL,
	registered_by name NOT NULL,
	PRIMARY KEY (schema_name, table_name, version)
);
COMMENT ON TABLE contract_versions IS 'internal: every version of each contract';

CREATE TABLE contract_states (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	version integer NOT NULL,
	status text,
	since timestamptz,
	checked_at timestamptz,
	differences jsonb,
	PRIMARY KEY (schema_name, table_name)
) WITH (fillfactor = 50);
COMMENT ON TABLE contract_states IS 'internal: the current version and status of each contract';

CREATE TABLE contract_changes (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	version integer NOT NULL,
	changed_at timestamptz NOT NULL,
	status text NOT NULL,
	previous text,
	differences jsonb NOT NULL,
	PRIMARY KEY (schema_name, table_name, changed_at)
);
COMMENT ON TABLE contract_changes IS 'internal: the changes of status of each contract';

CREATE TABLE contract_builds (
	schema_name name NOT NULL,
	table_name name NOT NULL,
	owner name NOT NULL,
	version integer NOT NULL,
	partition jsonb NOT NULL, -- {} for the whole table
	built_at timestamptz NOT NULL,
	written bigint NOT NULL,
	PRIMARY KEY (schema_name, table_name, owner, partition)
);
COMMENT ON TABLE contract_builds IS 'internal: the last write of each partition of a build target';

CREATE FUNCTION acts_for(member name, owner name) RETURNS boolean
	AS 'MODULE_PATHNAME', 'reconcile_acts_for' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION acts_for(name, name) IS
	'internal: whether a role has the rights of a contract''s owner, who may no longer exist';

CREATE VIEW contracts WITH (security_barrier) AS
	SELECT pg_catalog.format('%I.%I', schema_name, table_name) AS relation,
		version, owner, requested,
		pg_catalog.quote_ident(source_schema::text) || '.'::text
			|| pg_catalog.quote_ident(source_name::text) AS source,
		CASE WHEN source_name IS NOT NULL THEN policies ->> 'outputMode'::text END AS mode,
		partition, policies, search_path, registered_at, registered_by
	FROM contract_states JOIN contract_versions USING (schema_name, table_name, owner, version)
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW contracts IS 'the current contracts';

CREATE VIEW status WITH (security_barrier) AS
	SELECT pg_catalog.format('%I.%I', schema_name, table_name) AS relation,
		status, since, checked_at, differences
	FROM contract_states
	WHERE status IS NOT NULL AND acts_for(CURRENT_USER, owner);
COMMENT ON VIEW status IS 'what monitor last found for each contract';

CREATE VIEW history WITH (security_barrier) AS
	SELECT pg_catalog.format('%I.%I', schema_name, table_name) AS relation,
		status, previous, changed_at, version, differences
	FROM contract_changes
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW history IS 'the changes of status that monitor found';

-- pg_dump fails on a table that its user may not read, and on one with row security. So it is given
-- an empty table that all may read, with a filter that adds the rows that this user may see. On
-- restore, a trigger passes them on to the registry.

CREATE TABLE contract_dump (
	kind text NOT NULL,
	entry jsonb NOT NULL,
	CONSTRAINT restore_with_triggers_enabled CHECK (false)
);
COMMENT ON TABLE contract_dump IS 'internal: stands for the registry in a dump, and is always empty';

CREATE FUNCTION dump_contracts() RETURNS TABLE (kind text, entry jsonb)
	AS 'MODULE_PATHNAME', 'reconcile_dump_contracts' LANGUAGE C STABLE;
COMMENT ON FUNCTION dump_contracts() IS 'internal: the rows of the registry, for pg_dump';

CREATE FUNCTION restore_contracts() RETURNS trigger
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
	END CASE;
	RETURN NULL;
END
$$;
COMMENT ON FUNCTION restore_contracts() IS 'internal: puts a dumped row back into the registry';

CREATE TRIGGER restore BEFORE INSERT ON contract_dump
	FOR EACH ROW EXECUTE FUNCTION restore_contracts();
ALTER TABLE contract_dump ENABLE ALWAYS TRIGGER restore;

SELECT pg_catalog.pg_extension_config_dump('contract_dump',
	'WHERE false UNION ALL SELECT kind, entry FROM reconcile.dump_contracts()');

-- Take back whatever ALTER DEFAULT PRIVILEGES has granted.
DO $$
DECLARE
	statement text;
BEGIN
	FOR statement IN
		SELECT DISTINCT pg_catalog.format('REVOKE ALL ON reconcile.%I FROM %s', relname,
			CASE grantee WHEN 0::oid THEN 'PUBLIC' ELSE grantee::regrole::text END)
		FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
		WHERE relnamespace = 'reconcile'::regnamespace::oid AND grantee <> relowner
			AND relname = ANY ('{contract_versions, contract_states, contract_changes,
				contract_builds, contract_dump, contracts, status, history}'::name[])
	LOOP
		EXECUTE statement;
	END LOOP;
END
$$;

GRANT SELECT ON contracts, status, history, contract_dump TO PUBLIC;

-- Contracts

CREATE FUNCTION register(relation text, requested jsonb = NULL, source text = NULL,
		mode text = NULL, partition jsonb = NULL)
	RETURNS integer
	AS 'MODULE_PATHNAME', 'reconcile_register' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION register(text, jsonb, text, text, jsonb) IS
	'store the contract of a relation, and return its version';

CREATE FUNCTION register(relation regclass, requested jsonb = NULL, source text = NULL,
		mode text = NULL, partition jsonb = NULL)
	RETURNS integer
	AS 'MODULE_PATHNAME', 'reconcile_register' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION register(regclass, jsonb, text, text, jsonb) IS
	'store the contract of a relation, and return its version';

CREATE FUNCTION unregister(relation text) RETURNS void
	AS 'MODULE_PATHNAME', 'reconcile_unregister' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION unregister(text) IS 'remove a contract, with its versions and history';

CREATE FUNCTION unregister(relation regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'reconcile_unregister' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION unregister(regclass) IS 'remove a contract, with its versions and history';

CREATE FUNCTION requested_schema(relation text, version integer = NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_requested_schema' LANGUAGE C STABLE;
COMMENT ON FUNCTION requested_schema(text, integer) IS
	'the document of a contract, by default of its current version';

CREATE FUNCTION requested_schema(relation regclass, version integer = NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_requested_schema' LANGUAGE C STABLE;
COMMENT ON FUNCTION requested_schema(regclass, integer) IS
	'the document of a contract, by default of its current version';

CREATE FUNCTION verify(relation text = NULL)
	RETURNS TABLE (relation text, status text, passed boolean, differences jsonb)
	AS 'MODULE_PATHNAME', 'reconcile_verify' LANGUAGE C VOLATILE ROWS 100;
COMMENT ON FUNCTION verify(text) IS 'check one contract, or all, and record nothing';

CREATE FUNCTION verify(relation regclass)
	RETURNS TABLE (relation text, status text, passed boolean, differences jsonb)
	AS 'MODULE_PATHNAME', 'reconcile_verify' LANGUAGE C VOLATILE ROWS 1;
COMMENT ON FUNCTION verify(regclass) IS 'check one contract, and record nothing';

CREATE PROCEDURE monitor(schemas text[] = NULL, fail boolean = true)
	AS 'MODULE_PATHNAME', 'reconcile_monitor' LANGUAGE C;
COMMENT ON PROCEDURE monitor(text[], boolean) IS
	'check the contracts, record and notify, commit, and then fail if any did';

CREATE FUNCTION build(relations text[] = NULL, allow_drop boolean = false)
	RETURNS TABLE (relation text, action text, reason text, written bigint)
	AS 'MODULE_PATHNAME', 'reconcile_build' LANGUAGE C VOLATILE ROWS 100;
COMMENT ON FUNCTION build(text[], boolean) IS
	'migrate relations to their contracts, then write the dirty targets';
