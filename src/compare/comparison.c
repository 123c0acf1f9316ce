/*
 * comparison.c
 *		The Comparison: the differences that were found, and what it takes to remove them.
 *
 * The other files of this folder fill it in.  Once they are done, nothing changes it.
 *
 * This file takes no lock.  All is allocated in the caller's memory context, and the table
 * and the requested schema are not copied, so they must last as long as the Comparison.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compare/comparison.h"
#include "compat.h"
#include "schema/document_write.h"
#include "server/json.h"

void
CompareReport(Comparison *comparison, Difference difference)
{
	Difference *copy = palloc(sizeof(Difference));

	CHECK_FOR_INTERRUPTS();

	*copy = difference;
	comparison->differences = lappend(comparison->differences, copy);
	comparison->required |= difference.required;
}

static const char *
UnmanagedKey(const Comparison *comparison, const char *name)
{
	return comparison->requested->caseSensitive ? name : NameFold(name);
}

/* Does the request list this name under "unmanaged"? */
bool
CompareIsUnmanaged(const Comparison *comparison, const char *name)
{
	return name != NULL && comparison->unmanaged != NULL &&
		   StringMapGet(comparison->unmanaged, UnmanagedKey(comparison, name)) != NULL;
}

/*
 * The same for a partition, whose name may also be written as in SQL, with or without its schema.
 */
bool
CompareIsUnmanagedPartition(const Comparison *comparison, Oid namespace, const char *name)
{
	foreach_ptr(char, text, comparison->requested->unmanaged)
	{
		List *parts;

		if (SplitIdentifierString(pstrdup(text), '.', &parts) && parts != NIL &&
			strcmp(llast(parts), name) == 0 &&
			(list_length(parts) == 1 ||
			 strcmp(linitial(parts), get_namespace_name(namespace)) == 0))
			return true;
	}
	return CompareIsUnmanaged(comparison, name);
}

Comparison *
ComparisonCreate(const NamedRelation *table, Schema *requested)
{
	Comparison *comparison = palloc0(sizeof(Comparison));

	comparison->table = table;
	comparison->requested = requested;
	if (requested->unmanaged != NIL)
		comparison->unmanaged = StringMapCreate(list_length(requested->unmanaged));
	foreach_ptr(char, name, requested->unmanaged)
		StringMapAdd(comparison->unmanaged, UnmanagedKey(comparison, name), name);
	return comparison;
}

static char *
ValueText(Jsonb *value)
{
	return value != NULL ? JsonText(JsonRoot(value)) : "none";
}

/* The required differences, one on each line. */
char *
CompareSummary(const Comparison *comparison)
{
	List *lines = NIL;

	foreach_ptr(Difference, difference, comparison->differences)
	{
		char *line =
			psprintf("%s %s: %s", difference->object, difference->path, difference->change);

		if (!difference->required)
			continue;
		if (strcmp(difference->change, "missing") != 0 && strcmp(difference->change, "extra") != 0)
			line = psprintf("%s (found %s, requested %s)", line, ValueText(difference->actual),
							ValueText(difference->requested));
		lines = lappend(lines, line);
	}
	return StringsJoin(lines, "\n");
}

/* What a Difference shows of a field: the value of the key that differs, or the whole field. */
static Jsonb *
KeyValue(const Field *field, const char *change)
{
	Field plain;
	JsonbValue *value;

	if (field == NULL)
		return NULL;
	if (strcmp(change, "missing") == 0 || strcmp(change, "extra") == 0)
		return DocumentWriteField(field);

	/* Spell out what a document leaves unsaid. */
	plain = *field;
	if (plain.nullable == NULLABLE_UNSTATED)
		plain.nullable = FieldIsNotNull(field) ? NULLABLE_NO : NULLABLE_YES;
	if (strcmp(change, "default") == 0)
		plain.type = TypeMakePrimitive("");
	value = JsonGet(JsonRoot(DocumentWriteField(&plain)),
					strcmp(change, "renamed") == 0 ? "name" : change);
	return value != NULL ? JsonbValueToJsonb(value) : NULL;
}

/* Report a difference: "missing", "extra", "renamed", or the field's key that differs. */
void
CompareReportField(Comparison *comparison, const FieldDiff *diff, const char *change, bool required)
{
	CompareReport(comparison,
				  (Difference){"column", diff->path, change, KeyValue(diff->actual, change),
							   KeyValue(diff->requested, change), required});
}

/* Return true if the descriptions are the same.  To the server, an empty comment is none. */
bool
DescriptionsSame(const char *actual, const char *requested)
{
	return StringsSame(actual, requested != NULL && requested[0] != '\0' ? requested : NULL);
}

/* What gives the field its value.  A NULL field has SOURCE_NONE. */
ValueSource
FieldValueSource(const Field *field)
{
	if (field == NULL)
		return SOURCE_NONE;
	if (field->generatedSql != NULL)
		return SOURCE_GENERATED;
	if (field->identity != '\0')
		return SOURCE_IDENTITY;
	if (field->type->serial)
		return SOURCE_SERIAL;
	return field->defaultSql != NULL ? SOURCE_DEFAULT : SOURCE_NONE;
}

/* Add the columns that diff and diff_all share to a row of their result. */
void
DifferenceAddColumns(ResultRow *row, const Difference *difference)
{
	RowAddText(row, difference->object);
	RowAddText(row, difference->path);
	RowAddText(row, difference->change);
	RowAddJsonb(row, difference->actual);
	RowAddJsonb(row, difference->requested);
	RowAdd(row, BoolGetDatum(difference->required), false);
}
