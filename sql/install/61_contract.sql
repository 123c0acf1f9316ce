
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
