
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
