/*
 * spark_lengths.c
 *		The lengths of char and varchar, which Spark keeps in a field's metadata.
 *
 * Spark and Delta store both types as string.  A column that has one anywhere
 * in its type gets the whole true type in its metadata, in Spark's SQL, as in
 * "map<string,varchar(5)>".  This file rewrites a field's JSON between that
 * form and one with the lengths in the type, which spark.c reads and writes.
 *
 * On export the JSON is spark.c's own, so it is well formed and of limited depth.  On import it
 * is untrusted and has not been checked yet.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "parser/scansup.h"

#include "compat.h"
#include "formats/spark_lengths.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define STRING_TYPE "string"

/* A pass over a type in Spark's SQL, in step with the same type as JSON. */
typedef struct Match
{
	const char *next;
	List *strings; /* the Trees that are to get a length */
	List *names;   /* their true types */
} Match;

static bool
HasLength(const char *name)
{
	return pg_strncasecmp(name, "char(", strlen("char(")) == 0 ||
		   pg_strncasecmp(name, "varchar(", strlen("varchar(")) == 0;
}

static void
SetText(Tree *string, char *text)
{
	string->text = text;
	string->length = (int) strlen(text);
}

static char *
Backquote(const char *name)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, '`');
	for (; *name != '\0'; name++)
	{
		if (*name == '`')
			appendStringInfoChar(&quoted, '`');
		appendStringInfoChar(&quoted, *name);
	}
	appendStringInfoChar(&quoted, '`');
	return quoted.data;
}

/* Print a written type in Spark's SQL, and collect in *limited its char and varchar nodes. */
static void
AppendType(StringInfo sql, Tree *type, List **limited)
{
	if (type->kind == TREE_STRING)
	{
		appendStringInfoString(sql, type->text);
		if (HasLength(type->text))
			*limited = lappend(*limited, type);
		return;
	}
	appendStringInfo(sql, "%s<", TreeGet(type, "type")->text);
	if (TreeHas(type, "type", "array"))
		AppendType(sql, TreeGet(type, "elementType"), limited);
	else if (TreeHas(type, "type", "map"))
	{
		AppendType(sql, TreeGet(type, "keyType"), limited);
		appendStringInfoChar(sql, ',');
		AppendType(sql, TreeGet(type, "valueType"), limited);
	}
	else
		foreach_ptr(Tree, field, TreeGet(type, "fields")->members)
		{
			char *name = TreeGet(field, "name")->text;

			appendStringInfo(sql, "%s%s:", foreach_current_index(field) > 0 ? "," : "",
							 name[strspn(name, PLAIN_CHARACTERS)] == '\0' ? name : Backquote(name));
			AppendType(sql, TreeGet(field, "type"), limited);
		}
	appendStringInfoChar(sql, '>');
}

/* Move the lengths in an exported column's type to its metadata. */
void
SparkLengthsHide(Tree *field)
{
	StringInfoData sql;
	List *limited = NIL;

	initStringInfo(&sql);
	AppendType(&sql, TreeGet(field, "type"), &limited);
	foreach_ptr(Tree, type, limited)
		SetText(type, STRING_TYPE);
	if (limited != NIL)
		TreeAddString(TreeGet(field, "metadata"), CHAR_TYPE_KEY, sql.data);
	else
		pfree(sql.data);
}

/* If this text comes next, in any case and after any space, move past it and return true. */
static bool
Accept(Match *match, const char *text)
{
	const char *next = match->next;

	while (scanner_isspace(*next) && !scanner_isspace(*text))
		next++;
	if (pg_strncasecmp(next, text, strlen(text)) != 0)
		return false;
	match->next = next + strlen(text);
	return true;
}

/*
 * Move past a primitive type in the SQL.  If it has a length, the JSON must say string, and is
 * remembered to get that length.  Other types are not compared, because Spark's SQL and its
 * JSON have different names for them.
 */
static bool
MatchPrimitive(Match *match, Tree *type)
{
	const char *start = match->next + strspn(match->next, " ");
	const char *end = start + strcspn(start, "(,>");

	if (*end == '(')
	{
		end = strchr(end, ')');
		if (end == NULL)
			return false;
		end++;
	}
	match->next = end + strcspn(end, ",>");
	if (!HasLength(start) || HasLength(type->text))
		return true;
	if (!TreeIsText(type) || strncmp(type->text, STRING_TYPE, strlen(STRING_TYPE)) != 0)
		return false;

	/* A collation may follow the type's name. */
	match->strings = lappend(match->strings, type);
	match->names = lappend(match->names, psprintf("%s%s", pnstrdup(start, end - start),
												  type->text + strlen(STRING_TYPE)));
	return true;
}

static bool MatchType(Match *match, Tree *type);

/*
 * Match a struct's fields.  Each name is tried in backquotes, as we write odd names, and bare,
 * because Spark itself quotes no name here, however odd it is.
 */
static bool
MatchStruct(Match *match, Tree *fields)
{
	if (!TreeIs(fields, TREE_ARRAY))
		return false;
	foreach_ptr(Tree, field, fields->members)
	{
		Tree *name = TreeGet(field, "name");

		if (!TreeIs(name, TREE_STRING) ||
			(foreach_current_index(field) > 0 && !Accept(match, ",")) ||
			!(Accept(match, Backquote(name->text)) || Accept(match, name->text)) ||
			!Accept(match, ":") || !MatchType(match, TreeGet(field, "type")))
			return false;
	}
	return true;
}

/* Does the SQL go on with this type?  Any part of the JSON may be missing, the type included. */
static bool
MatchType(Match *match, Tree *type)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (TreeIs(type, TREE_STRING))
		return MatchPrimitive(match, type);
	if (TreeHas(type, "type", "udt"))
		return MatchType(match, TreeGet(type, "sqlType"));
	if (TreeHas(type, "type", "array"))
		return Accept(match, "array<") && MatchType(match, TreeGet(type, "elementType")) &&
			   Accept(match, ">");
	if (TreeHas(type, "type", "map"))
		return Accept(match, "map<") && MatchType(match, TreeGet(type, "keyType")) &&
			   Accept(match, ",") && MatchType(match, TreeGet(type, "valueType")) &&
			   Accept(match, ">");
	return Accept(match, "struct<") && MatchStruct(match, TreeGet(type, "fields")) &&
		   Accept(match, ">");
}

/*
 * Put the lengths in a source field's metadata back into its type, in place.  If the metadata
 * does not match the whole type, change nothing and give a notice.
 */
void
SparkLengthsRestore(Walk *walk, Tree *field)
{
	Tree *sql = TreeGet(TreeGet(field, "metadata"), CHAR_TYPE_KEY);
	Match match = {0};

	if (sql == NULL)
		return;
	match.next = WalkText(walk, sql);
	if (!MatchType(&match, TreeGet(field, "type")) || match.next[0] != '\0')
	{
		WalkNote(walk, "lengths of strings that do not match the field's type are left out");
		return;
	}
	foreach_ptr(Tree, string, match.strings)
		SetText(string, list_nth(match.names, foreach_current_index(string)));
}
