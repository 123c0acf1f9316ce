/*
 * online_order.c
 *		Which indexes and constraints an online plan deals with before its core.
 *
 * The core is the one transaction that changes the columns.  Other sessions write between
 * the batches, so two things must hold throughout.  A row that is refused both before and
 * after the plan must stay refused, so an old rule goes only when its successors are in
 * force.  A row that is valid both before and after must stay valid, so a new rule waits
 * for the default that satisfies it.
 *
 * These functions only answer questions, about an Alteration whose columns and objects are
 * decided.  "pending" are the ObjectWorks that are not built before the core.
 */
#include "postgres.h"

#include "catalog/pg_depend.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/table/online_order.h"
#include "server/catalogs.h"

static bool
ChangesDefault(const ColumnWork *work)
{
	return work->change->actual != NULL && work->change->expressionChanged;
}

/* Is it a rule, which some rows break, rather than only an index? */
bool
OnlineRefusesRows(const TableObject *object)
{
	return object->unique || object->kind != OBJECT_KIND_INDEX;
}

/* Does the index or constraint read this column? */
static bool
Reads(const Alteration *alteration, const TableObject *object, const ColumnWork *work)
{
	foreach_ptr(FormData_pg_depend, dependent,
				work->action != COLUMN_KEEP
					? work->dependents
					: CatalogsDependents(RelationRelationId, object->relid,
										 work->change->actual->stored->attnum))
		if (ObjectsFind(alteration, dependent->classid, dependent->objid) == object)
			return true;
	return false;
}

/*
 * Does an old key stay through a change of type?  It does if its successor is yet to be
 * built, and its definition still parses over the new types.
 */
bool
OnlineOutlastsRetype(const Alteration *alteration, List *pending, const TableObject *object)
{
	ErrorData *error;

	foreach_ptr(ObjectWork, work, pending)
		if (work->replaces == object && OnlineRefusesRows(object) && OidIsValid(object->indexOid))
			return DiffReparse(alteration->comparison->after, object, &error) != NULL;
	return false;
}

/* Must the core drop the object, to change the columns or to give its name to another? */
bool
OnlineIsInTheWay(const Alteration *alteration, List *pending, const TableObject *object)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		if (object->kind == OBJECT_KIND_PRIMARY_KEY && change->actual != NULL &&
			change->final != NULL && !FieldIsNotNull(change->final) &&
			StringsContain(object->columns, change->actual->name))
			return true;
		/* An old rule may refuse the new default. */
		if (work->action == COLUMN_KEEP ? ChangesDefault(work) && OnlineRefusesRows(object) &&
											  Reads(alteration, object, work)
										: Reads(alteration, object, work) &&
											  (work->action != COLUMN_CONVERT ||
											   !OnlineOutlastsRetype(alteration, pending, object)))
			return true;
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		if (strcmp(diff->requested->name, object->name) == 0)
			return true;

	return false;
}

/*
 * Can the object be built before the core?  Its columns must exist, the core must leave it
 * intact, and its name must not be waiting for a rename.
 */
bool
OnlineCanPrecedeCore(const Alteration *alteration, const ObjectWork *work)
{
	foreach_ptr(Field, field, work->definition->fields)
	{
		const ColumnWork *column = AlterationColumn(alteration, FieldCurrentName(field));
		const Field *actual = column != NULL ? column->change->actual : NULL;

		if (actual == NULL ||
			(column->action != COLUMN_KEEP &&
			 (work->definition->hasExpression || actual->type->sql.oid != field->type->sql.oid ||
			  actual->collationOid != field->collationOid ||
			  alteration->comparison->actual->relkind != RELKIND_RELATION)))
			return false;
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		if (strcmp(diff->actual->name, work->name) == 0)
			return false;
	return true;
}

/*
 * Is the object's index built before the core?  A key over a column whose default changes
 * waits for that default, unless the core drops an old key, which would leave a gap.
 */
bool
OnlinePrecedesCore(const Alteration *alteration, const ObjectWork *work)
{
	bool waits = false;

	if (alteration->subject->plan->coreFirst || !DefinitionHasIndex(work->definition) ||
		!OnlineCanPrecedeCore(alteration, work))
		return false;
	foreach_ptr(Field, field,
				work->definition->unique || work->kind != OBJECT_KIND_INDEX
					? work->definition->fields
					: NIL)
		waits |= ChangesDefault(AlterationColumn(alteration, FieldCurrentName(field)));
	foreach_ptr(TableObject, object, waits ? alteration->drops : NIL)
		if (OidIsValid(object->indexOid) && OnlineRefusesRows(object) &&
			OnlineIsInTheWay(alteration, alteration->builds, object))
			return true;
	return !waits;
}
