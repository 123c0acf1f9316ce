
-- What plans, views and writes call to convert a value. The _serial twins are for the types whose
-- casts, or whose errors, a parallel worker cannot handle.

CREATE FUNCTION convert_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'reconcile_convert_support' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION convert_support(internal) IS
	'planner support: tells the type modifier of a converted value, and whether a worker may convert it';

CREATE FUNCTION convert(value "any", shape anyelement, options jsonb)
	RETURNS anyelement
	AS 'MODULE_PATHNAME', 'reconcile_convert' LANGUAGE C
	STABLE PARALLEL SAFE COST 2 SUPPORT convert_support;
COMMENT ON FUNCTION convert("any", anyelement, jsonb) IS
	'internal: a value in the type of shape';

CREATE FUNCTION convert_problem(value "any", shape anyelement, options jsonb)
	RETURNS text[]
	AS 'MODULE_PATHNAME', 'reconcile_convert_problem' LANGUAGE C
	STABLE PARALLEL SAFE COST 2 SUPPORT convert_support;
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
