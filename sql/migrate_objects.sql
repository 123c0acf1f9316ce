\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TABLE t (id int CONSTRAINT t_pkey PRIMARY KEY, a int, b text);
INSERT INTO t VALUES (1, 1, 'x'), (2, 2, NULL);
CREATE TABLE other (id int PRIMARY KEY);
INSERT INTO other VALUES (1), (2);
CREATE FUNCTION keys(keys jsonb, setup text = '', policy text = 'STRICT') RETURNS text
  RETURN outcome(doc('id int NOT NULL; a int; b text', keys), setup, $$SELECT objects('t')$$, policy);

-- Every kind is added, under either policy
SELECT keys(jsonb_build_object('indexes', jsonb_build_array(index)), policy => 'RELAXED') FROM jsonb_array_elements('[
  {"columns": ["A", "b"]},
  {"name": "i", "columns": ["a"], "unique": true},
  {"name": "i", "definition": "using btree (lower(b) text_pattern_ops desc) include (a) where a > 0"},
  {"name": "i", "definition": "using hash (b) with (fillfactor = 50)"},
  {"name": "i", "definition": "using btree (b collate \"C\") nulls not distinct", "unique": true}]') AS index;
SELECT keys(jsonb_build_object('constraints', jsonb_build_array(jsonb_build_object('definition', definition))))
  FROM unnest(ARRAY['check (a > 0)', 'unique (a, b) deferrable', 'unique (id)',
    'foreign key (a) references other on delete cascade', 'foreign key (a) references t',
    'exclude using gist (int4range(id, a, ''[]'') with &&)', 'check (a > 1)', 'check (a > 1) not valid']) AS definition;

-- An absent key is not managed; an empty one means none, which RELAXED does not enforce
\set extras 'CREATE INDEX i ON t (a); ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0)'
SELECT keys('{}', :'extras');
SELECT keys('{"indexes": []}', :'extras');
SELECT policy, keys('{"primaryKey": [], "indexes": [], "constraints": []}', :'extras', policy)
  FROM unnest('{RELAXED,STRICT}'::text[]) AS policy;
-- One that differs is replaced under either
SELECT keys('{"indexes": [{"name": "i", "columns": ["b"]}], "constraints": [{"name": "c", "definition": "check (a < 9)"}]}',
  :'extras', 'RELAXED');
-- One without a name is matched by its definition
SELECT keys('{"primaryKey": ["id"], "indexes": [{"columns": ["a"]}], "constraints": [{"definition": "check (a>0)"}]}', :'extras');
-- So is one whose name another table holds
SELECT keys('{"indexes": [{"name": "other_pkey", "columns": ["a"]}]}');
-- An index becomes a constraint of its name
SELECT keys('{"indexes": [], "constraints": [{"name": "i", "definition": "unique (a)"}]}', :'extras');

-- What differs only by name is renamed, also in a swap and under a foreign key
SELECT outcome(doc('id int; a int; b text', '{"primaryKey": {"name": "k", "columns": ["id"]},
    "indexes": [{"name": "j", "columns": ["a"]}, {"name": "i", "columns": ["b"]}],
    "constraints": [{"name": "d", "definition": "check (a > 0)"}]}'),
  :'extras' || $$; CREATE INDEX j ON t (b); ALTER TABLE other ADD FOREIGN KEY (id) REFERENCES t;
    CREATE VIEW oids AS SELECT indexrelid FROM pg_index UNION SELECT oid FROM pg_constraint;
    CREATE TABLE earlier AS TABLE oids$$,
  $$SELECT objects('t') || ', new: ' || count(*) FROM (TABLE oids EXCEPT TABLE earlier) o$$);

-- A requested primary key makes its columns NOT NULL, also under RELAXED
SELECT outcome(doc('a int', '{"primaryKey": ["a", "id"]}'), '', $$SELECT columns('t') || ', ' || objects('t')$$, 'RELAXED');
SELECT keys('{"primaryKey": ["b"]}');
-- A foreign key to the old key finds the new one, or stops the plan
\set referenced 'ALTER TABLE other ADD CONSTRAINT incoming FOREIGN KEY (id) REFERENCES t ON DELETE CASCADE'
SELECT outcome(doc('id int NOT NULL; a int; b text', '{"primaryKey": ["a"], "constraints": [{"definition": "unique (id)"}]}'),
  :'referenced', $$SELECT objects('t') || '; ' || objects('other')$$);
SELECT outcome(doc('id int NOT NULL; a int; b text', '{"primaryKey": ["a"]}'), :'referenced', naming => 'incoming');

-- CREATE TABLE would fold a UNIQUE into the primary key
SELECT keys('{"primaryKey": ["id"], "constraints": [{"name": "once", "definition": "unique (id)"}]}', 'DROP TABLE t');

-- An invalid index is a difference, and so is an unvalidated constraint unless it is requested so
SELECT keys('{"indexes": [{"name": "i", "columns": ["a"]}]}',
  :'extras' || $$; UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass$$, 'RELAXED');
SELECT existing, requested, keys(jsonb_build_object('constraints',
    jsonb_build_array(jsonb_build_object('name', 'c', 'definition', 'check (a > 0) ' || requested))),
    'ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) ' || existing)
  FROM (VALUES ('NOT VALID', ''), ('NOT VALID', 'NOT VALID'), ('', 'NOT VALID')) AS v (existing, requested);

-- Definitions speak of the columns as they will be
SELECT outcome(doc('id int NOT NULL; n bigint {"renamedFrom": "a"}; b text; c int {"default": 1}',
    '{"indexes": [{"name": "i", "columns": ["n"]}], "constraints": [{"name": "c", "definition": "check (n >= c)"}]}'),
  :'extras', $$SELECT objects('t')$$);
-- A changed collation reaches the index
SELECT outcome(doc('b text {"collation": "C"}'), 'CREATE INDEX i ON t (b)',
  $$SELECT indcollation[0]::regcollation FROM pg_index WHERE indexrelid = 'i'::regclass$$, 'RELAXED');

-- What DROP COLUMN takes with it is in the plan, and its name can be used again
SELECT given(:'extras' || '; CREATE STATISTICS stats ON a, b FROM t', $$SELECT reasons ~ 'index i\M', reasons ~ 'constraint c\M',
  reasons ~ 'stats' FROM (SELECT string_agg(reason, ' ') FROM plan('t', doc('id int NOT NULL; b text'), 'STRICT')) p (reasons)$$);
SELECT outcome(doc('id int NOT NULL; b text', '{"indexes": [{"name": "i", "columns": ["b"]}]}'),
  'CREATE INDEX i ON t (b) WHERE a > 0', $$SELECT objects('t')$$, allow_drop => true);

-- unmanaged
SELECT outcome(doc('id int NOT NULL; b date', '{"unmanaged": ["A", "b", "i", "c", "t_pkey", "absent"],
  "primaryKey": [], "indexes": [], "constraints": []}'), :'extras', $$SELECT state('t') || ', ' || objects('t')$$);
SELECT outcome(doc('id int NOT NULL; b text', '{"unmanaged": ["i"]}'), :'extras', allow_drop => true, naming => 'index i');

DROP SCHEMA m CASCADE;
