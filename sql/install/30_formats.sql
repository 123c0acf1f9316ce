
-- Foreign schema formats. They try each default in a subtransaction, which parallel mode forbids.

CREATE FUNCTION import_schema(source text, format text DEFAULT NULL) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(text, text) IS
	'the schema document of a schema file in JSON, YAML or SQL';

CREATE FUNCTION import_schema(source text, format text, name text) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'reconcile_import_schema' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION import_schema(text, text, text) IS
	'the schema document of one table in a Flowman, dbt or SQL file that has several';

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
	'a schema document as spark, delta, paimon, iceberg, flowman, avro or json_schema text';
