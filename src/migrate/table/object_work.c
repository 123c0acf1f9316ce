/*
 * object_work.c
 *		Deciding which indexes and constraints to drop, build, rename and validate.
 *
 * The columns have been decided before: one that is dropped or generated anew takes
 * its indexes and constraints with it.
 *
 * No step is made here.  The table's family, if it exists, is locked for reading.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/table/object_work.h"
#include "schema/catalog.h"
#include "schema/catalog_fittings.h"
#include "server/catalogs.h"

/* Note an object to drop.  Foreign keys go first, since they may need one of the others. */
static void
AddDrop(Alteration *alteration, const TableObject *object)
{
	TableObject *drop = unconstify(TableObject *, object);

	if (list_member_ptr(alteration->drops, drop))
		return;
	alteration->drops = object->contype == CONSTRAINT_FOREIGN ? lcons(drop, alteration->drops)
															  : lappend(alteration->drops, drop);
}

static char *
ChooseName(Alteration *alteration, const Definition *definition)
{
	switch (definition->type)
	{
		case CONSTR_PRIMARY:
			return AlterationChooseName(alteration, NIL, "pkey");
		case CONSTR_UNIQUE:
			return AlterationChooseName(alteration, definition->keyNames, "key");
		case CONSTR_EXCLUSION:
			return AlterationChooseName(alteration, definition->keyNames, "excl");
		case CONSTR_FOREIGN:
			return AlterationChooseName(alteration, definition->keyNames, "fkey");
		case CONSTR_CHECK:
			return AlterationChooseName(
				alteration,
				list_length(definition->fields) == 1
					? list_make1(((Field *) linitial(definition->fields))->name)
					: NIL,
				"check");
		default:
			return AlterationChooseName(alteration, definition->keyNames, "idx");
	}
}

/*
 * Make the work the successor of an old object.  It takes over what no document says: the
 * tablespace of the old index and, for a key, its storage options.
 */
void
ObjectsSucceed(const Alteration *alteration, ObjectWork *work, const TableObject *old)
{
	Oid tablespace;
	List *options = NIL;

	work->replaces = old;
	if (!OidIsValid(old->indexOid) || !DefinitionHasIndex(work->definition))
		return;
	tablespace = get_rel_tablespace(old->indexOid);
	if (old->contype != CONSTRAINT_EXCLUSION && old->kind != OBJECT_KIND_INDEX &&
		work->definition->temporal == (CatalogsClass(old->indexOid)->relam != BTREE_AM_OID))
		options = CatalogOptions(old->indexOid);
	if (OidIsValid(tablespace) || options != NIL)
		work->definition = DefinitionStoredAs(
			alteration->comparison->after, work->kind, work->definition,
			OidIsValid(tablespace) ? get_tablespace_name(tablespace) : NULL, options);
}

/*
 * Note an object to build, and the one that it replaces, if any, to drop.  If the name is
 * NULL, or its index would clash with another relation, the object keeps its predecessor's
 * name or gets a new one.
 */
void
ObjectsAddBuild(Alteration *alteration, ObjectKind kind, const char *name, Definition *definition,
				const TableObject *replaces)
{
	ObjectWork *work = palloc0(sizeof(ObjectWork));
	int position = list_length(alteration->builds);

	if (name == NULL ||
		(DefinitionHasIndex(definition) && DiffNameIsHeld(alteration->comparison->table, name)))
		name = replaces != NULL ? replaces->name : ChooseName(alteration, definition);
	*work = (ObjectWork){kind, pstrdup(name), definition};

	/* Keep foreign keys last, since they may need one of the other objects. */
	CHECK_FOR_INTERRUPTS();
	while (definition->type != CONSTR_FOREIGN && position > 0 &&
		   ((ObjectWork *) list_nth(alteration->builds, position - 1))->definition->type ==
			   CONSTR_FOREIGN)
		position--;
	alteration->builds = list_insert_nth(alteration->builds, position, work);
	if (replaces == NULL)
		return;
	ObjectsSucceed(alteration, work, replaces);
	AddDrop(alteration, replaces);
}

static void
DecideDiff(Alteration *alteration, ObjectDiff *diff)
{
	if (diff->requested == NULL)
		AddDrop(alteration, diff->actual);
	else if (diff->actual == NULL || diff->redefined ||
			 (diff->invalid && OidIsValid(diff->actual->indexOid)))
		ObjectsAddBuild(alteration, diff->requested->kind, diff->requested->name, diff->definition,
						diff->actual);
	else
	{
		if (diff->renamed)
			alteration->renames = lappend(alteration->renames, diff);
		if (diff->invalid)
			alteration->validations = lappend(alteration->validations, diff);
	}
}

/* Build an object again as it is, under the name and validity that it is to have. */
static void
Rebuild(Alteration *alteration, const TableObject *object)
{
	Definition *definition = DefinitionParse(alteration->comparison->after, object, TEXT_PRINTED);
	const char *name = object->name;

	foreach_ptr(ObjectDiff, diff, alteration->comparison->objects)
	{
		if (diff->actual != object)
			continue;
		if (diff->renamed)
			name = diff->requested->name;
		definition->notValid &= !diff->invalid;
		alteration->renames = list_delete_ptr(alteration->renames, diff);
		alteration->validations = list_delete_ptr(alteration->validations, diff);
	}
	ObjectsAddBuild(alteration, object->kind, name, definition, object);
}

/*
 * DROP COLUMN takes the column's indexes and constraints with it.  Drop them in steps of
 * their own, so that the plan shows it, and build them again if the column comes back.
 */
static void
DecideCollateral(Alteration *alteration, const ColumnWork *work)
{
	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
	{
		const TableObject *object = ObjectsFind(alteration, dependent->classid, dependent->objid);

		if (object == NULL || ObjectsDropped(alteration, dependent->classid, dependent->objid))
			continue;
		if (work->action == COLUMN_REBUILD)
			Rebuild(alteration, object);
		else if (CompareIsUnmanaged(alteration->comparison, object->name))
			SubjectRefuse(alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
						  psprintf("dropping column \"%s\" would drop the unmanaged %s",
								   work->change->path,
								   ObjectDescription(object->kind, object->name)),
						  "Keep the column, or take the name out of \"unmanaged\".");
		else
			AddDrop(alteration, object);
	}
}

static bool
HasSameKey(const TableObject *old, const ObjectWork *work)
{
	return DefinitionIdentifiesRows(work->definition) &&
		   strcmp(StringsJoin(work->definition->keys, ", "),
				  StringsQuoteNames(CatalogIndexColumns(old->indexOid))) == 0;
}

/*
 * An index that becomes a constraint, or the reverse, differs as one extra object
 * and one missing.  The new one still takes the old one's place, if it has its name
 * or, for the replica identity, its key.
 */
static void
DecideSuccessor(Alteration *alteration, const TableObject *old)
{
	foreach_ptr(ObjectWork, work, alteration->builds)
	{
		if (work->replaces == NULL && DefinitionHasIndex(work->definition) &&
			(strcmp(work->name, old->name) == 0 ||
			 (get_index_isreplident(old->indexOid) && HasSameKey(old, work))))
		{
			ObjectsSucceed(alteration, work, old);
			return;
		}
	}
}

/* Fill in the alteration's drops, builds, renames and validations. */
void
ObjectsDecide(Alteration *alteration)
{
	foreach_ptr(ObjectDiff, diff, alteration->comparison->objects)
		DecideDiff(alteration, diff);
	foreach_ptr(TableObject, old, alteration->drops)
		if (OidIsValid(old->indexOid) && ObjectsReplacement(alteration, old) == NULL)
			DecideSuccessor(alteration, old);
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->action == COLUMN_DROP)
			DecideCollateral(alteration, work);
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->action == COLUMN_REBUILD)
			DecideCollateral(alteration, work);
}
