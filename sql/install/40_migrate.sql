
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
