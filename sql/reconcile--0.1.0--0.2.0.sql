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
			AND relname = 'applied_expressions'::name
	LOOP
		EXECUTE statement;
	END LOOP;
END
$$;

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
