# Two migrations of one table take turns, and the second plans from what the first left.
# A brace would end a block here, so documents are written with angle brackets.

setup
{
	CREATE FUNCTION braces(text) RETURNS jsonb RETURN translate($1, '<>', E'\173\175')::jsonb;
	CREATE TABLE t (id int, price int);
	INSERT INTO t VALUES (1, 15);
	CREATE TABLE wanted (name, document) AS VALUES
		('cents', '[<"name": "price", "type": "bigint", "using": "price * 100">]'),
		('note', '[<"name": "note", "type": "text", "default": "''new''">]'),
		('index', '<"fields": [], "indexes": [<"columns": ["id"]>]>');
	CREATE FUNCTION changed(text) RETURNS boolean LANGUAGE sql AS
		'SELECT count(*) > 0 FROM wanted, reconcile.migrate(''t'', braces(document)) WHERE name = $1';
}

teardown
{
	DROP TABLE IF EXISTS t, t_old, wanted;
	DROP FUNCTION changed, braces;
}

session a
setup { SET reconcile.lock_timeout = '5min'; BEGIN; }
step a_cents { SELECT changed('cents'); }
step a_index { SELECT changed('index'); }
step a_swap { ALTER TABLE t RENAME TO t_old; CREATE TABLE t AS SELECT 2 AS id, 25 AS price; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET reconcile.lock_timeout = '5min'; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM wanted; }
step b_cents { SELECT changed('cents'); }
step b_note { SELECT changed('note'); }
step b_index { SELECT changed('index'); }
step b_commit { COMMIT; }

session reader
step read { BEGIN; SELECT count(*) FROM t; }
step read_end { COMMIT; }
step rows { TABLE t; }
step indexes { SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass; }

# The price is multiplied once.
permutation a_cents b_cents a_commit rows
permutation a_cents b_cents a_rollback rows
permutation b_snapshot a_cents b_cents a_commit b_commit rows

permutation a_cents b_note a_commit rows

# CREATE INDEX's own lock would let both in.
permutation a_index b_index a_commit indexes

# Both have planned, and neither keeps a weak lock that the other would wait for.
permutation read a_cents b_cents read_end a_commit rows

# The name comes to mean another table during the wait.
permutation read a_swap b_cents read_end a_commit rows
