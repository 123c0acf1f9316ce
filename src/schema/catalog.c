/*
 * catalog.c
 *		The Schema tree of a relation, a type or a query's result.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/pg_description.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/expression.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/session.h"

static Schema *ReadComposite(Oid relid, int depth, int *fieldCount);

/*
 * The tree of a type at this depth, adding its fields to the count: composites
 * can hold each other many times over.  A domain is a primitive.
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

static Relation
OpenRelation(Oid relid)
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

/* Read the columns; *byAttnum finds them by number, with NULL for dropped ones. */
static Schema *
ReadColumns(Relation relation, Field ***byAttnum, int depth, int *fieldCount)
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
		field->attnum = attribute->attnum;
		field->inherited = attribute->attinhcount > 0;
		(*byAttnum)[field->attnum] = field;
		schema->fields = lappend(schema->fields, field);
	}
	return schema;
}

static void
ReadDescriptions(Schema *schema, Relation relation, Field **byAttnum)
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

/* The attributes of a composite type have no nullability to state. */
static Schema *
ReadComposite(Oid relid, int depth, int *fieldCount)
{
	Relation relation = OpenRelation(relid);
	Field **byAttnum;
	Schema *schema = ReadColumns(relation, &byAttnum, depth, fieldCount);

	ReadDescriptions(schema, relation, byAttnum);
	foreach_ptr(Field, field, schema->fields)
		field->nullable = NULLABLE_UNSTATED;
	relation_close(relation, NoLock);
	return schema;
}

/* The sequence, if the expression is just nextval of one. */
static Oid
NextvalArgument(Node *expression)
{
	FuncExpr *call = (FuncExpr *) strip_implicit_coercions(expression);
	Const *argument;

	if (!IsA(call, FuncExpr) || call->funcid != F_NEXTVAL)
		return InvalidOid;
	argument = linitial(call->args);
	return IsA(argument, Const) && !argument->constisnull ? DatumGetObjectId(argument->constvalue)
														  : InvalidOid;
}

/* A column is serial if it owns the sequence in its default. */
static void
DetectSerial(Oid relid, Field *field, Node *expression)
{
	Oid sequence = NextvalArgument(expression);
	Oid table;
	int32 column;

	if (OidIsValid(sequence) && SqlTypeSerialName(field->type->sql.oid) != NULL &&
		sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) && table == relid &&
		column == field->attnum)
	{
		field->type->serial = true;
		field->sequenceOid = sequence;
	}
}

/* Read defaults, generation expressions, identities and sequences. */
static void
ReadValueSources(Schema *schema, Relation relation, Field **byAttnum)
{
	TupleDesc tupdesc = CreateTupleDescCopyConstr(RelationGetDescr(relation));

	for (int i = 0; tupdesc->constr != NULL && i < tupdesc->constr->num_defval; i++)
	{
		AttrDefault *stored = &tupdesc->constr->defval[i];
		Field *field = byAttnum[stored->adnum];
		char generated = TupleDescAttr(tupdesc, stored->adnum - 1)->attgenerated;
		Node *expression = stringToNode(stored->adbin);

		if (generated == '\0')
		{
			field->nullDefault = ExpressionIsNoDefault(expression, field->type);
			if (!field->nullDefault)
				field->defaultSql = deparse_expression(expression, NIL, false, false);
			DetectSerial(schema->relid, field, expression);
			continue;
		}
		field->generatedSql = ExpressionPrintStored(expression, relation);
		field->virtual = generated == ATTRIBUTE_GENERATED_VIRTUAL;
	}

	foreach_ptr(Field, field, schema->fields)
	{
		field->identity = TupleDescAttr(tupdesc, field->attnum - 1)->attidentity;
		if (field->identity != '\0')
			field->sequenceOid = SequenceOwnedBy(schema->relid, field->attnum);
		if (OidIsValid(field->sequenceOid))
			field->sequence = SequenceRead(field->sequenceOid, field->type->sql.oid);
	}
}

/* Everything that a document can say about a relation, which stays locked for reading. */
Schema *
CatalogSchema(Oid relid)
{
	Relation relation = OpenRelation(relid);
	int level = SessionPinPrinting();
	Field **byAttnum;
	int fieldCount = 0;
	Schema *schema = ReadColumns(relation, &byAttnum, 0, &fieldCount);

	ReadDescriptions(schema, relation, byAttnum);
	ReadValueSources(schema, relation, byAttnum);
	CatalogReadObjects(schema, relation);
	if (schema->relkind == RELKIND_PARTITIONED_TABLE)
		schema->partitionBy = CatalogsPrint(pg_get_partkeydef, relid);
	schema->managesPartitioning = true;
	schema->managesDescription = true;
	schema->caseSensitive = FieldsNeedCase(schema->fields);

	SessionUnpin(level);
	relation_close(relation, NoLock);
	return schema;
}

/* Only the names, types, collations and nullability of a relation's columns. */
Schema *
CatalogColumns(Oid relid)
{
	Relation relation = OpenRelation(relid);
	Field **byAttnum;
	int fieldCount = 0;
	Schema *schema = ReadColumns(relation, &byAttnum, 0, &fieldCount);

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
		SqlType type = {exprType(value), exprTypmod(value)};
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
