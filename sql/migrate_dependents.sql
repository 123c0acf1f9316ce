\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\i :root/sql/include/facts.sql
\set ECHO all

CREATE ROLE regress_migrate_owner;
CREATE ROLE regress_migrate_reader;
CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, s varchar(5));
INSERT INTO t VALUES (1, 7, 'x');
GRANT SELECT ON t TO regress_migrate_owner;
SELECT doc('id bigint; a bigint; s varchar(9)') AS wider \gset

-- The comparison itself sees a loss
SELECT kept(doc('id int NOT NULL; a int NOT NULL; s varchar(5)'), $$COMMENT ON COLUMN t.a IS 'note'$$, 'STRICT') ~ 'lost t a .* note';

-- Views: stacked, with owner, options, grants by several roles, comments, defaults, triggers and rules
SELECT kept(:'wider', $$
  CREATE VIEW v1 (k, n, s) WITH (security_barrier, security_invoker) AS TABLE t WITH LOCAL CHECK OPTION;
  CREATE VIEW v2 AS SELECT n, t.id FROM v1 JOIN t ON t.id = k;
  CREATE VIEW v3 AS SELECT v2.n, v1 FROM v1, v2;
  CREATE VIEW grouped AS SELECT id, s FROM t GROUP BY id;
  ALTER VIEW v1 OWNER TO regress_migrate_owner;
  ALTER VIEW v1 ALTER n SET DEFAULT 3;
  REVOKE DELETE ON v1 FROM regress_migrate_owner;
  GRANT SELECT ON v2 TO regress_migrate_owner WITH GRANT OPTION;
  GRANT UPDATE (n), SELECT (k) ON v1 TO regress_migrate_reader, PUBLIC;
  SET ROLE regress_migrate_owner; GRANT SELECT ON v2 TO regress_migrate_reader; RESET ROLE;
  COMMENT ON VIEW v1 IS 'it''s'; COMMENT ON COLUMN v2.n IS 'n';
  CREATE TRIGGER instead INSTEAD OF DELETE ON v2 FOR EACH ROW EXECUTE FUNCTION pass('arg');
  CREATE RULE nothing AS ON INSERT TO v2 DO INSTEAD NOTHING; COMMENT ON RULE nothing ON v2 IS 'r'$$);
SELECT outcome(:'wider', 'CREATE VIEW v1 AS SELECT a FROM t; CREATE VIEW v2 AS TABLE v1', $$SELECT state('v2')$$, 'RELAXED');
-- Default privileges do not reach a rebuilt view
SELECT kept(:'wider', $$CREATE VIEW v AS TABLE t; CREATE VIEW w AS TABLE t; ALTER VIEW w OWNER TO regress_migrate_owner;
  ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
  ALTER DEFAULT PRIVILEGES IN SCHEMA m GRANT ALL ON TABLES TO regress_migrate_reader$$);
-- Materialized views, filled and not
SELECT kept(:'wider', $$
  CREATE MATERIALIZED VIEW mv WITH (fillfactor = 50, toast.autovacuum_enabled = false) AS SELECT id, s::text FROM t;
  CREATE MATERIALIZED VIEW unfilled AS TABLE mv WITH NO DATA;
  CREATE UNIQUE INDEX mv_id ON mv (id) WITH (fillfactor = 60); COMMENT ON INDEX mv_id IS 'i';
  ALTER MATERIALIZED VIEW mv OWNER TO regress_migrate_owner, CLUSTER ON mv_id, ALTER s SET STORAGE EXTERNAL,
    ALTER id SET STATISTICS 7$$);

-- Row policies, also of other tables
SELECT kept(:'wider', $$ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY p ON t AS RESTRICTIVE FOR UPDATE TO regress_migrate_reader, regress_migrate_owner
    USING (a > 0) WITH CHECK (s <> ''); COMMENT ON POLICY p ON t IS 'p';
  CREATE TABLE o (id int); CREATE POLICY q ON o FOR SELECT USING (id IN (SELECT id FROM t))$$);

-- Triggers and rules, in each enabled state
SELECT state, kept(:'wider', format($$
  CREATE TRIGGER g BEFORE UPDATE OF a ON t FOR EACH ROW WHEN (OLD.s <> NEW.s) EXECUTE FUNCTION pass();
  CREATE CONSTRAINT TRIGGER later AFTER UPDATE OF a ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass();
  CREATE RULE r AS ON DELETE TO t WHERE OLD.a > 0 DO INSTEAD NOTHING;
  COMMENT ON TRIGGER g ON t IS 'g'; ALTER TABLE t %1$s TRIGGER g, %1$s TRIGGER later, %1$s RULE r$$, state))
  FROM unnest('{ENABLE,DISABLE,ENABLE REPLICA,ENABLE ALWAYS}'::text[]) AS state;
SELECT kept(doc('a bigint'), $$DROP TABLE t; CREATE TABLE t (z int, a int) PARTITION BY LIST (z);
  CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t DEFAULT;
  CREATE TRIGGER g AFTER UPDATE OF a ON t FOR EACH ROW EXECUTE FUNCTION pass(); ALTER TABLE t2 DISABLE TRIGGER g$$);

-- A generated column comes back with its indexes, constraints, grants, options and readers
SELECT kept(:'wider', $$ALTER TABLE t ADD g text COLLATE "C" GENERATED ALWAYS AS (a::text) STORED NOT NULL UNIQUE CHECK (g <> '');
  CREATE INDEX g_part ON t (id) WHERE g > ''; COMMENT ON INDEX g_part IS 'i'; COMMENT ON COLUMN t.g IS 'g';
  ALTER TABLE t ALTER g SET STORAGE MAIN, ALTER g SET STATISTICS 5, ALTER g SET (n_distinct = 3);
  GRANT SELECT (g) ON t TO PUBLIC; CREATE VIEW v AS SELECT g FROM t; CREATE TABLE o (g text COLLATE "C" REFERENCES t (g))$$);

-- Incoming foreign keys
SELECT kept(:'wider', $$CREATE TABLE o (id int CONSTRAINT fk REFERENCES t ON DELETE CASCADE DEFERRABLE, n int);
  INSERT INTO o VALUES (1, 404); ALTER TABLE o ADD FOREIGN KEY (n) REFERENCES t NOT VALID;
  COMMENT ON CONSTRAINT fk ON o IS 'fk'$$);

-- A column's collation, storage and compression, also where a partition has its own
SELECT kept(:'wider', $$ALTER TABLE t ALTER s TYPE varchar(5) COLLATE "C";
  ALTER TABLE t ALTER s SET STORAGE EXTERNAL, ALTER s SET COMPRESSION pglz$$);
SELECT kept(doc('s text; a bigint {"default": 1}'), $$DROP TABLE t;
  CREATE TABLE t (z int, a int DEFAULT 1, s varchar(5)) PARTITION BY LIST (z); CREATE TABLE t1 PARTITION OF t DEFAULT;
  ALTER TABLE t1 ALTER s SET STORAGE EXTERNAL, ALTER a SET DEFAULT 9$$);

-- The replica identity survives a change of type and a new definition, or stops the plan
\set published 'CREATE UNIQUE INDEX u ON t (a); ALTER TABLE t REPLICA IDENTITY USING INDEX u, CLUSTER ON u; CREATE PUBLICATION p FOR TABLE t'
SET client_min_messages = error;
SELECT kept(:'wider', :'published');
SELECT outcome(doc('', '{"indexes": [{"name": "u", "columns": ["a", "id"], "unique": true}]}'), :'published',
  'UPDATE t SET a = 8 RETURNING a', 'RELAXED');
SELECT outcome(schema_of('t'), :'published', naming => 'index u');
SELECT outcome(schema_of('t') || '{"primaryKey": []}', 'CREATE PUBLICATION p FOR TABLE t', naming => 't_pkey');

-- A view keeps its column names when the table's change
SELECT outcome(doc('n bigint {"renamedFrom": "a"}'), 'CREATE VIEW v AS SELECT a FROM t', $$SELECT state('v')$$, 'RELAXED');

-- The plan reports a view whose expressions change their type
SELECT given(setup, $$SELECT count(*) FROM plan('t', doc('a numeric')) WHERE reason ~ 'view m.v;.*(numeric|new column types)'$$)
  FROM unnest(ARRAY['CREATE VIEW v AS SELECT a / 2 AS half FROM t', 'CREATE VIEW v AS SELECT id FROM t WHERE a / 2 = 3']) AS setup;

-- A view keeps its functions under a search_path that has others of their names first
SELECT outcome(:'wider', $$CREATE VIEW v AS SELECT a, upper(s) FROM t;
  CREATE FUNCTION upper(text) RETURNS text RETURN 'other'; SET search_path = m, reconcile, pg_catalog$$,
  $$SELECT contents('v')$$, 'RELAXED');

DROP OWNED BY regress_migrate_owner;
DROP ROLE regress_migrate_owner, regress_migrate_reader;

DROP SCHEMA m CASCADE;
