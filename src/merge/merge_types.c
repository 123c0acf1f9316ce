/*
 * merge_types.c
 *		What merging asks about unbound types.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "merge/merge_types.h"
#include "schema/catalog_columns.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "server/errors.h"
#include "types/common.h"

/* The beginning of an error's message.  A type on its own has no step. */
char *
MergePlace(const PathStep *step)
{
	return step != NULL ? psprintf("cannot merge field \"%s\"", ExplodePath(step))
						: "cannot merge the types";
}

/* A struct in a message is just that, however many fields it has. */
static const char *
BriefText(const DataType *type)
{
	if (type->name != NULL || ExplodeType(type) == NIL)
		return ExplodeTypeText(type);
	return type->kind == TYPE_STRUCT ? "a struct" : type->kind == TYPE_MAP ? "a map" : "an array";
}

void
MergeRefuse(const DataType *a, const DataType *b, const PathStep *step, const char *detail,
			const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s: %s and %s", MergePlace(step), BriefText(a), BriefText(b)),
			errdetail("%s", detail), errhint("%s", hint));
}

/* TypeLivesInJson, judged by the form alone. */
bool
MergeLivesInJson(const DataType *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->element->kind == TYPE_ARRAY || MergeLivesInJson(type->element);
	return type->name == NULL;
}

/* The type of the column that would hold it.  Any named struct is a record. */
SqlType
MergeSqlType(const DataType *type, const PathStep *step)
{
	SqlType sql = {InvalidOid, -1};

	CHECK_FOR_INTERRUPTS();
	if (MergeLivesInJson(type))
		return SqlTypeOf(JSONBOID);
	if (type->kind == TYPE_STRUCT)
		return SqlTypeOf(RECORDOID);
	if (type->kind == TYPE_ARRAY)
	{
		sql = MergeSqlType(type->element, step);
		sql.oid = get_array_type(sql.oid);
		return OidIsValid(sql.oid) ? sql : SqlTypeOf(JSONBOID);
	}
	AT_PLACE(MergePlace(step), "Where two schemas name different types, both must exist.",
			 sql = SqlTypeResolve(type->name));
	return sql;
}

/* A cast to text is safe too, but it changes how values sort and compare. */
bool
MergeWidens(SqlType from, SqlType to)
{
	SqlType common;
	CommonChoice choice = CommonType(to, from, (CommonRule){0}, &common);

	return choice == COMMON_FIRST || choice == COMMON_EITHER;
}

bool
MergeIsSerial(const DataType *type)
{
	return type->kind == TYPE_PRIMITIVE && OidIsValid(SqlTypeOfSerial(type->name));
}

DataType *
MergeWithoutSerial(DataType *type)
{
	if (!MergeIsSerial(type))
		return type;
	return TypeMakePrimitive(SqlTypeName(SqlTypeOf(SqlTypeOfSerial(type->name))));
}

/* The structure behind the name of a composite or array type; any other type as it is. */
DataType *
MergeExpand(DataType *type, const PathStep *step)
{
	DataType *bound;

	if (type->kind != TYPE_PRIMITIVE)
		return type;
	bound = CatalogType(MergeSqlType(type, step));
	return bound->kind != TYPE_PRIMITIVE ? DocumentReadType(DocumentWriteType(bound)) : type;
}
