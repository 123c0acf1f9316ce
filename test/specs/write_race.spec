# Two writes at once that create, evolve, update or ask about the same target.

setup
{
  CREATE TABLE t (id int PRIMARY KEY, a int, b int);
  CREATE TABLE child (id int);
}

teardown { DROP TABLE IF EXISTS child, t, made; }

session a
setup { SET client_min_messages = warning; BEGIN; }
step a_create { SELECT * FROM reconcile.write_query('made', 'SELECT 1 AS id', 'OVERWRITE'); }
step a_first { SELECT * FROM reconcile.write_query('t', 'SELECT 1 AS id', 'ERROR_IF_EXISTS'); }
step a_update { SELECT * FROM reconcile.write_query('t', 'SELECT 1 AS id, 1 AS a', 'UPDATE'); }
step a_evolve { SELECT * FROM reconcile.write_query('t', 'SELECT 1 AS id, 1 AS c', 'APPEND', evolve => true); }
step a_refer { ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t ON DELETE CASCADE; }
step a_commit { COMMIT; }

session b
setup { SET client_min_messages = warning; }
step b_create { SELECT * FROM reconcile.write_query('made', 'SELECT 2 AS id', 'OVERWRITE'); }
step b_create_other { SELECT * FROM reconcile.write_query('made', 'SELECT 2 AS id, 2 AS x', 'APPEND'); }
step b_first { SELECT * FROM reconcile.write_query('t', 'SELECT 2 AS id', 'IGNORE_IF_EXISTS'); }
step b_update { SELECT * FROM reconcile.write_query('t', 'SELECT 1 AS id, 2 AS b', 'UPDATE'); }
step b_evolve { SELECT * FROM reconcile.write_query('t', 'SELECT 2 AS id, 2::bigint AS c', 'APPEND', evolve => true); }
step b_overwrite
{
  DO $$ BEGIN PERFORM reconcile.write('t', 't', 'OVERWRITE');
  EXCEPTION WHEN dependent_objects_still_exist THEN RAISE WARNING 'refused'; END $$;
}
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step b_commit { COMMIT; }
step made { SELECT * FROM made ORDER BY id; }
step t { SELECT * FROM t ORDER BY id; }

# The second creator finds the table and, without evolve, leaves its columns alone.
permutation a_create b_create a_commit made
permutation a_create b_create_other a_commit made

# Only one finds the target empty, whatever its snapshot.
permutation a_first b_first a_commit t
permutation b_snapshot a_first b_first a_commit b_commit t

permutation a_update b_update a_commit t
permutation a_evolve b_evolve a_commit t

# A foreign key that comes during the wait is seen.
permutation a_refer b_overwrite a_commit
