/*
 * union_view.c
 *		A view of several sources that differ in shape, as a UNION ALL of late-binding branches.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/conform_call.h"
#include "conform/projection.h"
#include "conform/row_source.h"
#include "conform/select.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "schema/names.h"
#include "schema/schema.h"
#include "server/relation.h"
#include "server/strings.h"
#include "settings.h"
#include "types/common.h"
#include "types/sqltype.h"
#include "views/union_view.h"
#include "views/view.h"

/* A column of the merged shape, and what the sources have in it. */
typedef struct MergedColumn
{
	const Field *first;
	char *description;
	List *fields;
} MergedColumn;

static List *
ColumnsOf(const char *source)
{
	const NamedRelation *relation = RowSourceOfRelation(source)->relation;
	List *fields = CatalogSchema(relation->relid)->fields;
	List *duplicates = FieldsDuplicates(fields, false);

	if (duplicates != NIL)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("%s has columns whose names differ only in case: %s", relation->sql,
					   StringsJoin(duplicates, ", ")),
				errhint("Pass a request with \"caseSensitive\": true."));
	return fields;
}

/* The sources' columns by their names in any case, in the order in which they first appear. */
static List *
GatherColumns(List *sources)
{
	StringMap *byName = StringMapCreate(0);
	List *columns = NIL;

	foreach_ptr(char, source, sources)
		foreach_ptr(Field, field, ColumnsOf(source))
		{
			MergedColumn *column = StringMapGet(byName, NameFold(field->name));

			if (column == NULL)
			{
				column = palloc0(sizeof(MergedColumn));
				column->first = field;
				StringMapAdd(byName, NameFold(field->name), column);
				columns = lappend(columns, column);
			}
			column->fields = lappend(column->fields, field);
			if (field->description != NULL)
				column->description = field->description;
		}
	return columns;
}

/*
 * The type that holds all the column's values, or else text.  A later source's type may hold two
 * earlier ones that have none in common.
 */
static SqlType
MergedType(const MergedColumn *column)
{
	List *names = NIL;

	foreach_ptr(Field, start, column->fields)
	{
		SqlType type = start->type->sql;
		bool holds = true;

		if (StringsContain(names, SqlTypeName(type)))
			continue;
		names = lappend(names, SqlTypeName(type));
		foreach_ptr(Field, field, column->fields)
			holds = holds && CommonType(type, field->type->sql, (CommonRule){.invents = true},
										&type) != COMMON_NONE;
		if (holds)
			return type;
	}
	ereport(NOTICE,
			errmsg("column \"%s\" becomes text, since the sources have it as %s",
				   column->first->name, StringsJoin(names, ", ")),
			errhint("Pass a request to give it another type."));
	return SqlTypeOf(TEXTOID);
}

/*
 * The merged shape holds all values today.  If a source is widened later, the view must not cut
 * them.
 */
static Jsonb *
MergedDocument(List *sources)
{
	Schema *schema = SchemaMake(NIL);
	JsonBuilder policies = {0};

	foreach_ptr(MergedColumn, column, GatherColumns(sources))
	{
		Field *field = FieldMake(column->first->name, CatalogType(SqlTypeBase(MergedType(column))));

		field->description = column->description;
		schema->fields = lappend(schema->fields, field);
	}
	JsonBeginObject(&policies, NULL);
	DocumentWritePolicy(&policies, SETTING_LOSSY_VALUES, LOSSY_REJECT);
	JsonEndObject(&policies);
	schema->policiesJson = JsonFinish(&policies);
	return DocumentWrite(schema);
}

/* A collation that the request does not state would differ from branch to branch. */
static void
ForgetSourceCollations(const Projection *projection)
{
	foreach_ptr(OutputColumn, column, projection->columns)
		if (column->requested == NULL || column->requested->collation == NULL)
			column->field->collationOid = get_typcollation(column->field->type->sql.oid);
}

static void
RequireSameShape(const Projection *first, const Projection *other)
{
	if (strcmp(SelectColumnList(first), SelectColumnList(other)) != 0)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s and %s do not get the same columns", first->source->sql, other->source->sql),
			errdetail("One has %s. The other has %s.", SelectColumnList(first),
					  SelectColumnList(other)),
			errhint(
				"Take the policies that keep a source's own columns or types out of the request."));
}

static Field *
SourceField(const char *name, List *fields)
{
	NameCheckLength(name);
	if (name[0] == '\0' || FieldIndexCandidates(FieldIndexCreate(fields, false), name) != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("source_column \"%s\" is empty, or is the name of another column", name),
				errhint("Choose another name."));
	return CatalogField(name, SqlTypeOf(TEXTOID), get_typcollation(TEXTOID));
}

/* Create or replace the view, and return it.  The request and the source column may be NULL. */
Oid
UnionViewCreate(const char *name, List *sources, Jsonb *requested, const char *sourceColumn)
{
	const Projection *first = NULL;
	List *branches = NIL;
	List *seen = NIL;
	List *fields;

	if (sources == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"sources\" is empty"),
				errhint("Name at least one table or view."));
	if (requested == NULL)
		requested = MergedDocument(sources);
	foreach_ptr(char, source, sources)
	{
		/* Every branch must have the requested shape, so the session's policies do not apply. */
		ConformCall call = {CALL_CONFORM, source, requested,
							RowArgumentsOfDocument(requested, ON_ERROR_FAIL)};
		Projection *projection = ConformCallProject(&call);
		const NamedRelation *relation = projection->source->relation;

		if (list_member_oid(seen, relation->relid))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("%s is twice among the sources", relation->sql),
					errhint("Name it once, so that its rows do not count twice."));
		seen = lappend_oid(seen, relation->relid);
		ViewCheckSource(name, projection);
		ForgetSourceCollations(projection);
		first = first != NULL ? first : projection;
		RequireSameShape(first, projection);
		branches = lappend(branches, sourceColumn == NULL
										 ? ViewLateSelect(&call, projection)
										 : psprintf("SELECT *, %s::text AS %s FROM (%s) t",
													quote_literal_cstr(relation->sql),
													quote_identifier(sourceColumn),
													ViewLateSelect(&call, projection)));
	}
	fields = ProjectionFields(first);
	if (sourceColumn != NULL)
		fields = lappend(fields, SourceField(sourceColumn, fields));
	return ViewCreate(name, fields, StringsJoin(branches, " UNION ALL "), requested);
}
