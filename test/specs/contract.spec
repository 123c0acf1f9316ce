# Contracts in two sessions at once.

setup
{
	CREATE TABLE busy (id integer);
	CREATE TABLE feed AS SELECT 1 AS id;
	CREATE TABLE target (id integer);
	SET reconcile.build_policy = IF_EMPTY;
	SELECT reconcile.register('busy'), reconcile.register('target', NULL, 'feed', 'APPEND');
}

teardown
{
	SELECT count(reconcile.unregister(relation)) FROM reconcile.contracts;
	DROP TABLE busy, feed, target;
}

session a
setup			{ BEGIN; }
step a_lock		{ LOCK busy; }
step a_register	{ SELECT reconcile.register('busy', '[]'); }
step a_monitor	{ CALL reconcile.monitor(fail => false); }
step a_build	{ SELECT action, written FROM reconcile.build(ARRAY['target']); }
step a_commit	{ COMMIT; }

session b
setup			{ SET reconcile.lock_timeout = '10ms'; }
step b_verify	{ SELECT relation, status FROM reconcile.verify(); }
step b_register	{ SELECT reconcile.register('busy', jsonb_build_object('fields', '[]'::jsonb)); }
step b_monitor	{ CALL reconcile.monitor(fail => false); }
step b_build	{ SELECT action, written FROM reconcile.build(ARRAY['target']); }
step b_history	{ SELECT relation, status FROM reconcile.history ORDER BY 1; }

# A locked table does not stop the check of the others.
permutation a_lock b_verify(*) b_history a_commit b_verify

# Each registration gets its own version.
permutation a_register b_register a_commit

# A change is recorded once, and monitor does not wait for an open registration.
permutation a_monitor b_monitor a_commit b_history
permutation a_register b_monitor a_commit b_history

# Only one build finds the target empty.
permutation a_build b_build a_commit
