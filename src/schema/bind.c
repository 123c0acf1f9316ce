/*
 * bind.c
 *		Resolving the types and collations that a document names, and checking
 *		that its keys agree with each other.
 *
 * Expressions stay text: they are parsed where the columns are known.
 *
 * The tree is changed in place, and must be unbound: binding discards the name of a primitive
 * type, so it cannot be done twice.  Names are resolved under the current search_path, which
 * the caller must have set if the document is not the session's own.  No table is needed, but a
 * composite type that is read stays locked for reading.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/document_read.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/relation.h"
#include "server/strings.h"
#include "types/collation.h"
#include "types/pattern.h"
#include "types/text_format.h"

#define TYPE_HINT \
	"Use a PostgreSQL type such as bigint, text or numeric(12,2), with its schema if that is not in the search_path."

/* Where a list of fields lives. */
typedef enum Container
{
	IN_TABLE,
	IN_COMPOSITE,
	IN_JSON
} Container;

typedef struct Binder
{
	bool caseSensitive;
	int fieldCount; /* with those of the composite types that are only named */
} Binder;

static void BindFields(List *fields, const char *path, Container container, Binder *binder);

static void
Refuse(const char *path, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
			errmsg("field \"%s\" %s", path, problem), errhint("%s", hint));
}

/* Resolve a type's name.  If it names a composite or array type, the node gets that structure. */
static void
BindPrimitive(DataType *type, const char *path, Binder *binder)
{
	char *name = type->name;
	SqlType sql;

	Assert(name != NULL);
	/* A length or precision that is out of range needs no hint: its message gives the range. */
	AT_PLACE(psprintf("invalid type of \"%s\"", path),
			 placeError->sqlerrcode != ERRCODE_INVALID_PARAMETER_VALUE ? TYPE_HINT : NULL,
			 sql = SqlTypeResolve(name));
	*type = *CatalogTypeAt(sql, 0, &binder->fieldCount);
	type->serial = SqlTypeIsInteger(sql) && OidIsValid(SqlTypeOfSerial(name));
}

/*
 * Resolve and qualify a struct's name.  If no such type exists yet, the struct gets the type
 * record, and the name under which a migration would create it; see TypeIsUncreated.
 */
static void
BindCompositeName(DataType *type, const char *path)
{
	List *parts = NameParse(type->name);
	Oid oid = LookupTypeNameOid(NULL, makeTypeNameFromNameList(parts), true);
	char *name;

	if (!OidIsValid(oid))
	{
		Oid namespace = QualifiedNameGetCreationNamespace(parts, &name);

		type->sql = SqlTypeOf(RECORDOID);
		type->name = NameQualify(namespace, name);
		return;
	}
	if (get_typtype(oid) != TYPTYPE_COMPOSITE)
		Refuse(path, psprintf("names a struct %s, which is not a composite type", type->name),
			   "Give the struct another name, or none to keep it in jsonb.");
	type->sql = SqlTypeOf(oid);
	type->name = SqlTypeName(type->sql);
}

/*
 * Bind a type and all that is inside it.  A map, a struct without a name, and an array of those
 * or of arrays have no PostgreSQL type of their own, and are stored as jsonb.
 */
static void
BindNested(DataType *type, const char *path, Container container, Binder *binder)
{
	if (type->kind == TYPE_PRIMITIVE)
	{
		BindPrimitive(type, path, binder);
		if (type->serial && container != IN_TABLE)
			Refuse(path, "cannot be serial", "Only a column can be; use an integer type.");
		return;
	}

	type->sql = SqlTypeOf(JSONBOID);
	if (type->kind == TYPE_STRUCT)
	{
		if (type->name != NULL)
			BindCompositeName(type, path);
		BindFields(type->fields, path, type->name != NULL ? IN_COMPOSITE : IN_JSON, binder);
	}
	else if (type->kind == TYPE_MAP)
	{
		BindNested(type->key, PathAppend(path, "key"), IN_JSON, binder);
		BindNested(type->element, PathAppend(path, "value"), IN_JSON, binder);
	}
	else
	{
		DataType *element = type->element;

		BindNested(element, PathAppend(path, "element"), IN_JSON, binder);
		if (element->kind == TYPE_ARRAY || TypeLivesInJson(element))
			return;
		type->sql = (SqlType){get_array_type(element->sql.oid), element->sql.typmod};
		if (!OidIsValid(type->sql.oid))
			Refuse(path, psprintf("is an array of %s, which has no array type", TypeSql(element)),
				   "Use another element type.");
	}
}

static void
BindCollation(Field *field, const char *path)
{
	field->collationOid = get_typcollation(field->type->sql.oid);
	if (field->collation == NULL)
		return;
	if (!OidIsValid(field->collationOid))
		Refuse(path, psprintf("has a collation, which type %s does not take", TypeSql(field->type)),
			   "Remove \"collation\".");
	AT_PLACE(psprintf("invalid collation of \"%s\"", path), NULL,
			 field->collationOid = CollationResolve(field->collation));
	field->collation = CollationName(field->collationOid);
}

/* Refuse a bad "format" while binding, rather than at the first value that is converted. */
static void
CheckFormat(const Field *field, const char *path)
{
	SqlType type = SqlTypeBase(TypeInnermost(field->type)->sql);

	if (!PatternCanRead(type))
		Refuse(path, psprintf("has a format, which type %s does not take", TypeSql(field->type)),
			   "A format is for dates, times, timestamps and numbers.");
	foreach_ptr(char, format, field->format)
		AT_PLACE(psprintf("invalid \"format\" of \"%s\"", path), NULL,
				 TextFormatCreate(format, type));
}

/* Refuse keys that contradict each other, the type or the container. */
static void
CheckKeys(const Field *field, const char *path, Container container)
{
	bool identity = field->identity != '\0';
	bool generated = field->generatedSql != NULL;
	int recipes = (field->usingSql != NULL) + (field->computeSql != NULL) + (field->from != NIL);

	if ((field->defaultSql != NULL) + generated + identity + field->type->serial > 1)
		Refuse(path, "has more than one of default, generated, identity and a serial type",
			   "Keep one of them.");
	if (field->backfillSql != NULL && (generated || identity || field->type->serial))
		Refuse(path, "has a backfill, but gets its values from the server", "Keep one of them.");
	if (recipes + generated > 1)
		Refuse(path, "has more than one of using, compute, from and generated",
			   "Keep one of them.");
	if (container != IN_TABLE && (generated || identity || recipes > 0))
		Refuse(path,
			   "is not a column, so it cannot have generated, identity, using, compute or from",
			   "Put the key on the column that holds it.");
	if (container != IN_TABLE && field->backfillSql != NULL)
		Refuse(path, "is not a column, so it cannot have a backfill",
			   "Put the key on the column that holds it.");
	if (identity && !SqlTypeIsInteger(field->type->sql))
		Refuse(path, psprintf("is an identity, which type %s cannot be", TypeSql(field->type)),
			   "Use smallint, integer or bigint.");
	if (identity && field->nullable == NULLABLE_YES)
		Refuse(path, "is an identity, so it cannot be nullable", "Remove \"nullable\".");
	if (field->sequence != NULL && !identity && !field->type->serial)
		Refuse(path, "has sequence options but no sequence",
			   "Add \"identity\", or use a serial type.");
	if (field->virtual && !generated)
		Refuse(path, "is virtual but not generated", "Add \"generated\", or remove \"virtual\".");
	if (field->virtual && !HAVE_VIRTUAL_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("field \"%s\" is virtual, which needs PostgreSQL 18", path),
				errhint("Remove \"virtual\" to store the column."));
	if (field->rescue &&
		(container != IN_TABLE || field->type->kind != TYPE_PRIMITIVE ||
		 field->type->sql.oid != JSONBOID || recipes + generated > 0 || field->renamedFrom != NIL))
		Refuse(path, "has \"rescue\", so it must be a jsonb column with no other source",
			   "Give it the type jsonb, and no using, compute, from, renamedFrom or generated.");
	if (field->format != NIL)
		CheckFormat(field, path);
}

/*
 * Refuse a cycle of renames, by a depth-first search along renamedFrom.  state has a byte for
 * each field: 0 if it is unvisited, 1 while it is on the search's path, and 2 when it is done.
 */
static void
FollowRenames(FieldIndex *index, Field *field, char *state, const char *path)
{
	char *mark = &state[FieldIndexPosition(index, field)];

	check_stack_depth();
	if (*mark == 1)
		Refuse(PathAppend(path, field->name), "is part of a cycle of renames",
			   "Swap names in two migrations, through a third name.");
	if (*mark == 2)
		return;
	*mark = 1;
	foreach_ptr(char, former, field->renamedFrom)
	{
		Field *other = FieldIndexFind(index, former);

		if (other != NULL && other != field)
			FollowRenames(index, other, state, path);
	}
	*mark = 2;
}

static void
BindFields(List *fields, const char *path, Container container, Binder *binder)
{
	FieldIndex *index = NULL;
	char *state = NULL;

	FieldsRefuseDuplicates(fields, binder->caseSensitive,
						   path != NULL ? psprintf("in \"%s\"", path) : "in the schema");
	foreach_ptr(Field, field, fields)
	{
		char *fieldPath = PathAppend(path, field->name);

		SchemaCheckFieldCount(++binder->fieldCount);
		if (container != IN_JSON)
			NameCheckLength(field->name);
		BindNested(field->type, fieldPath, container, binder);
		BindCollation(field, fieldPath);
		CheckKeys(field, fieldPath, container);
		if (field->renamedFrom == NIL)
			continue;
		if (index == NULL)
		{
			index = FieldIndexCreate(fields, binder->caseSensitive);
			state = palloc0(list_length(fields));
		}
		FollowRenames(index, field, state, path);
	}
}

/*
 * Refuse two indexes, or two constraints, of one name.  A primary key is both, so its name goes
 * into both maps.
 */
static void
CheckObjectNames(const Schema *schema)
{
	StringMap *names[2] = {StringMapCreate(0), StringMapCreate(0)};

	foreach_ptr(TableObject, object, schema->objects)
	{
		foreach_ptr(char, column, object->columns)
			NameCheckLength(column);
		if (object->name == NULL)
			continue;
		NameCheckLength(object->name);
		if ((object->kind != OBJECT_KIND_CONSTRAINT &&
			 StringMapAdd(names[0], object->name, object) != NULL) ||
			(object->kind != OBJECT_KIND_INDEX &&
			 StringMapAdd(names[1], object->name, object) != NULL))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("the schema names %s \"%s\" twice", ObjectKindName(object->kind),
						   object->name),
					errhint("Rename or remove one of the two."));
	}
}

/* Make the columns of the primary key NOT NULL, whatever their fields say. */
static void
BindPrimaryKey(Schema *schema)
{
	TableObject *key = SchemaPrimaryKey(schema);
	FieldIndex *index;

	if (key == NULL)
		return;
	index = FieldIndexCreate(schema->fields, schema->caseSensitive);
	foreach_ptr(char, name, key->columns)
	{
		Field *field = FieldIndexFind(index, name);

		if (field != NULL)
			field->nullable = NULLABLE_NO;
	}
}

static void
CheckOneRescue(const Schema *schema)
{
	foreach_ptr(Field, field, schema->fields)
		if (field->rescue && field != SchemaRescue(schema))
			Refuse(field->name, "is the second with \"rescue\"", "Keep it on one field.");
}

/*
 * Add a document's own "nullIf" to the fields that hold neither strings nor any JSON, at every
 * level.
 */
void
BindNullIf(List *fields, List *nullIf)
{
	foreach_ptr(Field, field, nullIf != NIL ? fields : NIL)
	{
		const DataType *type = field->type;

		while (type->element != NULL)
			type = type->element;
		if (type->kind == TYPE_STRUCT)
			BindNullIf(type->fields, nullIf);
		else if (!SqlTypeIsString(type->sql) && !SqlTypeIsJson(type->sql))
			field->nullIf = list_concat_copy(field->nullIf, nullIf);
	}
}

/* Bind a tree from DocumentRead, in place. */
void
BindSchema(Schema *schema)
{
	BindFields(schema->fields, NULL, IN_TABLE, &(Binder){schema->caseSensitive, 0});
	BindNullIf(schema->fields, schema->nullIf);
	CheckOneRescue(schema);
	CheckObjectNames(schema);
	BindPrimaryKey(schema);
}

/* Read and bind a document. */
Schema *
BindDocument(Jsonb *document)
{
	Schema *schema = DocumentRead(document);

	BindSchema(schema);
	return schema;
}

static void
NameRequest(void *relation)
{
	errcontext("the requested schema of %s", (char *) relation);
}

/*
 * Like BindDocument, but an error's context names the relation that the document is for.  After
 * an error, whoever catches it resets error_context_stack.
 */
Schema *
BindRequest(const char *relation, Jsonb *document)
{
	ErrorContextCallback context = {error_context_stack, NameRequest, unconstify(char *, relation)};
	Schema *schema;

	error_context_stack = &context;
	schema = BindDocument(document);
	error_context_stack = context.previous;
	return schema;
}

/* Bind a type on its own, in place; path names it in errors. */
void
BindType(DataType *type, const char *path)
{
	BindNested(type, path, IN_TABLE, &(Binder){false, 0});
}
