\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TABLE t (id int, s text, n numeric);
INSERT INTO t VALUES (1, '1', 1.2), (2, 'two', 1.4), (3, NULL, 3), (3, 'three', NULL);
CREATE TABLE other (id int PRIMARY KEY);
INSERT INTO other VALUES (1), (3);
-- The findings, and then whether the migration agrees.
CREATE FUNCTION findings(requested jsonb, setup text = '', lossy boolean = false) RETURNS text
  RETURN coalesce((SELECT string_agg(finding, ' ') FROM given(setup,
      format('SELECT path, rows, example FROM preflight(''t'', %L, ''STRICT'', %L)', requested, lossy)) AS finding), 'none')
    || ' -> ' || outcome(requested, setup, 'SELECT ''migrates''', allow_lossy => lossy);

SELECT findings(doc('id bigint; s text; n numeric; c int NOT NULL {"default": 1}'));
SELECT findings(doc('a int NOT NULL'), 'DROP TABLE t');

-- Values that do not convert, would change, or would be dropped
SELECT * FROM preflight('t', doc('id int; s int NOT NULL; n int'), 'STRICT');
SELECT findings(doc('id int; s varchar(3); n numeric'), '', lossy) FROM unnest('{f,t}'::boolean[]) AS lossy;
SELECT findings(doc('id int; n numeric'));
SELECT count(*) FROM preflight('t', doc('id int; s int'), 'RELAXED');

-- NULLs, also in new and filled columns
SELECT findings(doc('id int; s text NOT NULL; n numeric; c int NOT NULL'));
SELECT findings(doc('id int; s text NOT NULL {"using": "coalesce(s, '''')"}; n numeric; c numeric NOT NULL {"using": "n"}'));
SELECT findings(doc('id int; s text; n numeric; c required'), 'CREATE DOMAIN required AS int NOT NULL');

-- Keys and constraints
SELECT findings(doc('id int; s text; n numeric', keys)) FROM jsonb_array_elements('[
  {"primaryKey": ["id"]},
  {"indexes": [{"name": "u", "unique": true, "definition": "(id) where n > 0"}]},
  {"indexes": [{"name": "u", "unique": true, "definition": "(left(s, 1))"}]},
  {"constraints": [{"name": "c", "definition": "check (n > 2)"}]},
  {"constraints": [{"name": "c", "definition": "check (n > 2) not valid"}]},
  {"constraints": [{"name": "f", "definition": "foreign key (id) references other"}]},
  {"constraints": [{"name": "x", "definition": "exclude (id with =)"}]}]') AS keys;
SELECT findings(doc('id int; s text; n numeric; c int', '{"constraints": [{"name": "u", "definition": "unique nulls not distinct (c)"}]}'));

-- They are checked on the rows as they will be, also those that stay and those of other tables
SELECT findings(doc('id int; s text; n int'), 'ALTER TABLE t ADD CONSTRAINT u UNIQUE (n)', true);
SELECT findings(doc('id numeric; s text; n numeric'), 'ALTER TABLE t ADD CONSTRAINT c CHECK (id / 4 = 0)');
SELECT findings(doc('id bigint {"using": "id + 10"}'), 'DROP TABLE t; CREATE TABLE t (id int UNIQUE); INSERT INTO t VALUES (1), (3);
  ALTER TABLE other ADD CONSTRAINT incoming FOREIGN KEY (id) REFERENCES t (id)');

-- Replacing loses every row
SELECT path, rows FROM preflight('t', doc('id bigint', '{"policies": {"migrationStrategy": "REPLACE"}}'));

-- Rows that row security hides are not passed as clean
CREATE ROLE regress_migrate_owner;
SELECT given('ALTER TABLE t OWNER TO regress_migrate_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  SET ROLE regress_migrate_owner', $$SELECT answer('SELECT count(*) FROM preflight(''t'', doc(''id int; s int; n numeric''), ''STRICT'')')$$);
DROP ROLE regress_migrate_owner;

DROP SCHEMA m CASCADE;
