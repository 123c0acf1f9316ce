/*
 * merge_types.c
 *		What merging asks about unbound types.
 *
 * An unbound type has only names, so these functions work out what binding would find.  They
 * look names up under the caller's search_path, and never change the type that they are given.
 * Its depth was limited when it was read, which bounds the recursion.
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

/* Return the start of an error message.  The step is NULL at the top of merge_types. */
char *
MergePlace(const PathStep *step)
{
	return step != NULL ? psprintf("cannot merge field \"%s\"", ExplodePath(step))
						: "cannot merge the types";
}

/* Describe a type for a message.  One without a name is not spelled out if it holds fields. */
static const char *
BriefText(const DataType *type)
{
	if (type->name != NULL || ExplodeType(type) == NIL)
		return ExplodeTypeText(type);
	return type->kind == TYPE_STRUCT ? "a struct" : type->kind == TYPE_MAP ? "a map" : "an array";
}

/* Raise the error for two types that do not merge. */
void
MergeRefuse(const DataType *a, const DataType *b, const PathStep *step, const char *detail,
			const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s: %s and %s", MergePlace(step), BriefText(a), BriefText(b)),
			errdetail("%s", detail), errhint("%s", hint));
}

/*
 * Would the type be stored as jsonb for lack of an SQL type?  This is TypeLivesInJson for an
 * unbound type: a map, a nameless struct, or an array of those or of arrays.
 */
bool
MergeLivesInJson(const DataType *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->element->kind == TYPE_ARRAY || MergeLivesInJson(type->element);
	return type->name == NULL;
}

/*
 * Return the type of the column that would hold this one.  A named struct gives "record", since
 * its composite type need not exist.  A primitive must exist: AT_PLACE adds the path to the
 * error and throws it again.
 */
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

/*
 * Does "to" hold every value of "from" by a widening?  A cast to text does not count: it loses
 * nothing, but changes how values sort and compare.
 */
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

/* Return the integer type behind a serial, and any other type as it is. */
DataType *
MergeWithoutSerial(DataType *type)
{
	if (!MergeIsSerial(type))
		return type;
	return TypeMakePrimitive(SqlTypeName(SqlTypeOf(SqlTypeOfSerial(type->name))));
}

/*
 * If a primitive is the name of a composite or array type, return its structure from the
 * catalog, written and read back to make it unbound.  Return any other type as it is.
 */
DataType *
MergeExpand(DataType *type, const PathStep *step)
{
	DataType *bound;

	if (type->kind != TYPE_PRIMITIVE)
		return type;
	bound = CatalogType(MergeSqlType(type, step));
	return bound->kind != TYPE_PRIMITIVE ? DocumentReadType(DocumentWriteType(bound)) : type;
}
