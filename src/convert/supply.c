/*
 * supply.c
 *		Where a requested field's value comes from, and the conversion that it needs.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "convert/supply.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/errors.h"
#include "server/json.h"

/* Has it a "using" or a "from"?  Those, unlike "compute", run only when they are needed. */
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

static Supply *
SupplyOfUsing(const Scope *source, const Field *requested, const DataType *type)
{
	Expression *expression = ExpressionParse(
		source, requested->computeSql != NULL ? requested->computeSql : requested->usingSql,
		TEXT_REQUESTED, EXPR_KIND_ALTER_COL_TRANSFORM, type);
	Supply *supply = palloc0(sizeof(Supply));
	SqlType result = {exprType(expression->node), exprTypmod(expression->node)};

	supply->sql = expression->sql;
	if (IsA(expression->node, RowExpr) && result.oid != RECORDOID)
		supply->sql = psprintf("%s::%s", supply->sql, SqlTypeName(result));
	if (result.oid == RECORDOID || result.oid == RECORDARRAYOID)
		ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
				errmsg("the expression is a row without a type"),
				errhint("Cast it to a composite type, or use jsonb_build_object."));
	supply->value = CatalogField(requested->name, result, exprCollation(expression->node));
	supply->reads = expression->fields;
	supply->isVolatile = ExpressionIsVolatile(expression);

	return supply;
}

/* The path starts with the column; a missing key gives NULL, and so does JSON null. */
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

	/* Looking into json fails if it holds \u0000 anywhere, which on_error must be able to catch. */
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

/* The value of the field's "using", "compute" or "from", meant for a column of this type. */
Supply *
SupplyComputed(const Scope *source, const Field *requested, const DataType *type)
{
	bool path = requested->from != NIL;
	Supply *supply;

	AT_PLACE(
		psprintf("invalid \"%s\" of \"%s\" over %s",
				 path							 ? "from"
				 : requested->computeSql != NULL ? "compute"
												 : "using",
				 requested->name, source->relation != NULL ? source->relation->sql : "the query"),
		"Write one SQL expression over the source's columns, without subqueries or aggregates.",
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

/* The same, or NULL: an expression that has done its work may read columns that are gone. */
Supply *
SupplyIfPossible(const Scope *source, const Field *requested)
{
	SupplyAttempt attempt = {source, requested, NULL};

	ErrorCatchInput(AttemptSupply, &attempt);
	return attempt.supply;
}

/* The conversion to the type, which need not be the requested one, of the value as a whole. */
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

/* Composite values hold on to cache entries while they are printed, so they are not pure. */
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

/* Make the conversion go field by field, under the policies. */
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
		JsonAddString(&json, SettingDocumentKey(SETTING_OUTPUT_COLUMN_POLICY + i),
					  SettingValueName(SETTING_OUTPUT_COLUMN_POLICY + i, values[i]));
	JsonEndObject(&json);
	schema->policiesJson = JsonFinish(&json);
	schema->caseSensitive = policies->caseSensitive;

	conversion->nested = DocumentWrite(schema);
	conversion->nestedIsPure = IsPure(supply->value->type) && IsPure(requested->type);
}
