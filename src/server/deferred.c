/*
 * deferred.c
 *		Running a table's deferred constraint checks early.
 *
 * The server refuses to alter a table while checks of its rows are waiting for the commit, as
 * they are after an earlier write in the same transaction.  Only SET CONSTRAINTS runs them
 * early.  It finds constraints by name, so it also affects those of the same name on other
 * tables in the schema.
 *
 * The caller has locked the table, so its constraints cannot change meanwhile.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "server/catalogs.h"
#include "server/deferred.h"

/* The OIDs of the deferrable constraints that have a trigger on the relation. */
static List *
DeferrableConstraints(Oid relid, bool initiallyDeferred)
{
	Relation relation = relation_open(relid, AccessShareLock);
	List *constraints = NIL;

	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (trigger->tgdeferrable && trigger->tginitdeferred == initiallyDeferred)
			constraints = list_append_unique_oid(constraints, trigger->tgconstraint);
	}
	relation_close(relation, NoLock);
	return constraints;
}

/*
 * Is every constraint of this name in the schema deferrable, with the same initial mode?  If
 * not, deferring the name would fail, or would defer a constraint that is meant to be
 * immediate.
 */
static bool
NamesakesAgree(Form_pg_constraint form)
{
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(ConstraintRelationId, InvalidOid, Anum_pg_constraint_connamespace,
							 form->connamespace))
	{
		Form_pg_constraint other = (Form_pg_constraint) GETSTRUCT(tuple);

		if (strcmp(NameStr(other->conname), NameStr(form->conname)) == 0 &&
			(!other->condeferrable || other->condeferred != form->condeferred))
			return false;
	}
	return true;
}

static void
SetConstraint(Form_pg_constraint form, bool deferred)
{
	ConstraintsSetStmt *set = makeNode(ConstraintsSetStmt);

	set->constraints = list_make1(
		makeRangeVar(get_namespace_name(form->connamespace), NameStr(form->conname), -1));
	set->deferred = deferred;
	AfterTriggerSetState(set);
}

/*
 * Run the checks that are waiting on the relation.
 *
 * That makes a constraint immediate, and the server does not tell which mode it had before.  So
 * a constraint is deferred again only if it is INITIALLY DEFERRED, or if running it cleared the
 * last waiting checks, which shows that it was deferred.  Any other stays immediate until the
 * transaction ends.
 *
 * In restricted mode nothing is done, because the session's triggers must not run as another
 * role.
 */
void
DeferredRunNow(Oid relid)
{
	if (InSecurityRestrictedOperation() || !AfterTriggerPendingOnRel(relid))
		return;
	foreach_oid(
		oid, list_concat(DeferrableConstraints(relid, true), DeferrableConstraints(relid, false)))
	{
		Form_pg_constraint form = CatalogsConstraint(oid);

		if (!AfterTriggerPendingOnRel(relid))
			return;
		SetConstraint(form, false);
		if ((form->condeferred || !AfterTriggerPendingOnRel(relid)) && NamesakesAgree(form))
			SetConstraint(form, true);
	}
}
