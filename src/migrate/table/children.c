/*
 * children.c
 *		Keeping what a partition or inheritance child has of its own in a column,
 *		when a change of the parent's column reaches down to it.
 *
 * That is its default, storage, options and comment.  The parent's columns have been
 * decided, with their kept defaults, and the children are locked for reading.  A child's
 * column is found by name, since its number may differ from the parent's.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/objects/storage.h"
#include "migrate/table/children.h"
#include "migrate/table/columns.h"
#include "schema/catalog.h"

static bool
HasOwnDefault(const ColumnWork *work, const Field *own)
{
	return own->defaultSql != NULL &&
		   !StringsSame(own->defaultSql, work->change->actual->defaultSql);
}

/*
 * The command that restores a child's own default after the parent's ALTER TABLE has
 * overwritten it; NULL if none is needed.  "converted" is that default as written for the
 * column's new type, or NULL.
 */
static Command *
DefaultCommand(const ColumnWork *work, const Field *own, const char *converted)
{
	const ColumnChange *change = work->change;

	if (converted != NULL || (ColumnRestatesDefault(work) && HasOwnDefault(work, own)))
		return CommandOnField(COMMAND_SET_DEFAULT, own,
							  converted != NULL ? converted : own->defaultSql);

	/* A child that had no default, while its parent had one, must not get the new one. */
	if (ColumnRestatesDefault(work) && own->defaultSql == NULL &&
		change->actual->defaultSql != NULL && FieldValueSource(change->final) == SOURCE_DEFAULT)
		return CommandOnField(COMMAND_DROP_DEFAULT, own, NULL);
	return NULL;
}

static void
PlanColumn(const Alteration *alteration, const ColumnWork *work, Oid child, const Field *own)
{
	Section after = AlterationSection(alteration, PHASE_FINISH_CHILDREN);
	Target target = TargetOnly(child);
	Oid type = work->change->final->type->sql.oid;
	bool retyped = work->action == COLUMN_CONVERT;
	char *converted = retyped && HasOwnDefault(work, own)
						  ? ColumnConvertDefault(alteration, work, own->defaultSql)
						  : NULL;
	Command *setDefault = DefaultCommand(work, own, converted);
	List *commands = NIL;

	if (work->action == COLUMN_REBUILD)
	{
		StorageKeepColumn(after, child, own->stored, type);
		if (own->description != NULL)
			PlanComment(after, TargetPart(target, OBJECT_COLUMN, own->name), own->description);
		return;
	}

	/* ALTER TYPE would fail on a default that it cannot convert, so that is dropped beforehand. */
	if (converted != NULL || (retyped && own->stored->nullDefault))
		PlanAlter(AlterationSection(alteration, PHASE_PREPARE_CHILDREN), target,
				  psprintf("set aside the default that %s has of its own in column %s", target.sql,
						   own->name),
				  CommandOnField(COMMAND_DROP_DEFAULT, own, NULL));

	if (retyped && !StorageIsSame(alteration->comparison->table->relid,
								  work->change->actual->stored->attnum, child, own->stored->attnum))
		commands = StorageCommands(child, own->stored, type, true);
	if (setDefault != NULL)
		commands = lappend(commands, setDefault);
	if (commands != NIL)
		PlanAddStep(after, StepMake(STEP_ALTER, target,
									psprintf("keep what %s has of its own in column %s", target.sql,
											 own->name),
									commands));
}

void
ChildrenPlan(const Alteration *alteration)
{
	List *changed = NIL;

	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->change->actual != NULL && work->action != COLUMN_DROP &&
			(work->action != COLUMN_KEEP || ColumnRestatesDefault(work)))
			changed = lappend(changed, work);

	foreach_oid(child, changed != NIL ? SubjectChildren(alteration->subject) : NIL)
	{
		FieldIndex *columns = FieldIndexCreate(CatalogSchema(child)->fields, true);

		foreach_ptr(ColumnWork, work, changed)
			PlanColumn(alteration, work, child,
					   FieldIndexExact(columns, work->change->actual->name));
	}
}
