/*
 * online_order.c
 *		Which indexes and constraints an online plan deals with before its core.
 *
 * The core is the one transaction that changes the columns.  Writers work before and
 * after it.  A row that is refused before and after the plan must be refused then too,
 * so a rule goes only when its successors are in force.  One that is valid before and
 * after must be valid then too, so a new rule waits for the default that satisfies it.
 *
 * "pending" are the ObjectWorks that are not built before the core.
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

/* A key whose successor is yet to be built stays through a change of type, if the server can keep it. */
bool
OnlineOutlastsRetype(const Alteration *alteration, List *pending, const TableObject *object)
{
	ErrorData *error;

	foreach_ptr(ObjectWork, work, pending)
		if (work->replaces == object && OnlineRefusesRows(object) && OidIsValid(object->indexOid))
			return DiffReparse(alteration->comparison->after, object, &error) != NULL;
	return false;
}

/* Must the object go before the columns change, or before another is renamed? */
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

/* Do the changes to the columns leave the object as it is, and is its name free? */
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
 * Is the index to be built before the columns change?  A key over a column whose
 * default changes waits for that default, unless an old key cannot wait for it.
 */
bool
OnlinePrecedesCore(const Alteration *alteration, const ObjectWork *work)
{
	bool waits = false;

	if (!DefinitionHasIndex(work->definition) || !OnlineCanPrecedeCore(alteration, work))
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
