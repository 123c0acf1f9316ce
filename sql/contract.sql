\set VERBOSITY terse
\pset format unaligned
CREATE SCHEMA contract;
SET search_path = contract;
\set narrow '[{"name": "id", "type": "integer"}]'

-- With no document, the table as it is, under STRICT. The version changes only with the contract.
CREATE TABLE t (id integer PRIMARY KEY, note text CHECK (note <> ''));
SELECT reconcile.register('t'), reconcile.register('contract.T'), reconcile.register('t'::regclass);
SELECT reconcile.requested_schema('t') = reconcile.schema_of('t') AS as_it_is;
SELECT relation, version, policies ->> 'migrationPolicy' AS policy, search_path, source, mode
FROM reconcile.contracts;
SELECT * FROM reconcile.verify();
ALTER TABLE t ADD extra integer;
SELECT status, passed, differences = (
	SELECT jsonb_agg(d) FROM reconcile.diff('t', reconcile.requested_schema('t'), 'STRICT') d
) AS rows_of_diff FROM reconcile.verify('t'::regclass);
SELECT reconcile.register('t', :'narrow'), reconcile.register('t', :'narrow');
SELECT reconcile.requested_schema('t') AS current, reconcile.requested_schema('t'::regclass, 1) ? 'indexes' AS first;
SELECT reconcile.requested_schema('t', 3);

-- Policies and the search_path are frozen.
SET reconcile.migration_policy = STRICT;
SELECT status, passed FROM reconcile.verify('t');
SELECT reconcile.register('t', :'narrow');
RESET reconcile.migration_policy;
SELECT status, passed FROM reconcile.verify('t');
CREATE DOMAIN code AS text;
CREATE TABLE coded (c code);
SELECT reconcile.register('coded', '[{"name": "c", "type": "code"}]');
RESET search_path;
CREATE DOMAIN pg_temp.code AS integer;
SELECT status FROM reconcile.verify('contract.coded');
DROP DOMAIN pg_temp.code;
SET search_path = contract;

-- A broken or missing table does not stop the others.
CREATE TABLE gone (id integer);
SELECT reconcile.register('gone'), reconcile.register('t');
DROP TABLE gone;
ALTER DOMAIN code RENAME TO renamed;
SELECT relation, status, passed, differences #>> '{0,actual,sqlstate}' AS sqlstate FROM reconcile.verify();
SET search_path = public, contract;
SELECT relation, status FROM reconcile.verify('gone');
SET search_path = contract;
SELECT reconcile.unregister('coded'::regclass);

-- monitor records, commits and then fails; history has only the changes.
SELECT count(*) FROM reconcile.status;
CALL reconcile.monitor();
CALL reconcile.monitor(fail => false);
SELECT relation, status, since < checked_at AS checked_since FROM reconcile.status ORDER BY 1;
CREATE TABLE gone (id integer);
ALTER TABLE t DROP extra, ALTER id TYPE bigint;
CALL reconcile.monitor('{public}');
CALL reconcile.monitor('{}');
CALL reconcile.monitor('{contract}');
SELECT relation, previous, status, version FROM reconcile.history ORDER BY relation, changed_at;
BEGIN;
DROP TABLE gone;
CALL reconcile.monitor(fail => false);
SELECT status FROM reconcile.status WHERE relation = 'contract.gone';
ROLLBACK;
DO $$ BEGIN CALL reconcile.monitor(fail => false); END $$;
BEGIN READ ONLY;
SELECT relation, status FROM reconcile.verify();
SELECT count(*) AS locks FROM pg_locks WHERE relation IN ('t'::regclass, 'gone'::regclass);
COMMIT;
SELECT reconcile.unregister('t'), reconcile.unregister('gone');
SELECT count(*) FROM reconcile.history;

-- Emptiness, under each verify policy, of a whole table and of a partition.
CREATE TABLE feed (day date);
CREATE TABLE daily (day date);
CREATE FUNCTION emptiness(policy text, source text, partition jsonb) RETURNS text LANGUAGE sql AS $$
	SELECT reconcile.register('daily', jsonb_build_object(
		'fields', '[{"name": "day", "type": "date"}]'::jsonb,
		'policies', jsonb_build_object('verifyPolicy', policy)), source, NULL, partition);
	SELECT status || ' ' || passed FROM reconcile.verify('daily');
$$;
CREATE VIEW policies (policy) AS
	VALUES (NULL), ('EMPTY_AS_FAILURE'), ('EMPTY_AS_SUCCESS'), ('EMPTY_AS_SUCCESS_WITH_ERRORS');
SELECT policy, emptiness(policy, NULL, NULL) AS plain, emptiness(policy, 'feed', NULL) AS target
FROM policies;
INSERT INTO daily VALUES ('2026-01-01');
SELECT policy, emptiness(policy, 'feed', NULL) AS whole,
	emptiness(policy, 'feed', '{"day": "2026-01-01"}') AS filled,
	emptiness(policy, 'feed', '{"day": "2026-01-02"}') AS unfilled
FROM policies;
SET reconcile.verify_policy = EMPTY_AS_SUCCESS;
SELECT emptiness(NULL, 'feed', '{"day": null}');
RESET reconcile.verify_policy;
SELECT status, passed FROM reconcile.verify('daily');
SELECT reconcile.unregister('daily');

-- Names stay text.
CREATE TABLE "a.b'; ""c" (id integer);
SELECT reconcile.register('"a.b''; ""c"');
CALL reconcile.monitor();
SELECT relation, status, reconcile.unregister(relation) FROM reconcile.status;

-- Refusals
\set VERBOSITY sqlstate
CREATE TEMP TABLE fleeting (id integer);
SELECT reconcile.register(NULL);
SELECT reconcile.register('absent');
SELECT reconcile.register('absent.t', :'narrow');
SELECT reconcile.register('fleeting');
SELECT reconcile.register('t', source => 'fleeting');
SELECT reconcile.register('t_pkey');
SELECT reconcile.register('policies', source => 't');
SELECT reconcile.register('t', '{"felds": []}');
SELECT reconcile.register('t', '[{"name": "id", "type": "integer", "default": "absent()"}]');
SELECT reconcile.register('t', mode => 'APPEND');
SELECT reconcile.register('t', source => 'feed', mode => 'SOMETIMES');
SELECT reconcile.register('t', source => 't');
SELECT reconcile.register('new', :'narrow', 'feed', partition => '{"day": 1}');
SELECT reconcile.register('new', :'narrow', 'feed', partition => '{"id": "x"}');
SELECT reconcile.register('new', :'narrow', 'feed', partition => '[1]');
SELECT reconcile.unregister('t');
SELECT reconcile.requested_schema('t');
SELECT reconcile.verify('t');
SELECT reconcile.build('{t}');
SELECT reconcile.build('{NULL}');
CALL reconcile.monitor('{absent}');
CALL reconcile.monitor(fail => NULL);
SELECT count(*) FROM reconcile.contracts;

SET client_min_messages = warning;
DROP SCHEMA contract CASCADE;
