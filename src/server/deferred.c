/*
 * deferred.c
 *		Running a table's deferred constraint checks early.
 *
 * The server alters no table while checks of its rows are still waiting for the
 * commit, as they are after an earlier write in the same transaction.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "server/catalogs.h"
#include "server/deferred.h"

/* The names of the deferrable constraints that have a trigger on the relation. */
static List *
ConstraintNames(Oid relid, bool initiallyDeferred)
{
	Relation relation = relation_open(relid, AccessShareLock);
	List *names = NIL;

	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];
		Form_pg_constraint form;

		if (!trigger->tgdeferrable || trigger->tginitdeferred != initiallyDeferred)
			continue;
		form = CatalogsConstraint(trigger->tgconstraint);
		names = lappend(names, makeRangeVar(get_namespace_name(form->connamespace),
											NameStr(form->conname), -1));
	}
	relation_close(relation, NoLock);
	return names;
}

/*
 * Run the waiting checks, and leave their constraints deferred as they were.
 * The server does not tell which a session has deferred, so those that are not
 * INITIALLY DEFERRED are touched only if checks are still waiting without them.
 *
 * In restricted mode nothing is done: the session's triggers must not run as
 * another role.
 */
void
DeferredRunNow(Oid relid)
{
	if (InSecurityRestrictedOperation())
		return;
	for (int initially = 1; initially >= 0 && AfterTriggerPendingOnRel(relid); initially--)
	{
		ConstraintsSetStmt *set = makeNode(ConstraintsSetStmt);

		/* An empty list would mean ALL. */
		set->constraints = ConstraintNames(relid, initially);
		if (set->constraints == NIL)
			continue;
		AfterTriggerSetState(set);
		set->deferred = true;
		AfterTriggerSetState(set);
	}
}
