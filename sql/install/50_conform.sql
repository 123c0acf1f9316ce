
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
