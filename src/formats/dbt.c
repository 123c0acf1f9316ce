/*
 * dbt.c
 *		One model, seed, snapshot or source table of a dbt properties file.
 *
 * The source is untrusted, and its Jinja is not rendered.  The walk's state maps the name of
 * each column to its Field, and so it does for a nested field, by its dotted name.  For what else
 * a reader may assume, see import.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "compat.h"
#include "formats/dbt_constraints.h"
#include "formats/dbt_types.h"
#include "formats/format.h"
#include "formats/import.h"
#include "formats/primitive.h"

/* A table that a file describes. */
typedef struct DbtTable
{
	Tree *model;
	Tree *version; /* of a versioned model, or NULL */
} DbtTable;

static const char *const modelLists[] = {"models", "seeds", "snapshots"};

static bool
Recognizes(Tree *source)
{
	Tree *columns = TreeGet(source, "columns");

	for (int i = 0; i < (int) lengthof(modelLists); i++)
		if (TreeIs(TreeGet(source, modelLists[i]), TREE_ARRAY))
			return true;
	foreach_ptr(Tree, column, columns != NULL ? columns->members : NIL)
		if (TreeGet(column, "data_type") != NULL)
			return true;
	return TreeIs(TreeGet(source, "sources"), TREE_ARRAY);
}

static char *
ReadText(Walk *walk, Tree *owner, const char *key)
{
	return WalkText(walk, WalkRequire(walk, owner, key));
}

/* A version is a number or a string.  Return it as it is written. */
static char *
ReadVersion(Walk *walk, Tree *owner, const char *key)
{
	Tree *version = WalkRequire(walk, owner, key);

	return version->kind == TREE_NUMBER ? version->text : WalkText(walk, version);
}

/* Is one version higher than another?  dbt compares them as numbers if it can, or else as text. */
static bool
IsHigher(const char *version, const char *other)
{
	char *ends[2];
	double difference = strtod(version, &ends[0]) - strtod(other, &ends[1]);

	return *ends[0] == '\0' && *ends[1] == '\0' ? difference > 0 : strcmp(version, other) > 0;
}

/* Return the version that a model's bare name stands for, or NULL if it has no versions. */
static Tree *
LatestVersion(Walk *walk, Tree *model)
{
	char *stated = TreeGet(model, "latest_version") != NULL
					   ? ReadVersion(walk, model, "latest_version")
					   : NULL;
	Tree *latest = NULL;

	foreach_ptr(Tree, version, WalkArray(walk, model, "versions"))
	{
		char *name = ReadVersion(walk, version, "v");

		WalkSpend(walk, latest != NULL ? TreeGet(latest, "v")->length : 0);
		if (stated != NULL ? strcmp(name, stated) == 0
						   : latest == NULL || IsHigher(name, ReadVersion(walk, latest, "v")))
			latest = version;
	}
	if (stated != NULL && latest == NULL)
		WalkError(walk, psprintf("\"latest_version\" is %s, which is not listed", stated),
				  "Name one of the model's \"versions\".");
	return latest;
}

/* Return the version of this model that the caller has named, as in orders_v2, or else NULL. */
static Tree *
NamedVersion(Walk *walk, Tree *model, const char *name)
{
	size_t length = strlen(name);

	if (walk->choice == NULL || strncmp(walk->choice, name, length) != 0 ||
		strncmp(walk->choice + length, "_v", 2) != 0)
		return NULL;
	foreach_ptr(Tree, version, WalkArray(walk, model, "versions"))
		if (strcmp(ReadVersion(walk, version, "v"), walk->choice + length + 2) == 0)
			return version;
	return NULL;
}

/* Find the table to import.  A source's table is called source.table. */
static DbtTable
ChooseTable(Walk *walk, Tree *file)
{
	List *names = NIL;
	List *models = NIL;
	Tree *model;

	for (int i = 0; i < (int) lengthof(modelLists); i++)
		foreach_ptr(Tree, listed, WalkArray(walk, file, modelLists[i]))
		{
			char *name = ReadText(walk, listed, "name");
			Tree *version = NamedVersion(walk, listed, name);

			if (version != NULL)
				return (DbtTable){listed, version};
			names = lappend(names, name);
			models = lappend(models, listed);
		}
	foreach_ptr(Tree, source, WalkArray(walk, file, "sources"))
		foreach_ptr(Tree, table, WalkArray(walk, source, "tables"))
		{
			char *name =
				psprintf("%s.%s", ReadText(walk, source, "name"), ReadText(walk, table, "name"));

			names = lappend(names, WalkKeep(walk, name));
			models = lappend(models, table);
		}
	if (models == NIL && TreeGet(file, "columns") != NULL)
	{
		names = list_make1(TreeGet(file, "name") != NULL ? ReadText(walk, file, "name") : "");
		models = list_make1(file);
	}
	if (models == NIL)
		WalkError(walk, "it has no model, seed, snapshot or source table",
				  "Pass the properties file that lists the table's columns.");
	model = list_nth(models, ImportChoose(walk, names, "tables"));
	return (DbtTable){model, LatestVersion(walk, model)};
}

static StringMap *
NameSet(Walk *walk, Tree *owner, const char *key)
{
	StringMap *names = StringMapCreate(0);

	foreach_ptr(char, name, WalkTexts(walk, owner, key))
		StringMapAdd(names, name, name);
	return names;
}

/*
 * Return the columns of a version: those of the model that its entry with "include" or "exclude"
 * lets through, and then its own, which take the place of any with the same names.
 */
static List *
VersionColumns(Walk *walk, DbtTable table)
{
	StringMap *own = StringMapCreate(0);
	StringMap *included = NULL;
	StringMap *excluded = StringMapCreate(0);
	List *added = NIL;
	List *columns = NIL;

	foreach_ptr(Tree, entry, WalkArray(walk, table.version, "columns"))
	{
		if (TreeGet(entry, "include") == NULL && TreeGet(entry, "exclude") == NULL)
		{
			StringMapAdd(own, ReadText(walk, entry, "name"), entry);
			added = lappend(added, entry);
			continue;
		}
		excluded = NameSet(walk, entry, "exclude");
		if (TreeGet(entry, "include") != NULL && !TreeHas(entry, "include", "all") &&
			!TreeHas(entry, "include", "*"))
			included = NameSet(walk, entry, "include");
	}
	foreach_ptr(Tree, column, WalkArray(walk, table.model, "columns"))
	{
		char *name = ReadText(walk, column, "name");

		if (StringMapGet(own, name) == NULL && StringMapGet(excluded, name) == NULL &&
			(included == NULL || StringMapGet(included, name) != NULL))
			columns = lappend(columns, column);
	}
	return list_concat(columns, added);
}

/* Return the version if it has the key, which then wins, and else the model. */
static Tree *
OwnerOf(DbtTable table, const char *key)
{
	return TreeGet(table.version, key) != NULL ? table.version : table.model;
}

/* Return the "config" that has the key, as OwnerOf does.  It may be NULL. */
static Tree *
ConfigOf(DbtTable table, const char *key)
{
	Tree *config = TreeGet(table.version, "config");

	return TreeGet(config, key) != NULL ? config : TreeGet(table.model, "config");
}

static char *
ReadDescription(Walk *walk, Tree *owner)
{
	char *description = ImportDescription(walk, owner, "description");

	if (description == NULL || !DbtIsTemplate(description))
		return description;
	WalkNote(walk, "a description that needs Jinja is left out");
	return NULL;
}

static void
NoteTests(Walk *walk, Tree *owner)
{
	if (WalkArray(walk, owner, "tests") != NIL || WalkArray(walk, owner, "data_tests") != NIL)
		WalkNote(walk, "data tests are not constraints, and are left out");
}

static bool
IsAny(const Tree *member)
{
	return true;
}

/* Is it one of the types that say only that a column has fields, which other entries list? */
static bool
IsContainer(const char *type)
{
	return type == NULL || pg_strcasecmp(type, "struct") == 0 ||
		   pg_strcasecmp(type, "record") == 0 || pg_strcasecmp(type, "array") == 0;
}

/* Return the struct that holds a field's own fields, or NULL if its type has none. */
static DataType *
StructOf(const Field *field)
{
	DataType *type = field->type->kind == TYPE_ARRAY ? field->type->element : field->type;

	return type->kind == TYPE_STRUCT ? type : NULL;
}

/* Let a field that is no struct have listed fields only if it is JSON, which holds any. */
static void
CheckHoldsFields(Walk *walk, const Field *field)
{
	static const char *const types[] = {"json", "jsonb", "json[]", "jsonb[]", NULL};

	if (!ImportIsAmong(TypeInnermost(field->type)->name, types))
		WalkError(walk, "it has nested fields, but another type",
				  "Give it the \"data_type\" struct or array, or none.");
	WalkNote(walk, "the fields that are listed for a JSON column are left out");
}

/* Return the field that is called "path" and ends with "name".  Add it to the list if it is new. */
static Field *
EnterField(Walk *walk, List **siblings, char *path, char *name)
{
	Field *field = StringMapGet(walk->state, path);

	WalkSpend(walk, strlen(path));
	if (field != NULL)
	{
		WalkEnter(walk, name);
		return field;
	}
	field = ImportEnterField(walk, name);
	field->type = TypeMakeStruct(NIL);
	field->nullable = NULLABLE_YES;
	StringMapAdd(walk->state, path, field);
	*siblings = lappend(*siblings, field);
	return field;
}

/*
 * Step into the field that a column's entry names, and return it.  Unless it is quoted, a name
 * such as a.b is a nested field, and the structs around it need no entries of their own.  Return
 * NULL if it lies inside a JSON column.
 */
static Field *
EnterColumn(Walk *walk, Schema *schema, Tree *source, char *written)
{
	char *path = DbtColumnName(written);
	bool quoted = path != written || WalkBool(walk, source, "quote", false);
	List **siblings = &schema->fields;
	char *name = path;

	for (char *dot; !quoted && (dot = strchr(name, '.')) != NULL; name = dot + 1)
	{
		Field *outer =
			EnterField(walk, siblings, pnstrdup(path, dot - path), pnstrdup(name, dot - name));

		if (StructOf(outer) == NULL)
		{
			CheckHoldsFields(walk, outer);
			return NULL;
		}
		siblings = &StructOf(outer)->fields;
	}
	return EnterField(walk, siblings, path, name);
}

/* A column's "meta" may stand beside its "config" and inside it, which wins. */
static void
ReadMeta(Walk *walk, Tree *source, Field *field)
{
	Tree *owners[] = {source, WalkGet(walk, source, "config", TREE_OBJECT)};
	Tree both = {TREE_OBJECT};

	/* In jsonb the last of two equal keys wins. */
	for (int i = 0; i < (int) lengthof(owners); i++)
	{
		Tree *meta = WalkGet(walk, owners[i], "meta", TREE_OBJECT);

		both.members = list_concat(both.members, meta != NULL ? meta->members : NIL);
	}
	ImportMetadata(walk, field, &both, IsAny);
}

static void
ReadColumn(Walk *walk, Schema *schema, Tree *source, Field *field)
{
	static const char *const keys[] = {"name", "quote",	 "data_type", "description", "constraints",
									   "meta", "config", "tests",	  "data_tests",	 NULL};
	bool hasFields = field->type->fields != NIL;
	char *type = ImportDescription(walk, source, "data_type");

	if (type != NULL && DbtIsTemplate(type))
	{
		WalkNote(walk, "a data_type that needs Jinja is left out");
		type = NULL;
	}
	if (!IsContainer(type))
		field->type = DbtReadType(walk, type);
	else if (type != NULL && pg_strcasecmp(type, "array") == 0)
		field->type = TypeMakeArray(field->type);
	if (hasFields && StructOf(field) == NULL)
		CheckHoldsFields(walk, field);
	field->onlyNull = type == NULL;
	field->description = ReadDescription(walk, source);
	ReadMeta(walk, source, field);
	ImportNoteOtherKeys(walk, source, keys);
	DbtReadConstraints(walk, schema, source, field);
	NoteTests(walk, source);
}

/* Give the fields that have turned out to hold no others their final types. */
static void
FinishFields(Walk *walk, List *fields)
{
	ImportCheckNames(walk, fields);
	foreach_ptr(Field, field, fields)
	{
		DataType *inner = StructOf(field);

		WalkEnter(walk, field->name);
		if (inner != NULL && inner->fields != NIL)
		{
			field->onlyNull = false;
			FinishFields(walk, inner->fields);
		}
		else if (inner != NULL)
			field->type = PrimitiveMake(field->onlyNull ? TEXTOID : JSONBOID);
		if (field->onlyNull)
			WalkNote(walk, "a column without a data_type becomes text, with onlyNull");
		WalkLeave(walk);
	}
}

static void
ReadColumns(Walk *walk, Schema *schema, List *columns)
{
	StringMap *seen = StringMapCreate(0);

	foreach_ptr(Tree, source, columns)
	{
		char *name = ReadText(walk, source, "name");
		Field *field;

		WalkVisit(walk, source);
		if (DbtIsTemplate(name))
			WalkError(walk, "the name of a column needs Jinja", "Write the name itself.");
		if (StringMapAdd(seen, DbtColumnName(name), source) != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("%s: two columns are named \"%s\"", WalkPlace(walk), name),
					errhint("Rename or remove one of the two."));
		field = EnterColumn(walk, schema, source, name);
		if (field != NULL)
			ReadColumn(walk, schema, source, field);
		while (walk->path != NIL)
			WalkLeave(walk);
	}
	FinishFields(walk, schema->fields);
}

static Schema *
Read(Walk *walk, Tree *source)
{
	DbtTable table = ChooseTable(walk, source);
	List *columns = VersionColumns(walk, table);
	Schema *schema = SchemaMake(NIL);

	walk->line = table.model->line;
	if (columns == NIL)
		WalkError(walk, "the table does not list its columns",
				  "Add \"columns\", or use schema_of on the table that dbt has built.");
	walk->state = StringMapCreate(0);
	ReadColumns(walk, schema, columns);
	schema->description = ReadDescription(walk, OwnerOf(table, "description"));
	DbtReadConstraints(walk, schema, OwnerOf(table, "constraints"), NULL);
	ImportMergeKeys(walk, schema);
	DbtReadIndexes(walk, schema, ConfigOf(table, "indexes"));
	NoteTests(walk, table.model);
	NoteTests(walk, table.version);
	if (TreeGet(ConfigOf(table, "partition_by"), "partition_by") != NULL ||
		TreeGet(TreeGet(table.model, "external"), "partitions") != NULL)
		WalkNote(walk, NOTE_PARTITIONING);
	if (TreeGet(ConfigOf(table, "grants"), "grants") != NULL)
		WalkNote(walk, "grants are left out");
	if (TreeHas(ConfigOf(table, "unlogged"), "unlogged", "true"))
		WalkNote(walk, "unlogged is left out");
	if (TreeGet(ConfigOf(table, "column_types"), "column_types") != NULL)
		WalkNote(walk, "a seed's column_types are left out; only data_type counts");
	return schema;
}

const Format DbtFormat = {"dbt", Recognizes, Read, .chooses = true};
