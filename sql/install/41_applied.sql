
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
