\set VERBOSITY terse
\pset format unaligned
CREATE SCHEMA build;
SET search_path = build;
SET client_min_messages = warning;
\set doc '{"fields": [{"name": "id", "type": "bigint"}, {"name": "day", "type": "integer"}]}'
CREATE TABLE feed (id text, day integer);
INSERT INTO feed VALUES ('1', 1), ('2', 1);
CREATE PROCEDURE forget() LANGUAGE sql AS 'SELECT reconcile.unregister(relation) FROM reconcile.contracts';

-- Dependencies decide the order: direct, through views and sublinks, and through late-binding views.
SELECT reconcile.register('d', :'doc', 'feed'), reconcile.register('c', :'doc', 'd');
SELECT * FROM reconcile.build();
CREATE VIEW of_c AS SELECT * FROM feed WHERE id IN (SELECT id::text FROM c);
SELECT reconcile.register('b', :'doc', 'of_c');
SELECT * FROM reconcile.build('{b, build.b}');
SELECT reconcile.create_view('late', 'b', :'doc');
CREATE VIEW of_late AS WITH x AS (TABLE late) TABLE x;
SELECT reconcile.register('a', :'doc', 'of_late');
DROP TABLE b;
INSERT INTO feed VALUES ('3', 1);
SELECT * FROM reconcile.build();
CREATE OR REPLACE VIEW of_late AS SELECT * FROM reconcile.conform_as(source => 'b', shape => NULL::a);
SELECT relation FROM reconcile.build('{a, b}');

-- MANUAL keeps the order given, so b is built from the old c.
INSERT INTO feed VALUES ('4', 1);
SET reconcile.scheduler = MANUAL;
SELECT * FROM reconcile.build('{b, d, c}');
RESET reconcile.scheduler;

-- A cycle is named; a source may read its own target.
SELECT reconcile.register('d', :'doc', 'late');
SELECT * FROM reconcile.build();
CALL forget();
CREATE VIEW newer AS SELECT * FROM feed WHERE id::bigint > (SELECT max(id) FROM a);
SELECT reconcile.register('a', :'doc', 'newer', 'APPEND');
SELECT * FROM reconcile.build();
CALL forget();

-- A source depends on a target that is its partition, or its parent.
CREATE TABLE whole (id bigint, day integer) PARTITION BY LIST (day);
CREATE TABLE piece PARTITION OF whole FOR VALUES IN (1);
SELECT reconcile.register('a', :'doc', 'whole'), reconcile.register('piece', :'doc', 'feed');
SELECT * FROM reconcile.build();
SELECT reconcile.register('a', :'doc', 'piece'), reconcile.register('whole', :'doc', 'feed');
SELECT * FROM reconcile.build('{a, whole}');
CALL forget();

-- The mode: the argument, the document, the setting; all as they were at registration.
SET reconcile.output_mode = APPEND;
SELECT reconcile.register('by_setting', :'doc', 'feed'),
	reconcile.register('by_document', :'doc'::jsonb || '{"primaryKey": ["id"], "policies": {"outputMode": "upsert"}}', 'feed'),
	reconcile.register('by_argument', :'doc'::jsonb || '{"policies": {"outputMode": "UPDATE"}}', 'feed', 'ignore_if_exists');
RESET reconcile.output_mode;
SELECT relation, mode, source FROM reconcile.contracts ORDER BY 1;
SELECT relation, written FROM reconcile.build();
SELECT relation, written FROM reconcile.build();
SELECT (SELECT count(*) FROM by_argument) AS ignored, (SELECT count(*) FROM by_document) AS updated,
	(SELECT count(*) FROM by_setting) AS appended;

-- All or nothing
SELECT reconcile.register('d', :'doc', 'feed', 'ERROR_IF_EXISTS');
SELECT * FROM reconcile.build();
SELECT count(*) FROM by_setting;
CALL forget();

-- The write follows the frozen row policies.
SET reconcile.output_type_mismatch_policy = ERROR;
SELECT reconcile.register('d', :'doc', 'feed');
RESET reconcile.output_type_mismatch_policy;
\set VERBOSITY sqlstate
SELECT * FROM reconcile.build();
CALL forget();

-- Only the call consents to a drop; NEVER creates nothing.
SELECT reconcile.register('d');
ALTER TABLE d ADD extra integer;
SELECT * FROM reconcile.build();
SELECT relation, action, written FROM reconcile.build(allow_drop => true);
SELECT * FROM reconcile.build();
SET reconcile.migration_strategy = REPLACE;
SELECT reconcile.register('d', '[{"name": "other", "type": "text"}]');
SELECT * FROM reconcile.build();
SET reconcile.migration_strategy = NEVER;
SELECT reconcile.register('never', :'doc', 'feed');
SELECT * FROM reconcile.build('{never}');
RESET reconcile.migration_strategy;
CALL forget();
\set VERBOSITY terse

-- A table is created after the one that it refers to, and a deferred key is checked in the build.
SELECT reconcile.register('parent', :'doc'::jsonb || '{"primaryKey": ["id"]}', 'feed'),
	reconcile.register('child', :'doc'::jsonb || '{"constraints": [{"name": "up",
		"definition": "FOREIGN KEY (id) REFERENCES parent DEFERRABLE INITIALLY DEFERRED"}]}', 'parent');
SELECT * FROM reconcile.build();
SELECT relation, status FROM reconcile.verify();
CALL forget();

DROP SCHEMA build CASCADE;
