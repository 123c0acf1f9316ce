/*
 * supply.c
 *		Where a requested field's value comes from, and the conversion that it needs.
 *
 * A field takes its value from a column of the source, or from its "using", "compute" or
 * "from".  The caller has bound the requested fields, and has locked the source that the
 * Scope describes.
 *
 * A document's expression is never pasted into SQL.  It is parsed and analyzed, and a
 * Supply holds what the server prints for the resulting tree.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "convert/supply.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/lookup.h"

/*
 * Has the field a "using" or a "from"?  Those are passed over once the source has the
 * finished column.  A "compute" always runs, and does not count here.
 */
bool
FieldIsComputed(const Field *requested)
{
	return requested->usingSql != NULL || requested->from != NIL;
}

Supply *
SupplyOfColumn(Field *column)
{
	Supply *supply = palloc0(sizeof(Supply));

	supply->sql = FieldSql(column);
	supply->value = column;
	supply->reads = list_make1(column);
	return supply;
}

/* The column's name and the keys, if the node is a column followed by any -> and ->>; or NIL. */
static List *
PathOf(Node *node, List *columns)
{
	const OpExpr *step = (OpExpr *) node;
	const Const *key;
	List *path;

	check_stack_depth();
	if (IsA(node, Var))
		return ((Var *) node)->varattno > 0
				   ? list_make1(((Field *) list_nth(columns, ((Var *) node)->varattno - 1))->name)
				   : NIL;
	if (IsA(node, CoerceViaIO) || IsA(node, RelabelType))
		return PathOf((Node *) (IsA(node, CoerceViaIO) ? ((CoerceViaIO *) node)->arg
													   : ((RelabelType *) node)->arg),
					  columns);
	if (!IsA(node, OpExpr) ||
		(step->opfuncid != F_JSONB_OBJECT_FIELD && step->opfuncid != F_JSONB_OBJECT_FIELD_TEXT &&
		 step->opfuncid != F_JSON_OBJECT_FIELD && step->opfuncid != F_JSON_OBJECT_FIELD_TEXT))
		return NIL;
	key = lsecond(step->args);
	path = IsA(key, Const) && !key->constisnull ? PathOf(linitial(step->args), columns) : NIL;
	return path != NIL ? lappend(path, TextDatumGetCString(key->constvalue)) : NIL;
}

/* A tree walker that collects the paths of a Supply. */
static bool
FindPaths(Node *node, void *arg)
{
	Supply *supply = arg;
	List *path = node != NULL ? PathOf(node, supply->reads) : NIL;

	if (list_length(path) < 2)
		return expression_tree_walker(node, FindPaths, arg);
	supply->paths = lappend(supply->paths, path);
	return false;
}

/* The value of the field's "compute" or "using". */
static Supply *
SupplyOfUsing(const Scope *source, const Field *requested, const DataType *type)
{
	Expression *expression = ExpressionParse(
		source, requested->computeSql != NULL ? requested->computeSql : requested->usingSql,
		TEXT_REQUESTED, EXPR_KIND_ALTER_COL_TRANSFORM, type);
	Supply *supply = palloc0(sizeof(Supply));
	SqlType result = SqlTypeOfExpression(expression->node);

	supply->sql = expression->sql;
	if (IsA(expression->node, RowExpr) && result.oid != RECORDOID)
		supply->sql = psprintf("%s::%s", supply->sql, SqlTypeName(result));
	if (result.oid == RECORDOID || result.oid == RECORDARRAYOID)
		ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
				errmsg("the expression is a row without a type"),
				errhint("Cast it to a composite type, or use jsonb_build_object."));
	supply->value = CatalogField(requested->name, result, exprCollation(expression->node));
	supply->reads = expression->fields;
	FindPaths(expression->node, supply);

	/* A view that is read with its owner's rights was judged when it was created. */
	supply->isVolatile = !LookupIsRunning() && ExpressionIsVolatile(expression);
	return supply;
}

/*
 * The value of the field's "from", which is a column followed by a path into its JSON.  A
 * missing key gives NULL, and so does JSON null.
 */
static Supply *
SupplyOfPath(const Scope *source, const Field *requested, const DataType *type)
{
	Field *column = ScopeColumn(source, linitial(requested->from), TEXT_REQUESTED);
	Supply *supply = SupplyOfColumn(column);
	SqlType result = SqlTypeBase(column->type->sql);
	List *steps = NIL;
	ListCell *cell;

	if (!SqlTypeIsJson(result))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" is %s, not json or jsonb", column->name, TypeSql(column->type)),
			errhint("Start the path with a json or jsonb column, or use \"using\"."));
	supply->value = CatalogField(requested->name, result, InvalidOid);
	supply->paths = list_make1(lcons(column->name, list_copy_tail(requested->from, 1)));

	/*
	 * Looking into a json value fails if it holds \u0000 anywhere.  The path is left to the
	 * conversion, so that on_error can catch that error.
	 */
	if (result.oid == JSONOID && list_length(requested->from) > 1)
	{
		supply->jsonPath = list_copy_tail(requested->from, 1);
		return supply;
	}
	for_each_from(cell, requested->from, 1)
		steps = lappend(steps, quote_literal_cstr(lfirst(cell)));
	if (steps != NIL)
		supply->sql = psprintf("(%s #> ARRAY[%s])", supply->sql, StringsJoin(steps, ", "));
	if (result.oid == JSONBOID && SqlTypeIsJson(type->sql))
		supply->sql = psprintf("NULLIF(%s, 'null')", supply->sql);
	else if (SqlTypeIsJson(type->sql))
		supply->sql = psprintf("NULLIF(%s::text, 'null')::json", supply->sql);
	return supply;
}

static const char *
HintFor(const ErrorData *error)
{
	const char *hint = ErrorTextHint(error, NULL);

	return hint != NULL
			   ? hint
			   : "Write one SQL expression over the source's columns, without subqueries or aggregates.";
}

/* The value of the field's "using", "compute" or "from", meant for a column of this type. */
Supply *
SupplyComputed(const Scope *source, const Field *requested, const DataType *type)
{
	bool path = requested->from != NIL;
	Supply *supply;

	AT_PLACE(psprintf("invalid \"%s\" of \"%s\" over %s",
					  path							  ? "from"
					  : requested->computeSql != NULL ? "compute"
													  : "using",
					  requested->name,
					  source->relation != NULL ? source->relation->sql : "the query"),
			 HintFor(placeError),
			 supply = (path ? SupplyOfPath : SupplyOfUsing)(source, requested, type));
	return supply;
}

typedef struct SupplyAttempt
{
	const Scope *source;
	const Field *requested;
	Supply *supply;
} SupplyAttempt;

static bool
AttemptSupply(void *arg)
{
	SupplyAttempt *attempt = arg;

	attempt->supply = SupplyComputed(attempt->source, attempt->requested, attempt->requested->type);
	return true;
}

/*
 * SupplyComputed, but return NULL if the expression is not valid over the source.  That is
 * normal after a migration has applied it, since the columns that it read may be gone.  The
 * attempt runs in a subtransaction, and an error that does not blame the input is thrown
 * again.
 */
Supply *
SupplyIfPossible(const Scope *source, const Field *requested)
{
	SupplyAttempt attempt = {source, requested, NULL};

	ErrorCatchInput(AttemptSupply, &attempt);
	return attempt.supply;
}

/*
 * The conversion of the supplied value, as a whole, to "type".  That need not be the
 * requested type, since a policy may keep the source's.
 */
Conversion *
SupplyConversion(const Supply *supply, const Field *requested, const DataType *type, char *path)
{
	Conversion *conversion = palloc0(sizeof(Conversion));

	conversion->from = supply->value->type->sql;
	conversion->to = type->sql;
	conversion->toSql = TypeSql(type);
	conversion->path = path;
	conversion->jsonPath = supply->jsonPath;
	conversion->options.nullIf = requested->nullIf;
	if (!SqlTypeIsString(type->sql))
		conversion->options.format = requested->format;
	return conversion;
}

/*
 * Does SqlTypeIsPure hold for the type and all the types in it, and has no field a default?
 * This predicts ReshaperIsPure for a conversion that has not been compiled.
 */
static bool
IsPure(const DataType *type)
{
	if (type == NULL)
		return true;
	foreach_ptr(Field, field, type->fields)
		if (field->defaultSql != NULL || !IsPure(field->type))
			return false;
	return SqlTypeIsPure(type->sql) && IsPure(type->key) && IsPure(type->element);
}

/*
 * Make the conversion go field by field.  The requested type and the policies are written
 * into a document, which travels in the call's options to ReshaperCreate.
 */
void
SupplyDescend(Conversion *conversion, const Supply *supply, const Field *requested,
			  const RowPolicies *policies)
{
	Field *field = FieldMake("value", requested->type);
	Schema *schema = SchemaMake(list_make1(field));
	const int values[] = {policies->columns, policies->types, policies->chars};
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	for (int i = 0; i < (int) lengthof(values); i++)
		DocumentWritePolicy(&json, SETTING_OUTPUT_COLUMN_POLICY + i, values[i]);
	if (policies->names == NAMES_LOOSE)
		DocumentWritePolicy(&json, SETTING_NAME_MATCHING, MATCHING_LOOSE);
	JsonEndObject(&json);
	schema->policiesJson = JsonFinish(&json);
	schema->caseSensitive = policies->names == NAMES_EXACT;

	conversion->nested = DocumentWrite(schema);
	conversion->nestedIsPure = IsPure(supply->value->type) && IsPure(requested->type);
}
