\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

-- Creating a table
SELECT outcome(doc($$Id bigserial; n int {"identity": "by default", "sequence": {"start": 5}};
    s varchar(9) NOT NULL {"default": "'x'", "collation": "C", "description": "text"};
    g int {"generated": "n * 2"}; l array<long>; j map<string,int>; u int {"using": "gone", "renamedFrom": "was"}$$),
  probe => $$INSERT INTO t DEFAULT VALUES RETURNING columns('t') || ' = ' || t::text$$);
SELECT outcome('[]', probe => $$SELECT contents('t')$$);

CREATE TABLE t (a int, b text);
INSERT INTO t VALUES (1, 'x'), (2, NULL);
CREATE FUNCTION both_policies(fields text, setup text = '') RETURNS SETOF text BEGIN ATOMIC
  SELECT policy || ' ' || outcome(doc(fields), setup, policy => policy, allow_drop => true)
  FROM unnest('{RELAXED,STRICT}'::text[]) AS policy;
END;

-- Adding and dropping; order and case do not count
SELECT both_policies('c date; a int; d int NOT NULL {"default": 7}');
SELECT both_policies('B text; A int');
SELECT outcome(doc('A int; b text', '{"caseSensitive": true}'), policy => 'RELAXED');
SELECT outcome(doc('aa int'), 'ALTER TABLE t ADD "Aa" int, ADD "aA" int', policy => 'RELAXED');
SELECT outcome(doc('a int; b text; c int NOT NULL'), naming => '"c"');
SELECT outcome(doc('a int; b text; c int NOT NULL'), 'TRUNCATE t');

-- Renaming, also with other changes at once
SELECT both_policies('n bigint NOT NULL {"renamedFrom": ["older", "a"], "default": 0}; b text');
SELECT outcome(doc('a int; b text; c int {"renamedFrom": "a"}'));
SELECT outcome(doc('a int; b text {"renamedFrom": "gone"}'));
SELECT outcome(doc('b int {"renamedFrom": "a"}'), allow_drop => true);
SELECT outcome(doc('a text {"renamedFrom": "b"}; b int {"renamedFrom": "a"}'));

-- Types: wider, narrower, neither, and no common type but text
SELECT both_policies('a numeric; b text');
SELECT both_policies('a smallint; b varchar(1)');
SELECT both_policies('a real; b text');
SELECT both_policies('a text; b text');
SELECT both_policies('a boolean; b text', 'DELETE FROM t WHERE a = 2');
SELECT both_policies('a numeric(5,3); b text', 'ALTER TABLE t ALTER a TYPE numeric(5,1)');

-- Nullability
SELECT both_policies('a int NOT NULL; b text');
SELECT both_policies('a int; b text NOT NULL');
SELECT both_policies('a int; b text', 'ALTER TABLE t ALTER a SET NOT NULL');
SELECT both_policies('a int {"nullable": true}; b text', 'ALTER TABLE t ALTER a SET NOT NULL');

-- Default, collation and description: set, changed, unsaid, and through a change of type
\set dressed 'ALTER TABLE t ALTER a SET DEFAULT 5, ALTER b TYPE varchar(3) COLLATE "C"; COMMENT ON COLUMN t.b IS ''old'''
SELECT both_policies('a int {"default": 6}; b text {"collation": "POSIX", "description": "new"}');
SELECT both_policies('a int {"default": 6}; b varchar(3) {"collation": "POSIX", "description": "new"}', :'dressed');
SELECT both_policies('a int; b varchar(3)', :'dressed');
SELECT both_policies('a bigint; b text', :'dressed');
SELECT outcome(doc('a int; b text', keys), $$COMMENT ON TABLE t IS 'old'$$, $$SELECT obj_description('t'::regclass)$$)
  FROM jsonb_array_elements('[{}, {"description": "new"}, {"description": null}]') AS keys;

-- Generated columns: added, changed, made plain, and under a change of what they read
\set generated 'ALTER TABLE t ADD g int GENERATED ALWAYS AS (a + 1) STORED'
SELECT both_policies('a int; b text; g int {"generated": "a + c"}; c int {"default": 10}');
SELECT both_policies('a int; b text; g int {"generated": "a*10"}', :'generated');
SELECT both_policies('a int; b text; g int', :'generated');
SELECT both_policies('n bigint {"renamedFrom": "a"}; b text; g bigint {"generated": "n+1"}', :'generated');
SELECT outcome(doc('b text; g int {"generated": "a + 1"}'), :'generated', allow_drop => true);
-- A plain column loses its values when it becomes generated
SELECT outcome(doc('a int; b text {"generated": "a::text"}'), allow_drop => consent)
  FROM unnest('{f,t}'::boolean[]) AS consent;

-- Enums, domains and arrays
CREATE TYPE letter AS ENUM ('x', 'y');
CREATE DOMAIN small AS int CHECK (VALUE < 3);
CREATE DOMAIN tiny AS int CHECK (VALUE < 2);
SELECT outcome(doc($$a small; b letter {"default": "'y'"}$$), $$ALTER TABLE t ALTER b SET DEFAULT 'x'$$);
SELECT outcome(doc('a tiny; b text'), naming => '"a"');
SELECT outcome(doc('a int; b letter'), $$INSERT INTO t VALUES (3, 'z')$$, naming => '"b"');
SELECT both_policies('a bigint; b text', 'ALTER TABLE t ALTER a TYPE small, ALTER b TYPE letter USING b::letter');
SELECT both_policies('l bigint[]; e letter[]',
  $$DROP TABLE t; CREATE TABLE t AS SELECT '[0:1][1:1]={{1},{NULL}}'::int[] AS l, '{x}'::text[] AS e$$);

-- using reads the old columns under their old names, also those that go
SELECT outcome(doc('a text {"using": "b"}; b int {"using": "a"}'));
SELECT outcome(doc('n bigint {"renamedFrom": "a", "using": "a * 10"}; b text'));
SELECT outcome(doc('c text NOT NULL {"using": "concat(a, b)", "default": "''new''"}'), allow_drop => true);
SELECT outcome(doc('a int; b text NOT NULL {"using": "coalesce(b, ''none'')"}'));
-- It does not run once the column is as requested
SELECT outcome(doc('a int {"using": "a * 10"}; b text; c int'));

-- from
\set events 'DROP TABLE t; CREATE TABLE t AS SELECT jsonb_array_elements(''[{"u": {"id": "5", "s": "a", "f": 1.5}}, {"u": {"s": null}}]'') AS p'
SELECT outcome(doc('id int {"from": ["p", "u", "id"]}; s text {"from": ["p", "u", "s"]}'), :'events', allow_drop => true);
SELECT outcome(doc('p jsonb; f int {"from": ["p", "u", "f"]}'), :'events', naming => '"f"');
SELECT outcome(doc('p jsonb; id int NOT NULL {"from": ["p", "u", "id"]}'), :'events', naming => '"id"');

-- nullIf and format
SELECT outcome(doc('a int; b date {"nullIf": ["x"], "format": "DD/MM/YYYY"}'), $$INSERT INTO t VALUES (3, '01/02/2030'), (4, ' ')$$);

DROP SCHEMA m CASCADE;
