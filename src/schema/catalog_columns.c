/*
 * catalog_columns.c
 *		The Fields of a relation, a composite type or a query's result, from the catalog.
 *
 * The details of a column that need printed expressions are left to catalog.c, because printing
 * in turn needs these Fields.
 *
 * Every relation and composite type that is read stays locked for reading until the transaction
 * ends.  The trees are bound, are in the current memory context, and have no pointer into a
 * cache.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_description.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "schema/catalog_columns.h"
#include "schema/names.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "types/collation.h"

static Schema *ReadComposite(Oid relid, int depth, int *fieldCount);

/*
 * The bound tree of a type that stands at this depth.  A domain is a primitive.  The type's
 * fields are added to *fieldCount and checked against the limit, because a few composite types
 * that contain each other repeatedly can expand to a huge tree.
 */
DataType *
CatalogTypeAt(SqlType sql, int depth, int *fieldCount)
{
	SqlType element = SqlTypeElement(sql);
	DataType *type;

	SchemaCheckDepth(depth);
	if (OidIsValid(element.oid))
		type = TypeMakeArray(CatalogTypeAt(element, depth + 1, fieldCount));
	else if (get_typtype(sql.oid) == TYPTYPE_COMPOSITE)
	{
		type =
			TypeMakeStruct(ReadComposite(get_typ_typrelid(sql.oid), depth + 1, fieldCount)->fields);
		type->name = SqlTypeName(sql);
	}
	else
		type = palloc0(sizeof(DataType));
	type->sql = sql;
	return type;
}

DataType *
CatalogType(SqlType sql)
{
	int fieldCount = 0;

	return CatalogTypeAt(sql, 0, &fieldCount);
}

static Field *
BoundField(const char *name, DataType *type, Oid collation)
{
	Field *field = FieldMake(name, type);

	field->collationOid = collation;
	if (OidIsValid(collation) && collation != get_typcollation(type->sql.oid))
		field->collation = CollationName(collation);
	return field;
}

/* A bound field that has only a name, a type and a collation. */
Field *
CatalogField(const char *name, SqlType type, Oid collation)
{
	return BoundField(name, CatalogType(type), collation);
}

/*
 * Open a relation with AccessShareLock.  Refuse one that no document describes, such as an
 * index.
 */
Relation
CatalogOpenRelation(Oid relid)
{
	Relation relation = try_relation_open(relid, AccessShareLock);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	switch (relation->rd_rel->relkind)
	{
		case RELKIND_RELATION:
		case RELKIND_PARTITIONED_TABLE:
		case RELKIND_FOREIGN_TABLE:
		case RELKIND_VIEW:
		case RELKIND_MATVIEW:
		case RELKIND_COMPOSITE_TYPE:
			return relation;
		default:
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("%s has no schema to compare", RelationSql(relid)),
					errdetail_relkind_not_supported(relation->rd_rel->relkind),
					errhint("Name a table, view, foreign table or composite type."));
	}
}

/*
 * Read the columns of an open relation.  *byAttnum is set to an array of the Fields by
 * attribute number, with NULL for dropped columns.  depth and fieldCount are as for
 * CatalogTypeAt.
 */
Schema *
CatalogReadColumns(Relation relation, Field ***byAttnum, int depth, int *fieldCount)
{
	TupleDesc tupdesc = RelationGetDescr(relation);
	Schema *schema = SchemaMake(NIL);

	schema->relid = RelationGetRelid(relation);
	schema->relkind = relation->rd_rel->relkind;
	*byAttnum = palloc0((tupdesc->natts + 1) * sizeof(Field *));
	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);
		Field *field;

		if (attribute->attisdropped)
			continue;
		SchemaCheckFieldCount(++*fieldCount);
		field = BoundField(
			NameStr(attribute->attname),
			CatalogTypeAt((SqlType){attribute->atttypid, attribute->atttypmod}, depth, fieldCount),
			attribute->attcollation);
		field->nullable = attribute->attnotnull ? NULLABLE_NO : NULLABLE_YES;
		field->stored = palloc0(sizeof(StoredColumn));
		field->stored->name = field->name;
		field->stored->attnum = attribute->attnum;
		field->stored->inherited = attribute->attinhcount > 0;
		(*byAttnum)[field->stored->attnum] = field;
		schema->fields = lappend(schema->fields, field);
	}
	return schema;
}

/* Add the comments on the relation and its columns to what CatalogReadColumns returned. */
void
CatalogReadDescriptions(Schema *schema, Relation relation, Field **byAttnum)
{
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(DescriptionRelationId, DescriptionObjIndexId,
							 Anum_pg_description_objoid, schema->relid))
	{
		Form_pg_description form = (Form_pg_description) GETSTRUCT(tuple);
		bool isnull;
		char *description;

		if (form->classoid != RelationRelationId)
			continue;
		description = TextDatumGetCString(CatalogsAttribute(
			DescriptionRelationId, tuple, Anum_pg_description_description, &isnull));
		if (form->objsubid == 0)
			schema->description = description;
		else if (form->objsubid > 0 && form->objsubid <= RelationGetNumberOfAttributes(relation) &&
				 byAttnum[form->objsubid] != NULL)
			byAttnum[form->objsubid]->description = description;
	}
}

/* Read a composite type.  Its attributes cannot be NOT NULL, so their nullability is unstated. */
static Schema *
ReadComposite(Oid relid, int depth, int *fieldCount)
{
	Relation relation = CatalogOpenRelation(relid);
	Field **byAttnum;
	Schema *schema = CatalogReadColumns(relation, &byAttnum, depth, fieldCount);

	CatalogReadDescriptions(schema, relation, byAttnum);
	foreach_ptr(Field, field, schema->fields)
		field->nullable = NULLABLE_UNSTATED;
	relation_close(relation, NoLock);
	return schema;
}

/* Only the names, types, collations and nullability of a relation's columns. */
Schema *
CatalogColumns(Oid relid)
{
	Relation relation = CatalogOpenRelation(relid);
	Field **byAttnum;
	int fieldCount = 0;
	Schema *schema = CatalogReadColumns(relation, &byAttnum, 0, &fieldCount);

	schema->caseSensitive = FieldsNeedCase(schema->fields);
	relation_close(relation, NoLock);
	return schema;
}

/* The columns of an analyzed query. */
Schema *
CatalogQuerySchema(const Query *query)
{
	Schema *schema = SchemaMake(NIL);

	foreach_node(TargetEntry, entry, query->targetList)
	{
		Node *value = (Node *) entry->expr;
		SqlType type = SqlTypeOfExpression(value);
		Field *field;

		if (entry->resjunk)
			continue;
		if (get_typtype(type.oid) == TYPTYPE_PSEUDO)
			ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
					errmsg("column \"%s\" of the query has the pseudo-type %s", entry->resname,
						   SqlTypeName(type)),
					errhint("Cast it to a type that a column can have."));
		field = CatalogField(entry->resname, type, exprCollation(value));
		field->nullable = NULLABLE_YES;
		schema->fields = lappend(schema->fields, field);
	}
	FieldsRefuseDuplicates(schema->fields, true, "in the query");
	schema->caseSensitive = FieldsNeedCase(schema->fields);
	return schema;
}
