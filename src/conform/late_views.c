/*
 * late_views.c
 *		Finding the late-binding views that read a table, and what a change of it would do to them.
 *
 * Such a view depends on the function that it calls, and on nothing else.  So all that call one
 * are looked at.  Their queries are read from the catalog, without locking them.
 */
#include "postgres.h"

#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "conform/conform_call.h"
#include "conform/constant_call.h"
#include "conform/late_reads.h"
#include "conform/late_views.h"
#include "conform/pick.h"
#include "conform/projection.h"
#include "conform/row_source.h"
#include "schema/catalog_columns.h"
#include "schema/schema.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/lookup.h"
#include "server/role.h"
#include "server/strings.h"
#include "types/lattice.h"
#include "types/sqltype.h"

/*
 * The rule that makes a relation a view, if this dependent is one and is still there; otherwise
 * NULL.
 */
static HeapTuple
ViewRule(const FormData_pg_depend *dependent)
{
	List *rules = dependent->classid == RewriteRelationId
					  ? CatalogsScan(RewriteRelationId, RewriteOidIndexId, Anum_pg_rewrite_oid,
									 dependent->objid)
					  : NIL;

	return rules != NIL && ((Form_pg_rewrite) GETSTRUCT((HeapTuple) linitial(rules)))->ev_type ==
							   '0' + CMD_SELECT
			   ? linitial(rules)
			   : NULL;
}

static bool
CollectCalls(Node *node, void *calls)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, CollectCalls, calls, 0);
	if (IsA(node, RangeTblFunction) && LateIsCall(((RangeTblFunction *) node)->funcexpr))
		*(List **) calls = lappend(*(List **) calls, node);
	return expression_tree_walker(node, CollectCalls, calls);
}

/*
 * Spell the source's name as RelationSql would.  A view that somebody has written by hand may have
 * any text there.
 */
static bool
NormalizeSource(LateView *view)
{
	List *parts;

	if (!SplitIdentifierString(pstrdup(view->source), '.', &parts) || parts == NIL)
		return false;
	if (list_length(parts) > 1)
		view->source =
			quote_qualified_identifier(list_nth(parts, list_length(parts) - 2), llast(parts));
	else if (OidIsValid(RelnameGetRelid(linitial(parts))))
		view->source = RelationSql(RelnameGetRelid(linitial(parts)));
	return true;
}

static int
CompareViews(const ListCell *a, const ListCell *b)
{
	return oid_cmp(&((LateView *) lfirst(a))->view, &((LateView *) lfirst(b))->view);
}

/* The LateViews of the database whose sources are constants, the oldest first. */
List *
LateViewsAll(void)
{
	List *seen = NIL;
	List *views = NIL;

	foreach_oid(function, ConstantCallFunctions())
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(ProcedureRelationId, function, 0))
		{
			HeapTuple rule = list_member_oid(seen, dependent->objid) ? NULL : ViewRule(dependent);
			List *calls = NIL;
			bool isnull;

			if (rule == NULL)
				continue;
			seen = lappend_oid(seen, dependent->objid);
			CollectCalls(stringToNode(TextDatumGetCString(CatalogsAttribute(
							 RewriteRelationId, rule, Anum_pg_rewrite_ev_action, &isnull))),
						 &calls);
			foreach_node(RangeTblFunction, call, calls)
			{
				LateView *view = palloc(sizeof(LateView));

				*view = (LateView){((Form_pg_rewrite) GETSTRUCT(rule))->ev_class,
								   LateSourceOf((FuncExpr *) call->funcexpr), call};
				if (view->source != NULL && NormalizeSource(view))
					views = lappend(views, view);
			}
		}
	list_sort(views, CompareViews);
	return views;
}

/*
 * The OIDs of what reads a relation by a dependency: the tables that it is a partition or child
 * of, and plain views.
 */
static List *
Readers(Oid relid)
{
	List *readers = NIL;

	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(InheritsRelationId, InheritsRelidSeqnoIndexId,
							 Anum_pg_inherits_inhrelid, relid))
		readers = lappend_oid(readers, ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, ANY_SUBOBJECT))
	{
		HeapTuple rule = ViewRule(dependent);

		if (rule != NULL &&
			get_rel_relkind(((Form_pg_rewrite) GETSTRUCT(rule))->ev_class) == RELKIND_VIEW)
			readers = lappend_oid(readers, ((Form_pg_rewrite) GETSTRUCT(rule))->ev_class);
	}
	return readers;
}

/*
 * The LateViews that read the relation, which may be missing: by its name, or through its table or
 * other views.
 */
List *
LateViewsReading(const NamedRelation *relation)
{
	List *all = LateViewsAll();
	List *reached = list_make1_oid(relation->relid);
	List *views = NIL;

	for (int i = 0; i < list_length(reached); i++)
	{
		Oid relid = list_nth_oid(reached, i);
		const char *name = i == 0 ? relation->sql : RelationSql(relid);

		foreach_ptr(LateView, view, all)
		{
			if (strcmp(view->source, name) != 0)
				continue;
			views = lappend(views, view);
			if (get_rel_relkind(view->view) == RELKIND_VIEW)
				reached = list_append_unique_oid(reached, view->view);
		}
		reached = list_concat_unique_oid(reached, OidIsValid(relid) ? Readers(relid) : NIL);
	}
	return views;
}

typedef struct Trial
{
	const LateView *view;
	const TableChange *change;
	List *fields;
	Projection *projection;
} Trial;

static void
Project(void *arg)
{
	Trial *trial = arg;
	const RangeTblFunction *function = trial->view->call;
	ConformCall *call = ConstantCallOf(NULL, (FuncExpr *) function->funcexpr);
	RowSource *source = palloc0(sizeof(RowSource));

	source->relation = trial->change->table;
	source->sql = trial->change->name;

	/* A type that the plan creates is not there yet.  Its values could at best be read as text. */
	foreach_ptr(Field, field, trial->fields)
		source->fields = lappend(
			source->fields, SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(field->type->sql.oid))
								? CatalogField(field->name, field->type->sql, field->collationOid)
								: CatalogField(field->name, SqlTypeOf(TEXTOID), InvalidOid));
	trial->projection = call != NULL ? ConformCallProjectOver(call, source) : NULL;
	if (call != NULL && function->funccolnames != NIL)
		ProjectionPick(trial->projection,
					   BuildDescFromLists(function->funccolnames, function->funccoltypes,
										  function->funccoltypmods, function->funccolcollations));
}

/*
 * This returns false, so that ErrorCatch releases any lock.  The view is not locked, and may be
 * gone.
 */
static bool
ProjectAsOwner(void *arg)
{
	Oid owner = RoleOwning(((Trial *) arg)->view->view);

	if (OidIsValid(owner))
		LookupAs(owner, Project, arg);
	return false;
}

/*
 * Project the view over the trial's fields, and return the error or NULL.  No fault of a view may
 * stop a migration, so only an operator's intervention, such as a cancel, is thrown.
 */
static ErrorData *
Try(Trial *trial)
{
	ErrorData *error = ErrorCatch(ProjectAsOwner, trial);

	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	return error;
}

/* Could the column's values change or fail in a way in which they could not before? */
static bool
IsNewlyUnsafe(const OutputColumn *before, const OutputColumn *after)
{
	SqlType from = after->conversion->from;
	SqlType to = after->conversion->to;
	SqlType former;

	if (CastIsSafe(CastClassify(from, to)) || before->supply == NULL)
		return !CastIsSafe(CastClassify(from, to));
	former = before->supply->value->type->sql;
	return !CastIsSafe(CastClassify(from, former)) &&
		   !(SqlTypeIsString(from) && SqlTypeIsString(former) && !SqlTypeIsString(to));
}

/* Does the column's value come from an expression of the request, and not just from a column? */
static bool
IsComputed(const OutputColumn *column)
{
	return column->supply != NULL && !list_member_ptr(column->supply->reads, column->supply->value);
}

static char *
ColumnHarm(const OutputColumn *before, const OutputColumn *after, const TableChange *change)
{
	const char *name = before->field->name;
	const Field *final =
		after->supply != NULL
			? FieldIndexExact(FieldIndexCreate(change->after, true), after->supply->value->name)
			: NULL;

	if (before->supply != NULL && after->supply == NULL)
		return psprintf("column \"%s\" would be %s", name,
						after->requested != NULL && after->requested->defaultSql != NULL
							? "its default"
							: "NULL");
	if (IsComputed(before) && !IsComputed(after) && final != NULL && !FieldIsComputed(final) &&
		final->backfillSql == NULL)
		return psprintf("column \"%s\" would be read from the table's, and no longer be computed",
						name);
	if (after->conversion != NULL && IsNewlyUnsafe(before, after))
		return psprintf("column \"%s\" would be converted from %s, which not every value survives",
						name, SqlTypeName(after->conversion->from));
	return NULL;
}

/*
 * What the change would do to a view of that table, in words; NULL if it does no harm, or the view
 * is broken already.
 */
char *
LateViewHarm(const LateView *view, const TableChange *change)
{
	Trial before = {view, change, change->before};
	Trial after = {view, change, change->after};
	List *harms = NIL;
	ErrorData *error;

	if (strcmp(view->source, change->name) != 0 || Try(&before) != NULL ||
		before.projection == NULL)
		return NULL;
	if (change->goes)
		return psprintf("it would fail, since nothing is called %s any more", change->name);
	error = Try(&after);
	if (error != NULL)
		return psprintf("it would fail: %s", error->message);
	foreach_ptr(OutputColumn, was, before.projection->columns)
		foreach_ptr(OutputColumn, column, after.projection->columns)
		{
			char *harm = strcmp(was->field->name, column->field->name) == 0
							 ? ColumnHarm(was, column, change)
							 : NULL;

			if (harm != NULL)
				harms = lappend(harms, harm);
		}
	return harms != NIL ? StringsJoin(harms, "; ") : NULL;
}
