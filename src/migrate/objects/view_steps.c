/*
 * view_steps.c
 *		The steps that create a view, or replace one with a view of any shape.
 *
 * The caller has checked ownership, and has locked the view for reading or, if it is
 * missing, its name.  The SELECT is one that the extension has printed, and goes into the
 * step as it is.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/forecast.h"
#include "migrate/objects/rebuild.h"
#include "migrate/objects/storage.h"
#include "migrate/objects/view_steps.h"
#include "migrate/subject.h"
#include "schema/catalog_columns.h"
#include "schema/names.h"

/* Will CREATE OR REPLACE VIEW do?  It can only add columns at the end. */
bool
ViewOnlyAppends(List *old, List *fields)
{
	foreach_ptr(Field, column, old)
	{
		const Field *field = foreach_current_index(column) < list_length(fields)
								 ? list_nth(fields, foreach_current_index(column))
								 : NULL;

		if (field == NULL || strcmp(field->name, column->name) != 0 ||
			!SqlTypeSame(field->type->sql, column->type->sql) ||
			field->collationOid != column->collationOid)
			return false;
	}
	return true;
}

/*
 * Drop the view and its dependents, and add the steps that restore its parts and those
 * dependents.  The caller adds the CREATE VIEW, whose phase lies between.
 */
static void
PlanReplacement(Subject *subject, List *old, List *fields)
{
	Oid view = subject->relation->relid;
	FieldIndex *future = FieldIndexCreate(fields, true);
	Dependents dependents = {0};

	subject->replaced = true;
	foreach_ptr(Field, column, old)
		if (FieldIndexExact(future, column->name) == NULL)
			DependentsRefuseReaders(subject, column);
	DependentsOfSubject(subject, &dependents);
	RebuildTakeDown(subject, SubjectSection(subject, PHASE_TAKE_DOWN), dependents.objects);
	PlanAdd(SubjectSection(subject, PHASE_DROP_RELATIONS), STEP_DROP, TargetOf(view),
			"drop the view", NULL);
	RebuildViewParts(SubjectSection(subject, PHASE_ACCESS), view, fields, NIL);
	RebuildPutBack(subject, SubjectSection(subject, PHASE_PUT_BACK), dependents.objects,
				   &(FutureColumns){.fields = fields, .moves = true});
}

/* Add the steps that make the view have this SELECT, whose columns are the fields. */
void
ViewPlan(MigrationPlan *plan, const NamedRelation *view, List *fields, const char *select)
{
	bool exists = OidIsValid(view->relid);
	Subject *subject = SubjectCreate(plan, view, exists ? "replace view" : "create view");
	List *old;

	if (exists && get_rel_relkind(view->relid) != RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s exists, and is not a view", view->sql),
				errhint("Give the view another name."));
	old = exists ? CatalogColumns(view->relid)->fields : NIL;
	if (!ViewOnlyAppends(old, fields))
		PlanReplacement(subject, old, fields);
	PlanAdd(SubjectSection(subject, PHASE_RELATIONS),
			exists && !subject->replaced ? STEP_REPLACE_VIEW : STEP_CREATE_VIEW,
			TargetNamed(OBJECT_VIEW, view->relid, view->sql), "create the view", select)
		->clauses = exists ? StorageWithClause(view->relid) : "";
}
