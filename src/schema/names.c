/*
 * names.c
 *		Finding fields by name, without regard to case.
 *
 * An exact match always wins over one that differs in case.  The fields may be bound or
 * unbound.  Non-ASCII names are folded by the database's default collation.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/formatting.h"
#include "utils/memutils.h"

#include "compat.h"
#include "schema/names.h"

/* The name in lower case.  ASCII names fold alike in every locale. */
char *
NameFold(const char *name)
{
	if (pg_is_ascii(name))
		return asc_tolower(name, strlen(name));
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

/* The punctuation at the start of a name that sets it apart, as in _id and -1; or a zero byte. */
char
NamePrefix(const char *name)
{
	return (char) (name[0] == '_' ||
						   ((name[0] == '+' || name[0] == '-') && isdigit((unsigned char) name[1]))
					   ? name[0]
					   : '\0');
}

/*
 * What "Order ID", "orderId" and "order_id" have in common: the name in lower case, without ASCII
 * punctuation and blanks, no-break spaces and byte order marks.  The NamePrefix stays, and so does
 * a gap between digits, since Q1.11 is not Q11.1.
 */
char *
NameLoose(const char *name)
{
	bool utf8 = GetDatabaseEncoding() == PG_UTF8;
	char *loose = NameFold(name);
	char *end = loose + (NamePrefix(name) != '\0');
	bool gap = false;

	for (const char *p = end; *p != '\0'; p++)
	{
		bool blank = utf8 && (strncmp(p, "\xC2\xA0", 2) == 0 || strncmp(p, "\xEF\xBB\xBF", 3) == 0);

		if (blank || (!IS_HIGHBIT_SET(*p) && !isalnum((unsigned char) *p)))
		{
			p += blank ? pg_mblen(p) - 1 : 0;
			gap = true;
			continue;
		}
		if (gap && end > loose && isdigit((unsigned char) end[-1]) && isdigit((unsigned char) *p))
			*end++ = '_';
		*end++ = *p;
		gap = false;
	}
	*end = '\0';
	return loose;
}

/*
 * Index a list of fields by name.  The index points at the list's cells and the fields' names,
 * so the list must not change while it is in use.  Of two fields with the same name, the first
 * is found.
 */
FieldIndex *
FieldIndexCreate(List *fields, bool caseSensitive)
{
	FieldIndex *index = palloc0(sizeof(FieldIndex));
	ListCell *cell;

	index->fields = fields;
	index->caseSensitive = caseSensitive;
	index->exact = StringMapCreate(list_length(fields));
	foreach(cell, fields)
		StringMapAdd(index->exact, ((Field *) lfirst(cell))->name, cell);
	return index;
}

Field *
FieldIndexExact(FieldIndex *index, const char *name)
{
	ListCell *cell = StringMapGet(index->exact, name);

	return cell != NULL ? lfirst(cell) : NULL;
}

/* The position, from 0, of the field with this one's name.  The index must have such a field. */
int
FieldIndexPosition(FieldIndex *index, const Field *field)
{
	return list_cell_number(index->fields, StringMapGet(index->exact, field->name));
}

/*
 * Build a map from each key of a name to the fields that have it.  It goes into the index's own
 * memory context, because the lookup that first needs it may run in a shorter-lived one.
 */
static StringMap *
BuildMap(FieldIndex *index, char *(*keyOf)(const char *name))
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(index));
	StringMap *map = StringMapCreate(list_length(index->fields));

	foreach_ptr(Field, field, index->fields)
	{
		List **same = palloc0(sizeof(List *));
		List **existing = StringMapAdd(map, keyOf(field->name), same);

		if (existing != NULL)
			same = existing;
		*same = lappend(*same, field);
	}
	MemoryContextSwitchTo(previous);
	return map;
}

/* The field with exactly this name, or else all that differ from it only in case. */
List *
FieldIndexCandidates(FieldIndex *index, const char *name)
{
	Field *exact = FieldIndexExact(index, name);
	List **same;

	if (exact != NULL)
		return list_make1(exact);
	if (index->caseSensitive)
		return NIL;
	if (index->folded == NULL)
		index->folded = BuildMap(index, NameFold);
	same = StringMapGet(index->folded, NameFold(name));
	return same != NULL ? *same : NIL;
}

/*
 * The fields whose names match this one under NAMES_LOOSE.  A name of only punctuation matches
 * none.
 */
List *
FieldIndexLookalikes(FieldIndex *index, const char *name)
{
	const char *loose = NameLoose(name);
	List **same;

	if (index->loose == NULL)
		index->loose = BuildMap(index, NameLoose);
	same = loose[0] != '\0' ? StringMapGet(index->loose, loose) : NULL;
	return same != NULL ? *same : NIL;
}

/*
 * The closest matches of the name under this rule.  The index must be case sensitive just if the
 * rule is NAMES_EXACT.
 */
List *
FieldIndexMatches(FieldIndex *index, const char *name, NameRule rule)
{
	List *candidates = FieldIndexCandidates(index, name);

	return candidates == NIL && rule == NAMES_LOOSE ? FieldIndexLookalikes(index, name)
													: candidates;
}

/* Raise the error for a name that matches two or more fields. */
void
FieldsAmbiguous(const char *name, List *candidates)
{
	ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("name \"%s\" matches both \"%s\" and \"%s\"", name,
				   ((Field *) linitial(candidates))->name, ((Field *) lsecond(candidates))->name),
			errhint("Spell it exactly as one of them."));
}

/* The field that the name matches, or NULL.  It is an error if several match. */
Field *
FieldIndexFind(FieldIndex *index, const char *name)
{
	List *candidates = FieldIndexCandidates(index, name);

	if (list_length(candidates) > 1)
		FieldsAmbiguous(name, candidates);
	return candidates != NIL ? linitial(candidates) : NULL;
}

/*
 * The names that occur more than once in the list, each once; folded unless caseSensitive.
 * Nested fields are not looked at.
 */
List *
FieldsDuplicates(List *fields, bool caseSensitive)
{
	StringMap *seen = StringMapCreate(list_length(fields));
	StringMap *reported = NULL;
	List *duplicates = NIL;

	foreach_ptr(Field, field, fields)
	{
		char *name = caseSensitive ? field->name : NameFold(field->name);

		CHECK_FOR_INTERRUPTS();
		if (StringMapAdd(seen, name, field) == NULL)
			continue;
		if (reported == NULL)
			reported = StringMapCreate(0);
		if (StringMapAdd(reported, name, field) == NULL)
			duplicates = lappend(duplicates, name);
	}
	return duplicates;
}

static bool
TypeNeedsCase(const DataType *type)
{
	return type != NULL && ((type->fields != NIL && FieldsNeedCase(type->fields)) ||
							TypeNeedsCase(type->key) || TypeNeedsCase(type->element));
}

/* Would matching without regard to case confuse any two fields, at any level? */
bool
FieldsNeedCase(List *fields)
{
	foreach_ptr(Field, field, fields)
		if (TypeNeedsCase(field->type))
			return true;
	return FieldsDuplicates(fields, false) != NIL;
}

/* Raise an error if a name occurs twice.  context says where, such as "in the schema". */
void
FieldsRefuseDuplicates(List *fields, bool caseSensitive, const char *context)
{
	List *duplicates = FieldsDuplicates(fields, caseSensitive);

	if (duplicates != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
			errmsg("Found duplicate column(s) %s: %s", context, StringsJoin(duplicates, ", ")),
			errhint(
				"Rename or remove one of each. Names that differ only in case need \"caseSensitive\": true."));
}
