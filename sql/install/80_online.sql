
-- Online migrations.

CREATE PROCEDURE migrate_online(relation text, requested jsonb, policy text = NULL,
		allow_lossy boolean = false, allow_drop boolean = false)
	AS 'MODULE_PATHNAME', 'reconcile_migrate_online' LANGUAGE C;
COMMENT ON PROCEDURE migrate_online(text, jsonb, text, boolean, boolean) IS
	'migrate a table without stopping its writers';

CREATE PROCEDURE abort_online(relation text)
	AS 'MODULE_PATHNAME', 'reconcile_abort_online' LANGUAGE C;
COMMENT ON PROCEDURE abort_online(text) IS 'remove what an unfinished online migration has left';

CREATE FUNCTION log_row()
	RETURNS trigger
	AS 'MODULE_PATHNAME', 'reconcile_log_row' LANGUAGE C;
COMMENT ON FUNCTION log_row() IS 'internal: the trigger of an online rewrite';

-- A job means nothing in another database, so this table is not dumped.
CREATE TABLE online_jobs (
	member oid PRIMARY KEY,
	relation oid NOT NULL,
	phase integer NOT NULL,
	fingerprint text NOT NULL,
	next_page bigint NOT NULL,
	rows_done bigint NOT NULL,
	rows_total bigint NOT NULL,
	numbered bigint NOT NULL,
	constants jsonb NOT NULL,
	undo jsonb NOT NULL,
	remaining jsonb NOT NULL,
	started_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
	problem text
);
COMMENT ON TABLE online_jobs IS 'internal: each table or partition whose online rewrite is not finished';

CREATE TRIGGER stay_local BEFORE INSERT OR UPDATE OR DELETE ON online_jobs
	FOR EACH ROW EXECUTE FUNCTION skip_row();
ALTER TABLE online_jobs ENABLE REPLICA TRIGGER stay_local;

-- The process is the one that holds the job's lock; see src/online/job.c.
CREATE VIEW online_migrations WITH (security_barrier) AS
	SELECT job.relation::regclass AS relation,
		('{copying, indexing, catching up, finishing}'::text[])[min(phase) + 1] AS phase,
		sum(rows_done)::bigint AS rows_done, sum(rows_total)::bigint AS rows_total,
		min(started_at) AS started_at,
		(SELECT min(pid) FROM pg_catalog.pg_locks, pg_catalog.pg_database
			WHERE locktype = 'advisory' AND objid = job.relation AND objsubid = 29285::smallint
				AND database = pg_database.oid AND datname = pg_catalog.current_database()) AS pid,
		min(problem) AS problem
	FROM online_jobs job JOIN pg_catalog.pg_class ON pg_class.oid = job.relation
	WHERE pg_catalog.pg_has_role(relowner, 'USAGE'::text)
	GROUP BY job.relation;
COMMENT ON VIEW online_migrations IS 'the online rewrites that are running, or have stopped half way';
