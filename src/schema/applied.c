/*
 * applied.c
 *		Which "using" or "from" a column's values have been through.
 *
 * A document keeps its "using" after the release that needed it.  If amount * 100
 * ran again at the next change of type, it would silently corrupt every row.  So
 * the table reconcile.applied_expressions holds the last expression of each column.
 *
 * A row names its column by OID and number, so it follows renames, and means
 * nothing once the column is dropped.  The table is read and written as the server
 * does its catalogs: by the newest snapshot, and whatever the caller's rights.
 *
 * Any user may therefore read it through these functions, and AppliedMark makes its own check
 * of ownership.  The readers assume that the caller has locked the relation in question.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/applied.h"
#include "schema/expression.h"
#include "schema/names.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/relation.h"

enum
{
	APPLIED_RELATION = 1,
	APPLIED_ATTNUM,
	APPLIED_EXPRESSION
};

/* The fixed part of a row. */
typedef struct AppliedRow
{
	Oid relid;
	AttrNumber attnum;
} AppliedRow;

static Oid
AppliedTable(void)
{
	return get_relname_relid("applied_expressions", get_namespace_oid("reconcile", false));
}

/* False while the library is newer than the installed extension, which then has no such table. */
bool
AppliedCanBeKept(void)
{
	return OidIsValid(AppliedTable());
}

/* The field's "using" or "from", as an object with that one key. */
Jsonb *
AppliedExpression(const Field *requested)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	if (requested->usingSql != NULL)
		JsonAddString(&json, "using", requested->usingSql);
	else
		JsonAddStrings(&json, "from", requested->from);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/* The parse tree of a "using", so that blanks and case do not count; NULL for a "from". */
static Node *
ParseUsing(Jsonb *expression, const char *column)
{
	JsonbValue *sql = JsonGet(JsonRoot(expression), "using");
	Node *volatile tree = NULL;

	if (sql != NULL)
		AT_PLACE(psprintf("invalid \"using\" of \"%s\"", column), "Write one SQL expression.",
				 tree = ExpressionParseRaw(JsonText(sql)));
	return tree;
}

/*
 * A tree walker that empties each column reference, and appends the column's name to *names.
 * Two trees are then equal if they differ only in those names.
 */
static bool
TakeNames(Node *node, void *names)
{
	if (node == NULL)
		return false;
	if (!IsA(node, ColumnRef))
		return raw_expression_tree_walker(node, TakeNames, names);
	*(List **) names = lappend(*(List **) names, llast(((ColumnRef *) node)->fields));
	((ColumnRef *) node)->fields = NIL;
	return false;
}

/*
 * An expression's parse tree or path without the names of the columns that it reads.  Those are
 * appended to names, as nodes.
 */
static Node *
WithoutNames(Jsonb *expression, const char *column, List **names)
{
	JsonbValue *from = JsonGet(JsonRoot(expression), "from");
	Node *tree = ParseUsing(expression, column);
	List *path = NIL;

	TakeNames(tree, names);
	if (from == NULL)
		return tree;
	foreach_ptr(char, step, JsonStrings(from))
		path = lappend(path, makeString(step));
	*names = list_copy_head(path, 1);
	return (Node *) list_copy_tail(path, 1);
}

/* Names match without regard to case, unless the relation has a column of each spelling. */
static bool
SameColumn(Oid relid, Node *a, Node *b)
{
	if (equal(a, b) || !IsA(a, String) || !IsA(b, String))
		return equal(a, b);
	return strcmp(NameFold(strVal(a)), NameFold(strVal(b))) == 0 &&
		   (get_attnum(relid, strVal(a)) == InvalidAttrNumber ||
			get_attnum(relid, strVal(b)) == InvalidAttrNumber);
}

static bool
SameExpression(Oid relid, Jsonb *a, Jsonb *b, const char *column)
{
	List *aNames = NIL;
	List *bNames = NIL;
	bool same;

	if (compareJsonbContainers(&a->root, &b->root) == 0)
		return true;
	same = equal(WithoutNames(a, column, &aNames), WithoutNames(b, column, &bNames)) &&
		   list_length(aNames) == list_length(bNames);
	foreach_ptr(Node, name, same ? aNames : NIL)
		same &= SameColumn(relid, name, list_nth(bNames, foreach_current_index(name)));
	return same;
}

/* The expression that is remembered for the column itself, or NULL. */
static Jsonb *
OwnExpression(Oid relid, AttrNumber attnum)
{
	Oid table = AppliedTable();
	bool isnull;

	foreach_ptr(HeapTupleData, tuple,
				OidIsValid(table) ? CatalogsScan(table, InvalidOid, APPLIED_RELATION, relid) : NIL)
		if (((AppliedRow *) GETSTRUCT(tuple))->attnum == attnum)
			return DatumGetJsonbP(CatalogsAttribute(table, tuple, APPLIED_EXPRESSION, &isnull));
	return NULL;
}

/*
 * The target entry of a view's column, if it only passes on a column of another relation; NULL
 * if it computes its value.  The entry is a copy, because the view's query belongs to the
 * relcache.
 */
static const TargetEntry *
ViewOrigin(Oid view, AttrNumber attnum)
{
	Relation relation = relation_open(view, AccessShareLock);
	const TargetEntry *entry =
		copyObjectImpl(get_tle_by_resno(get_view_query(relation)->targetList, attnum));

	relation_close(relation, NoLock);
	return entry != NULL && OidIsValid(entry->resorigtbl) && entry->resorigcol > 0 ? entry : NULL;
}

/*
 * The last expression that a column's values have been through, or NULL.  If the column has no
 * row of its own, that of a view's underlying column counts, or that of a parent table.
 */
Jsonb *
AppliedLast(Oid relid, const char *column)
{
	AttrNumber attnum = get_attnum(relid, column);
	Jsonb *expression = attnum > 0 ? OwnExpression(relid, attnum) : NULL;
	const TargetEntry *origin;

	check_stack_depth();
	if (expression != NULL || attnum <= 0)
		return expression;
	if (get_rel_relkind(relid) == RELKIND_VIEW && (origin = ViewOrigin(relid, attnum)) != NULL)
		return AppliedLast(origin->resorigtbl,
						   get_attname(origin->resorigtbl, origin->resorigcol, false));
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(InheritsRelationId, InheritsRelidSeqnoIndexId,
							 Anum_pg_inherits_inhrelid, relid))
		if (expression == NULL)
			expression = AppliedLast(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent, column);
	return expression;
}

/* Is the field's expression the last that the column has been through? */
bool
AppliedTo(Oid relid, const char *column, const Field *requested)
{
	Jsonb *last = AppliedLast(relid, column);

	return last != NULL && SameExpression(relid, last, AppliedExpression(requested), column);
}

/*
 * Could the field's "using" be the remembered one, brought up to date after a rename?
 * That is so if it reads this column, and differs only in names that no longer exist.
 */
bool
AppliedUnderOtherNames(Oid relid, const char *column, const Field *requested)
{
	Jsonb *last = AppliedLast(relid, column);
	Node *then = last != NULL ? ParseUsing(last, column) : NULL;
	Node *now = then != NULL ? ParseUsing(AppliedExpression(requested), column) : NULL;
	List *oldNames = NIL;
	List *newNames = NIL;
	bool gone = false;

	TakeNames(then, &oldNames);
	TakeNames(now, &newNames);
	foreach_ptr(Node, name, oldNames)
		gone |= IsA(name, String) && get_attnum(relid, strVal(name)) == InvalidAttrNumber;
	return gone && equal(then, now) && list_member(newNames, makeString(pstrdup(column)));
}

/* Refuse a value that does not have the form of AppliedExpression's result. */
static void
CheckExpression(Jsonb *expression, const char *column)
{
	JsonbValue *root = JsonRoot(expression);
	JsonbValue *from = JsonIsObject(root) ? JsonGet(root, "from") : NULL;

	if (!JsonIsObject(root) || JB_ROOT_COUNT(expression) != 1 ||
		(from != NULL ? !JsonIsArray(from) : ParseUsing(expression, column) == NULL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"expression\" must have one key, \"using\" or \"from\""),
				errhint("Write a value such as {\"using\": \"amount * 100\"}."));
}

/*
 * Delete the column's row, and clear away the rows of dropped tables.  Another transaction may
 * be deleting those too, so heap_delete waits only for the column's own row, and its result is
 * ignored.
 */
static void
Forget(Relation table, Oid relid, AttrNumber attnum)
{
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, NULL, 0, NULL);
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const AppliedRow *row = (AppliedRow *) GETSTRUCT(tuple);
		bool own = row->relid == relid && row->attnum == attnum;
		TM_FailureData failure;

		if (own || !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(row->relid)))
			heap_delete(table, &tuple->t_self, GetCurrentCommandId(true), InvalidSnapshot, own,
						&failure, false);
	}
	systable_endscan(scan);
}

/*
 * Remember an expression for a column of a table that the user owns.  A NULL expression forgets
 * the last one.  With once, it is an error if the expression is the last one already, which
 * stops a script that is run twice.  AppliedCanBeKept must be true.
 */
void
AppliedMark(Oid relid, const char *column, Jsonb *expression, bool once)
{
	AttrNumber attnum;
	Relation table;
	Jsonb *last;

	/* The table is written without the executor, so its checks have to be made here. */
	PreventCommandIfReadOnly("reconcile.mark_applied");
	RelationRequireOwner(relid);
	LockRelationOid(relid, AccessShareLock);
	attnum = get_attnum(relid, column);
	if (attnum <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has no column \"%s\"", RelationSql(relid), column),
				errhint("Give the column's name as it is, without double quotes."));
	if (expression != NULL)
		CheckExpression(expression, column);
	if (once && expression != NULL && (last = OwnExpression(relid, attnum)) != NULL &&
		SameExpression(relid, last, expression, column))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("column \"%s\" of %s has been through this expression already", column,
					   RelationSql(relid)),
				errhint("This script has run before. Roll back, and plan again."));

	table = table_open(AppliedTable(), RowExclusiveLock);
	Forget(table, relid, attnum);
	if (expression != NULL)
	{
		Datum values[] = {ObjectIdGetDatum(relid), Int16GetDatum(attnum),
						  PointerGetDatum(expression)};
		bool nulls[APPLIED_EXPRESSION] = {false};

		CatalogTupleInsert(table, heap_form_tuple(RelationGetDescr(table), values, nulls));
	}
	table_close(table, NoLock);

	/* Cached plans that read the relation chose by the old row whether to run a "using". */
	CacheInvalidateRelcacheByRelid(relid);
	CommandCounterIncrement();

	/*
	 * Unlock early: a restore marks any number of tables in one transaction, and would fill the
	 * lock table.  If the table or column is dropped before we commit, the row just means
	 * nothing.
	 */
	UnlockRelationOid(relid, AccessShareLock);
}
