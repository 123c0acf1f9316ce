
-- Take back whatever ALTER DEFAULT PRIVILEGES has granted.
DO $$
DECLARE
	statement text;
BEGIN
	FOR statement IN
		SELECT DISTINCT pg_catalog.format('REVOKE ALL ON reconcile.%I FROM %s', relname,
			CASE grantee WHEN 0::oid THEN 'PUBLIC' ELSE grantee::regrole::text END)
		FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
		WHERE relnamespace = 'reconcile'::regnamespace::oid AND grantee <> relowner
			AND relname = ANY ('{contract_versions, contract_states, contract_changes,
				contract_builds, contract_dump, contracts, status, history,
				applied_expressions, deployment_log,
				deployment_log_id_seq, deployments, anchor, online_jobs, online_migrations,
				contract_ddl, contract_runs, changes, builds}'::name[])
	LOOP
		EXECUTE statement;
	END LOOP;
END
$$;

GRANT SELECT ON contracts, status, history, contract_dump,
	deployments, online_migrations, changes, builds TO PUBLIC;
