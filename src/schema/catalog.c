/*
 * catalog.c
 *		The whole Schema of a relation, from the catalog.
 *
 * CatalogSchema locks the relation for reading until the transaction ends, so its columns
 * cannot change.  Its indexes can: DROP INDEX CONCURRENTLY may remove one while it is being
 * read.
 *
 * All SQL is printed under SessionPinPrinting, so the tree is the same in every session.  No
 * privilege on the relation is checked, as the catalogs are readable by all.  The tree is in
 * the current memory context, and has no pointer into a cache.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_opclass.h"
#include "commands/comment.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/expression.h"
#include "schema/names.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/session.h"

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

	if (OidIsValid(sequence) && SqlTypeIsInteger(field->type->sql) &&
		sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) && table == relid &&
		column == field->stored->attnum)
	{
		field->type->serial = true;
		field->stored->sequenceOid = sequence;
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
			field->stored->nullDefault = ExpressionIsNoDefault(expression, field->type);
			if (!field->stored->nullDefault)
				field->defaultSql = deparse_expression(expression, NIL, false, false);
			DetectSerial(schema->relid, field, expression);
			continue;
		}
		field->generatedSql = ExpressionPrintStored(expression, relation);
		field->virtual = generated == ATTRIBUTE_GENERATED_VIRTUAL;
	}

	foreach_ptr(Field, field, schema->fields)
	{
		field->identity = TupleDescAttr(tupdesc, field->stored->attnum - 1)->attidentity;
		if (field->identity != '\0')
			field->stored->sequenceOid = SequenceOwnedBy(schema->relid, field->stored->attnum);
		if (OidIsValid(field->stored->sequenceOid))
			field->sequence = SequenceRead(field->stored->sequenceOid, field->type->sql.oid);
	}
}

/* The names of an index's key columns; NIL if one is an expression. */
static List *
KeyColumns(Form_pg_index form)
{
	List *names = NIL;

	for (int i = 0; i < form->indnkeyatts; i++)
	{
		if (form->indkey.values[i] == 0)
			return NIL;
		names = lappend(names, get_attname(form->indrelid, form->indkey.values[i], false));
	}
	return names;
}

/* A copy of the index's row; NULL if DROP INDEX CONCURRENTLY has just removed it. */
static Form_pg_index
IndexForm(Oid index)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	return HeapTupleIsValid(tuple) ? (Form_pg_index) GETSTRUCT(tuple) : NULL;
}

/* The names of an index's key columns; NIL if one is an expression, or if the index is gone. */
List *
CatalogIndexColumns(Oid index)
{
	Form_pg_index form = IndexForm(index);

	return form != NULL ? KeyColumns(form) : NIL;
}

/*
 * Store the definition, unless the object's columns say the same.  Only a primary key keeps
 * both.
 */
static void
SetDefinition(TableObject *object, char *definition)
{
	if (object->columns != NIL && strcmp(TableObjectText(object), definition) == 0)
		return;
	object->definition = definition;
	if (object->kind != OBJECT_KIND_PRIMARY_KEY)
		object->columns = NIL;
}

/* The part of CREATE INDEX from USING on.  Quoted names are skipped, as they may hold that word. */
static char *
IndexDefinition(Oid index)
{
	char *sql = CatalogsPrint(pg_get_indexdef, index);
	bool quoted = false;

	for (; *sql != '\0'; sql++)
	{
		if (*sql == '"')
			quoted = !quoted;
		else if (!quoted && strncmp(sql, " USING ", strlen(" USING ")) == 0)
			return sql + 1;
	}
	elog(ERROR, "unexpected definition of index %u", index);
}

/*
 * Does the index's column, counted from 1, use the default btree operator class of this type?
 * varchar has none of its own, and uses that of text.
 */
static bool
HasDefaultClass(Oid index, int position, Oid type)
{
	HeapTuple tuple =
		SearchSysCache1(CLAOID, ObjectIdGetDatum(get_index_column_opclass(index, position)));
	Form_pg_opclass class;
	bool usual;

	if (!HeapTupleIsValid(tuple))
		return false;
	class = (Form_pg_opclass) GETSTRUCT(tuple);
	usual = class->opcmethod == BTREE_AM_OID && class->opcdefault &&
			class->opcintype == (type == VARCHAROID ? TEXTOID : type);
	ReleaseSysCache(tuple);
	return usual;
}

/*
 * Is the index certainly a plain btree of its key columns, none of which may be an expression?
 * Most are, and then the definition need not be printed, which is the costly part of checking a
 * table.  A wrong "false" only costs that time.
 */
static bool
IsPlainIndex(Form_pg_index form, Relation table)
{
	HeapTuple index = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(form->indexrelid));
	HeapTuple class = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(form->indexrelid));
	oidvector *collations;
	int2vector *options;
	bool isnull;
	bool plain;

	if (!HeapTupleIsValid(index) || !HeapTupleIsValid(class))
		return false;
	collations = (oidvector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, index, Anum_pg_index_indcollation, &isnull));
	options = (int2vector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, index, Anum_pg_index_indoption, &isnull));
	plain = form->indnatts == form->indnkeyatts && !form->indnullsnotdistinct &&
			heap_attisnull(index, Anum_pg_index_indpred, NULL) &&
			heap_attisnull(class, Anum_pg_class_reloptions, NULL);
	Assert(heap_attisnull(index, Anum_pg_index_indexprs, NULL));
	for (int i = 0; plain && i < form->indnkeyatts; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(table), form->indkey.values[i] - 1);

		plain = options->values[i] == 0 && collations->values[i] == column->attcollation &&
				HasDefaultClass(form->indexrelid, i + 1, column->atttypid);
	}

	return plain;
}

static TableObject *
ReadIndex(Form_pg_index form, Relation table)
{
	TableObject *object = palloc0(sizeof(TableObject));

	object->kind = OBJECT_KIND_INDEX;
	object->relid = form->indrelid;
	object->indexOid = form->indexrelid;
	object->columns = KeyColumns(form);
	if (object->columns == NIL || !IsPlainIndex(form, table))
		SetDefinition(object, IndexDefinition(form->indexrelid));
	object->name = get_rel_name(form->indexrelid);
	object->unique = form->indisunique;
	object->invalid = !form->indisvalid;
	object->inherited = get_rel_relispartition(form->indexrelid);
	return object;
}

static TableObject *
ReadConstraint(HeapTuple tuple, Relation table)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
	TableObject *object = palloc0(sizeof(TableObject));

	object->kind =
		form->contype == CONSTRAINT_PRIMARY ? OBJECT_KIND_PRIMARY_KEY : OBJECT_KIND_CONSTRAINT;
	object->name = NameStr(form->conname);
	object->relid = form->conrelid;
	object->constraintOid = form->oid;
	object->contype = form->contype;
	object->invalid = !form->convalidated;
	object->inherited = form->coninhcount > 0;
	if (form->contype != CONSTRAINT_FOREIGN && OidIsValid(form->conindid))
	{
		object->indexOid = form->conindid;
		object->invalid = !get_index_isvalid(form->conindid);
	}
	if (form->contype == CONSTRAINT_PRIMARY)
	{
		Form_pg_index index = IndexForm(form->conindid);

		/* The columns say all about a key without INCLUDE, WITHOUT OVERLAPS or DEFERRABLE. */
		object->columns = CatalogIndexColumns(form->conindid);
		if (index != NULL && index->indnatts == index->indnkeyatts && !index->indisexclusion &&
			!form->condeferrable)
			return object;
	}
	if (form->contype == CONSTRAINT_CHECK && form->convalidated && !form->connoinherit)
	{
		bool isnull;
		Datum tree =
			CatalogsAttribute(ConstraintRelationId, tuple, Anum_pg_constraint_conbin, &isnull);

		/*
		 * This is what pg_get_constraintdef prints, but that is slow for a table of many
		 * columns.
		 */
		object->definition = psprintf(
			"CHECK (%s)", ExpressionPrintStored(stringToNode(TextDatumGetCString(tree)), table));
	}
	else
		SetDefinition(object, CatalogsPrint(pg_get_constraintdef, form->oid));
	return object;
}

/* Is it one of the copies that the server makes of a foreign key, for each referenced partition? */
static bool
IsClone(Form_pg_constraint form)
{
	return form->contype == CONSTRAINT_FOREIGN && OidIsValid(form->conparentid) &&
		   CatalogsConstraint(form->conparentid)->conrelid == form->conrelid;
}

/*
 * Stop a column from counting as NOT NULL if that constraint is NOT VALID, since old rows may
 * hold NULL.  A serial must be nullable explicitly, because it is NOT NULL when nothing is
 * stated.
 */
static void
MarkUnvalidatedNotNull(Schema *schema, HeapTuple tuple)
{
	bool isnull;
	ArrayType *key = DatumGetArrayTypeP(
		CatalogsAttribute(ConstraintRelationId, tuple, Anum_pg_constraint_conkey, &isnull));

	foreach_ptr(Field, field, schema->fields)
	{
		if (field->stored->attnum == *(int16 *) ARR_DATA_PTR(key))
		{
			field->nullable = field->type->serial ? NULLABLE_YES : NULLABLE_UNSTATED;
			field->stored->notNullUnvalidated = true;
		}
	}
}

static int
CompareNames(const ListCell *a, const ListCell *b)
{
	return strcmp(((TableObject *) lfirst(a))->name, ((TableObject *) lfirst(b))->name);
}

/*
 * Read the primary key, constraints and indexes.  An index that belongs to a constraint is not
 * listed separately.  They are sorted by name, so that the document is the same after dump and
 * restore.
 */
static void
ReadObjects(Schema *schema, Relation relation)
{
	List *indexes = RelationGetIndexList(relation);

	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(schema->relid))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
		TableObject *object;

		if (form->contype == CONTYPE_NOT_NULL && !form->convalidated)
			MarkUnvalidatedNotNull(schema, tuple);
		if (form->contype == CONTYPE_NOT_NULL || form->contype == CONSTRAINT_TRIGGER ||
			IsClone(form))
			continue;
		object = ReadConstraint(tuple, relation);
		indexes = list_delete_oid(indexes, object->indexOid);
		schema->objects = lappend(schema->objects, object);
	}
	foreach_oid(index, indexes)
	{
		Form_pg_index form = IndexForm(index);
		TableObject *object = form != NULL ? ReadIndex(form, relation) : NULL;

		/* It has no name if DROP INDEX CONCURRENTLY has removed it meanwhile. */
		if (object != NULL && object->name != NULL)
			schema->objects = lappend(schema->objects, object);
	}
	list_sort(schema->objects, CompareNames);
	memset(schema->managesObjects, true, sizeof(schema->managesObjects));
}

/* Everything that a document can say about a relation, which stays locked for reading. */
Schema *
CatalogSchema(Oid relid)
{
	Relation relation = CatalogOpenRelation(relid);
	int level = SessionPinPrinting();
	Field **byAttnum;
	int fieldCount = 0;
	Schema *schema = CatalogReadColumns(relation, &byAttnum, 0, &fieldCount);

	CatalogReadDescriptions(schema, relation, byAttnum);
	ReadValueSources(schema, relation, byAttnum);
	ReadObjects(schema, relation);
	if (schema->relkind == RELKIND_PARTITIONED_TABLE)
		schema->partitionBy = CatalogsPrint(pg_get_partkeydef, relid);
	schema->managesPartitioning = true;
	schema->managesDescription = true;
	schema->caseSensitive = FieldsNeedCase(schema->fields);

	SessionUnpin(level);
	relation_close(relation, NoLock);
	return schema;
}

/* The comment on an index or constraint, which CatalogSchema leaves out. */
char *
CatalogObjectDescription(const TableObject *object)
{
	return object->kind == OBJECT_KIND_INDEX
			   ? GetComment(object->indexOid, RelationRelationId, 0)
			   : GetComment(object->constraintOid, ConstraintRelationId, 0);
}
