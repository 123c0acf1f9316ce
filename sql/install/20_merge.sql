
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
