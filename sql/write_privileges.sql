\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET search_path = public, reconcile;
SET client_min_messages = warning;
CREATE ROLE regress_writer;
CREATE TABLE t (id int PRIMARY KEY, v int, secret text NOT NULL DEFAULT 'hidden');
CREATE TABLE s (id int, v int, private text);
INSERT INTO t VALUES (1, 1);
INSERT INTO s VALUES (2, 2, 'private');

-- What each mode answers as that role; nothing is kept
CREATE FUNCTION outcomes(target text, source text, evolve boolean = false) RETURNS text
LANGUAGE plpgsql SET role = regress_writer AS $$
DECLARE mode text; outcome text; outcomes text;
BEGIN
  FOREACH mode IN ARRAY '{APPEND,OVERWRITE,UPDATE,IGNORE_IF_EXISTS}'::text[] LOOP
    BEGIN
      outcome := write(target, source, mode, evolve => evolve);
      RAISE SQLSTATE 'UNDO1';
    EXCEPTION WHEN SQLSTATE 'UNDO1' THEN NULL; WHEN OTHERS THEN outcome := SQLSTATE;
    END;
    outcomes := concat_ws(' ', outcomes, mode, outcome);
  END LOOP;
  RETURN outcomes;
END $$;

-- Each mode needs what its statement needs, and only the columns that it uses
GRANT SELECT (id, v) ON s TO regress_writer;
SELECT outcomes('t', 's');
GRANT INSERT (id, v) ON t TO regress_writer;
SELECT outcomes('t', 's');
GRANT DELETE ON t TO regress_writer;
SELECT outcomes('t', 's');
GRANT SELECT (id, v), UPDATE (v) ON t TO regress_writer;
SELECT outcomes('t', 's');
SELECT outcomes('t', 's', evolve => true);
SELECT outcomes('missing', 's');
REVOKE SELECT ON s FROM regress_writer;
SELECT outcomes('t', 's');

-- No expression reads more than the caller may
GRANT SELECT (id) ON s TO regress_writer;
SET ROLE regress_writer;
SELECT * FROM write('t', 's', 'APPEND', requested => '[{"name": "id", "type": "bigint", "using": "length(private)"}]');
SELECT * FROM write_query('t', 'SELECT length(private) AS id FROM s', 'APPEND');
SELECT * FROM write('pg_temp.copy', 's', 'APPEND');
SELECT * FROM write_query('t', $$SELECT 5 AS id, 'mine' AS secret$$, 'APPEND');
SELECT * FROM write_query('t', 'SELECT 5 AS id', 'OVERWRITE', '{"secret": "hidden"}');
RESET ROLE;
TABLE t;

-- Row policies of the source: a hidden row is not written, counted, or quoted in an error
CREATE TABLE guarded (owner text, id text);
INSERT INTO guarded VALUES ('other', 'not a number'), ('regress_writer', '7'), ('other', '8');
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (owner = current_user);
GRANT SELECT ON guarded TO regress_writer;
SELECT outcomes('t', 'guarded');

-- and of the target: other roles' rows are not deleted, updated or forged
CREATE TABLE shared (id int PRIMARY KEY, owner text DEFAULT current_user, v int);
INSERT INTO shared VALUES (1, 'other', 1), (2, 'regress_writer', 2);
ALTER TABLE shared ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON shared USING (owner = current_user);
GRANT ALL ON shared TO regress_writer;
SET ROLE regress_writer;
SELECT * FROM write('shared', 'guarded', 'OVERWRITE', '{"id": 7}', on_error => 'skip');
SELECT * FROM write('shared', 'guarded', 'OVERWRITE');
SELECT * FROM write_query('shared', 'SELECT 1 AS id, 9 AS v', 'UPDATE');
SELECT * FROM write_query('shared', $$SELECT 3 AS id, 'other' AS owner$$, 'APPEND');
SELECT * FROM write_query('shared', 'SELECT 3 AS id', 'OVERWRITE', '{"owner": "other"}');
SET row_security = off;
SELECT * FROM write('shared', 'guarded', 'OVERWRITE');
RESET row_security;
RESET ROLE;
TABLE shared ORDER BY id;

DROP TABLE t, s, guarded, shared;
DROP FUNCTION outcomes;
DROP ROLE regress_writer;
