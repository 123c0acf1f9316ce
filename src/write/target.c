/*
 * target.c
 *		Checking and locking a write's target.
 *
 * The checks are against the current role, and the locks last until the transaction ends.
 * The lock on the target's name, where a mode needs it, is taken before the lock on the
 * table.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "server/catalogs.h"
#include "write/target.h"

/*
 * Refuse an overwrite whose DELETE would miss rows of the target, or would reach other rows
 * through the ON DELETE action of a foreign key.  The target and its partitions are locked.
 */
static void
CheckOverwrite(const NamedRelation *target)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot overwrite %s above READ COMMITTED", target->sql),
				errdetail("Rows that were committed after the transaction's snapshot would stay."),
				errhint("Use BEGIN ISOLATION LEVEL READ COMMITTED."));

	foreach_oid(member, get_rel_relkind(target->relid) == RELKIND_PARTITIONED_TABLE
							? RelationFamily(target->relid)
							: list_make1_oid(target->relid))
	{
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, member, ANY_SUBOBJECT))
		{
			Form_pg_constraint form;

			if (dependent->classid != ConstraintRelationId)
				continue;
			form = CatalogsConstraint(dependent->objid);
			if (form->confrelid == member && form->confdeltype != FKCONSTR_ACTION_NOACTION &&
				form->confdeltype != FKCONSTR_ACTION_RESTRICT)
				ereport(
					ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg(
						"cannot overwrite %s: %s would delete or change the rows that refer to it",
						target->sql, CatalogsDescribe(ConstraintRelationId, form->oid)),
					errhint("Use the mode UPDATE."));
		}
	}
}

/*
 * Refuse a target that is not a table, or that the role may not write.  The executor checks
 * rights too, but only after we have locked the table.  Without this check, any role could
 * block a table's users by asking to overwrite it.
 */
static void
CheckTarget(const NamedRelation *target, OutputMode mode)
{
	char relkind = get_rel_relkind(target->relid);
	bool inserts = pg_class_aclcheck(target->relid, GetUserId(), ACL_INSERT) == ACLCHECK_OK ||
				   pg_attribute_aclcheck_all(target->relid, GetUserId(), ACL_INSERT, ACLMASK_ANY) ==
					   ACLCHECK_OK;

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot write %s, which is not a table", target->sql),
				errhint("Name a table or a foreign table."));
	if (!inserts || (mode == MODE_OVERWRITE &&
					 pg_class_aclcheck(target->relid, GetUserId(), ACL_DELETE) != ACLCHECK_OK))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", target->sql),
				errhint("Writing needs the privilege INSERT, and overwriting also DELETE."));
}

/*
 * Find, check and lock the target, which must exist.  It is checked before the lock, and
 * again after it, because by then the name may mean another table.
 *
 * Overwriting keeps out other writers, but no readers.  The two modes that ask whether the
 * target has rows also lock its name: such writes take turns, so that only one finds it
 * empty.
 */
NamedRelation *
WriteLockTarget(const WriteRequest *request)
{
	NamedRelation *target = RelationFind(request->target, NoLock, false);

	CheckTarget(target, request->mode);
	if (request->mode >= MODE_IGNORE_IF_EXISTS)
		RelationLockName(target);
	target = RelationFind(
		request->target, request->mode == MODE_OVERWRITE ? ExclusiveLock : RowExclusiveLock, false);
	CheckTarget(target, request->mode);
	if (request->mode != MODE_OVERWRITE)
		return target;

	/* Lock the partitions too, because other sessions can write to them directly. */
	if (get_rel_relkind(target->relid) == RELKIND_PARTITIONED_TABLE)
		find_all_inheritors(target->relid, ExclusiveLock, NULL);
	CheckOverwrite(target);
	return target;
}
