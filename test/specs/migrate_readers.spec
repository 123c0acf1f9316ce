# A migration deadlocks with no transaction, in whichever order that locks the table and its
# neighbours: the migration gives way to the second access, which may wait a moment for that.
# A brace would end a block here, so documents are written with angle brackets.

setup
{
	CREATE FUNCTION braces(text) RETURNS jsonb RETURN translate($1, '<>', E'\173\175')::jsonb;
	CREATE TABLE up (id bigint PRIMARY KEY);
	CREATE TABLE t (id serial, k int DEFAULT 1, up_id int REFERENCES up, a int, UNIQUE (k, id))
		PARTITION BY RANGE (k);
	CREATE TABLE part PARTITION OF t DEFAULT;
	CREATE TABLE down (k int, id int, FOREIGN KEY (k, id) REFERENCES t (k, id));
	CREATE VIEW v AS SELECT a FROM t;
	CREATE MATERIALIZED VIEW m AS TABLE v;
	CREATE FUNCTION changed(text) RETURNS boolean LANGUAGE sql AS
		'SELECT count(*) > 0 FROM reconcile.migrate(''t'', braces($1))';
}

teardown
{
	DROP MATERIALIZED VIEW m;
	DROP VIEW v;
	DROP TABLE down, t, up;
	DROP FUNCTION changed, braces;
}

session migration
setup { SET reconcile.lock_timeout = '5min'; }
step widen_a { SELECT changed('[<"name": "a", "type": "bigint">]'); }
step widen_id { SELECT changed('[<"name": "id", "type": "bigserial">]'); }
step widen_up_id { SELECT changed('[<"name": "up_id", "type": "bigint">]'); }
step add_key
{
	SELECT changed('<"fields": [], "constraints": [<"definition": "FOREIGN KEY (a) REFERENCES up">]>');
}

session reader
setup { BEGIN; }
step on_table { DO 'BEGIN PERFORM FROM t; END'; }
step on_view { DO 'BEGIN PERFORM FROM v; END'; }
step on_stored_view { DO 'BEGIN PERFORM FROM m; END'; }
step on_partition { DO 'BEGIN PERFORM FROM part; END'; }
step on_down { DO 'BEGIN PERFORM FROM down; END'; }
step on_sequence { DO 'BEGIN PERFORM nextval(''t_id_seq''); END'; }
step write_up { INSERT INTO up VALUES (1); }
step write_table { INSERT INTO t DEFAULT VALUES; }
step commit { COMMIT; }

permutation on_table widen_a on_view(*) commit
permutation on_stored_view widen_a on_view(*) commit
permutation on_partition widen_a on_table(*) commit
permutation write_up add_key write_table(*) commit
permutation write_up widen_up_id write_table(*) commit
permutation on_down widen_id on_table(*) commit
permutation on_sequence widen_id write_table(*) commit
