/*
 * pick.c
 *		Fitting a Projection to the caller's column list.
 *
 * The Projection is complete, and its condition has been set.  So a bad value skips its row
 * even if its column is not among those that are picked.
 */
#include "postgres.h"

#include "compat.h"
#include "conform/pick.h"
#include "conform/select.h"
#include "schema/catalog_columns.h"

/*
 * Make a column fit the list of a late-binding view whose source has changed.  If the
 * column is gone, it is NULL.  If it has another type, it is converted to the listed one,
 * and a value that this would change is an error or, under on_error => 'null', NULL.
 */
static OutputColumn *
Refit(const Projection *projection, const OutputColumn *column, Field *listed)
{
	OutputColumn *refitted = palloc0(sizeof(OutputColumn));

	refitted->field = listed;
	if (column == NULL)
	{
		refitted->filler = psprintf("NULL::%s", TypeSql(listed->type));
		return refitted;
	}
	refitted->supply = SupplyOfColumn(column->field);
	refitted->supply->sql = psprintf("(%s)", SelectValue(column));
	refitted->conversion = SupplyConversion(refitted->supply, listed, listed->type, listed->name);
	refitted->conversion->relation = pstrdup(projection->source->sql);
	refitted->conversion->options.exact = true;
	refitted->conversion->options.dateOrder = projection->policies.dateOrder;
	refitted->conversion->options.numbers = projection->policies.numbers;
	refitted->conversion->reading = true;
	refitted->conversion->nullOnError = projection->onError == ON_ERROR_NULL;
	return refitted;
}

static OutputColumn *
Pick(const Projection *projection, FieldIndex *index, Field *listed)
{
	Field *field = FieldIndexFind(index, listed->name);
	OutputColumn *column =
		field != NULL ? list_nth(projection->columns, FieldIndexPosition(index, field)) : NULL;
	SqlType type = listed->type->sql;

	if (field != NULL && field->type->sql.oid == type.oid &&
		(type.typmod < 0 || field->type->sql.typmod == type.typmod))
	{
		OutputColumn *picked = palloc(sizeof(OutputColumn));

		*picked = *column;
		picked->field = FieldCopy(field);
		if (OidIsValid(listed->collationOid))
			picked->field->collationOid = listed->collationOid;
		return picked;
	}
	if (projection->keepsShape &&
		(field == NULL || CastClassify(field->type->sql, type) != CAST_IMPOSSIBLE))
		return Refit(projection, column, listed);
	ereport(ERROR, errcode(field == NULL ? ERRCODE_UNDEFINED_COLUMN : ERRCODE_DATATYPE_MISMATCH),
			field == NULL
				? errmsg("the conformed rows of %s have no column \"%s\"", projection->source->sql,
						 listed->name)
				: errmsg("conformed column \"%s\" of %s is %s, not %s", listed->name,
						 projection->source->sql, TypeSql(field->type), SqlTypeName(type)),
			errhint("AS t(%s)", SelectColumnList(projection)));
}

/*
 * Keep only the listed columns, matched by name and in the list's order.  Fail if one is
 * missing or has another type, unless the document says "keepShape".
 */
void
ProjectionPick(Projection *projection, TupleDesc columns)
{
	FieldIndex *index = FieldIndexCreate(ProjectionFields(projection), false);
	List *picked = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		if (!attribute->attisdropped)
			picked = lappend(picked,
							 Pick(projection, index,
								  CatalogField(NameStr(attribute->attname),
											   (SqlType){attribute->atttypid, attribute->atttypmod},
											   attribute->attcollation)));
	}
	projection->columns = picked;
}
