# Two creators of one table, or of one type, take turns.
# A brace would end a block here, so documents are written with angle brackets.

setup
{
	CREATE FUNCTION braces(text) RETURNS jsonb RETURN translate($1, '<>', E'\173\175')::jsonb;
	CREATE FUNCTION changed(text, text) RETURNS boolean LANGUAGE sql AS
		'SELECT count(*) > 0 FROM reconcile.migrate($1, braces($2))';
}

teardown
{
	DROP TABLE IF EXISTS t, other;
	DROP TYPE IF EXISTS place;
	DROP FUNCTION changed, braces;
}

session a
setup { BEGIN; }
step a_create { SELECT changed('t', '[<"name": "id", "type": "serial">]'); }
step a_type
{
	SELECT changed('other', '[<"name": "at", "type":
		<"kind": "struct", "name": "place", "fields": [<"name": "zip", "type": "text">]>>]');
}
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET reconcile.lock_timeout = '5min'; }
step b_same { SELECT changed('public.t', '[<"name": "id", "type": "serial">]'); }
step b_more { SELECT changed('t', '[<"name": "note", "type": "text">]'); }
step b_type
{
	SELECT changed('t', '[<"name": "at", "type":
		<"kind": "struct", "name": "place", "fields": [<"name": "zip", "type": "text">]>>]');
}
step columns { TABLE t; }

permutation a_create b_same a_commit columns
permutation a_create b_same a_rollback columns
permutation a_create b_more a_commit columns

# Another name does not wait.
permutation a_type b_same a_commit columns

# Two tables that need the same new type.
permutation a_type b_type a_commit columns
