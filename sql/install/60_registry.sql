
-- The registry. Only the extension's code reads and writes these four tables. Relations and roles
-- are stored by name, since OIDs do not survive a dump; each row says whose it is. A blueprint's
-- contract has an empty schema_name.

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
	scope jsonb, -- of a blueprint; see src/contract/coverage.c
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
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		version, owner, requested,
		pg_catalog.quote_ident(source_schema::text) || '.'::text
			|| pg_catalog.quote_ident(source_name::text) AS source,
		CASE WHEN source_name IS NOT NULL THEN policies ->> 'outputMode'::text END AS mode,
		partition, policies, search_path, registered_at, registered_by
	FROM contract_states JOIN contract_versions USING (schema_name, table_name, owner, version)
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW contracts IS 'the current contracts';

CREATE VIEW status WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		status, since, checked_at, differences
	FROM contract_states
	WHERE status IS NOT NULL AND acts_for(CURRENT_USER, owner);
COMMENT ON VIEW status IS 'what monitor last found for each contract';

CREATE VIEW history WITH (security_barrier) AS
	SELECT CASE schema_name WHEN ''::name THEN table_name::text
			ELSE pg_catalog.format('%I.%I', schema_name, table_name) END AS relation,
		status, previous, changed_at, version, differences
	FROM contract_changes
	WHERE acts_for(CURRENT_USER, owner);
COMMENT ON VIEW history IS 'the changes of status, and the further drifts, that monitor found';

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
COMMENT ON FUNCTION restore_contracts() IS 'internal: puts a dumped row back into the registry';

CREATE TRIGGER restore BEFORE INSERT ON contract_dump
	FOR EACH ROW EXECUTE FUNCTION restore_contracts();
ALTER TABLE contract_dump ENABLE ALWAYS TRIGGER restore;

SELECT pg_catalog.pg_extension_config_dump('contract_dump',
	'WHERE false UNION ALL SELECT kind, entry FROM reconcile.dump_contracts()');
