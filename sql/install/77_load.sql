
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
