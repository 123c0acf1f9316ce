
-- Views.

CREATE FUNCTION create_union_view(name text, sources text[], requested jsonb = NULL,
		source_column text = NULL)
	RETURNS regclass
	AS 'MODULE_PATHNAME', 'reconcile_create_union_view' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION create_union_view(text, text[], jsonb, text) IS
	'create or replace a view of the conformed rows of several sources';

CREATE FUNCTION late_views(relation text)
	RETURNS TABLE (view regclass, source text)
	AS 'MODULE_PATHNAME', 'reconcile_late_views' LANGUAGE C STABLE ROWS 10;
COMMENT ON FUNCTION late_views(text) IS 'the late-binding views that read a relation';

CREATE FUNCTION parsed(value text, shape anyelement)
	RETURNS anyelement
	AS 'MODULE_PATHNAME', 'reconcile_parsed' LANGUAGE C IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION parsed(text, anyelement) IS
	'text as a number, boolean or uuid, or NULL if it is none; for an index';

-- A view with its owner's rights names this relation, which nobody reads; see src/conform/anchor.c.
-- It is a sequence, because LOCK TABLE of such a view would go on to lock a table.
CREATE SEQUENCE anchor;
COMMENT ON SEQUENCE anchor IS 'internal: tells view_rows whose view calls it';

CREATE FUNCTION view_rows(request record)
	RETURNS SETOF record
	AS 'MODULE_PATHNAME', 'reconcile_view_rows' LANGUAGE C
	STABLE PARALLEL RESTRICTED SUPPORT conform_support;
COMMENT ON FUNCTION view_rows(record) IS
	'internal: conformed rows, read with the rights of the view that calls it';
