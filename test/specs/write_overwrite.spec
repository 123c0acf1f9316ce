# Readers see the old rows or the new, and two writers leave one set.

setup
{
  CREATE TABLE t (id int, who text) PARTITION BY RANGE (id);
  CREATE TABLE t_all PARTITION OF t DEFAULT;
  INSERT INTO t VALUES (1, 'old'), (2, 'old');
}

teardown { DROP TABLE t; }

session a
step a_begin { BEGIN; }
step a_write { SELECT * FROM reconcile.write_query('t', 'SELECT 3 AS id, ''a'' AS who', 'OVERWRITE'); }
step a_insert { INSERT INTO t_all VALUES (9, 'inserted'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_write { SELECT * FROM reconcile.write_query('t', 'SELECT 4 AS id, ''b'' AS who', 'OVERWRITE'); }
step b_shift { SELECT * FROM reconcile.write_query('t', 'SELECT id + 10 AS id, who FROM t', 'OVERWRITE'); }
step b_self { SELECT * FROM reconcile.write('t', 't', 'OVERWRITE'); }
step b_insert { INSERT INTO t_all VALUES (9, 'inserted'); }

session r
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step r_read { SELECT * FROM t ORDER BY id; }
step r_commit { COMMIT; }

# A reader does not wait, and an older snapshot keeps the old rows.
permutation a_begin a_write r_read a_commit r_read
permutation r_snapshot a_write r_read r_commit r_read

# The second writer waits, then replaces what the first left.
permutation a_begin a_write b_write a_commit r_read
permutation a_begin a_write b_write a_rollback r_read

# It reads its source only after the wait.
permutation a_begin a_write b_shift a_commit r_read
permutation a_begin a_insert b_self a_commit r_read

# A write straight to a partition comes wholly before or after.
permutation a_begin a_insert b_write a_commit r_read
permutation a_begin a_write b_insert a_commit r_read
