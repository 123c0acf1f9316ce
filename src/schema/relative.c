/*
 * relative.c
 *		Taking one schema's name out of a blueprint, so that it fits any tenant.
 *
 * The server qualifies some names whatever the search_path is.  So the qualifiers are cut out of
 * the printed SQL, where its scanner finds them.  A function's body in quotes is the user's text,
 * and stays.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"

#include "compat.h"
#include "schema/relative.h"
#include "server/session.h"

/* Is this token a literal that is cast to regclass or a type like it? */
static bool
IsObjectLiteral(List *tokens, int i)
{
	return *(char *) list_nth(tokens, i) == '\'' && i + 1 < list_length(tokens) &&
		   strncmp(list_nth(tokens, i + 1), "::reg", strlen("::reg")) == 0;
}

/*
 * The printed SQL, which may be NULL, without the prefix before any name.  The prefix ends in a
 * dot.
 */
static char *
Cut(const char *sql, const char *prefix)
{
	size_t length = strlen(prefix);
	List *tokens;
	StringInfoData result;

	if (sql == NULL || strstr(sql, prefix) == NULL)
		return unconstify(char *, sql);
	tokens = SessionTokens(sql);
	initStringInfo(&result);
	foreach_ptr(char, token, tokens)
	{
		const char *name =
			IsObjectLiteral(tokens, foreach_current_index(token)) ? token + 1 : token;

		/*
		 * If a table or alias has the schema's name, the prefix could qualify one of its columns,
		 * and must not be cut.
		 */
		if (strncmp(token, prefix, length - 1) == 0 && (token == sql || token[-1] != '.') &&
			strchr(" ,()\n;", token[length - 1]) != NULL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("cannot leave out schema %.*s: something in it has the same name",
					   (int) length - 1, prefix),
				errdetail("The name stands before or in: %s", token),
				errhint(
					"Give the schema another name for this call, with ALTER SCHEMA ... RENAME."));
		if (name < sql || strncmp(name, prefix, length) != 0 || (name > sql && name[-1] == '.'))
			continue;
		appendBinaryStringInfo(&result, sql, (int) (name - sql));
		sql = name + length;
	}
	appendStringInfoString(&result, sql);
	return result.data;
}

static void
CutParts(Schema *parts, const char *prefix)
{
	ListCell *cell;

	check_stack_depth();
	parts->name = Cut(parts->name, prefix);
	parts->partitionBy = Cut(parts->partitionBy, prefix);
	foreach_ptr(Field, field, parts->fields)
	{
		field->type->name = Cut(field->type->name, prefix);
		field->collation = Cut(field->collation, prefix);
		field->defaultSql = Cut(field->defaultSql, prefix);
		field->generatedSql = Cut(field->generatedSql, prefix);
	}
	foreach_ptr(TableObject, object, parts->objects)
		object->definition = Cut(object->definition, prefix);
	foreach_ptr(Attachment, attachment, parts->fittings.attachments)
		attachment->definition = Cut(attachment->definition, prefix);
	foreach(cell, parts->fittings.parents)
		lfirst(cell) = Cut(lfirst(cell), prefix);
	foreach_ptr(Schema, partition, parts->partitions)
		CutParts(partition, prefix);
}

/*
 * Take the schema's name out of an entry from the catalog.  Return whether a function's text still
 * has it.
 */
bool
RelativeEntry(Entry *entry, const char *schema)
{
	char *prefix = psprintf("%s.", quote_identifier(schema));

	if (entry->kind == ENTRY_SCHEMA)
		entry->name = CURRENT_SCHEMA_NAME;
	else if (entry->kind == ENTRY_EXTENSION)
		entry->schema = NULL;
	else
		entry->name = Cut(entry->name, prefix);
	entry->definition = Cut(entry->definition, prefix);
	CutParts(entry->parts, prefix);
	return entry->kind == ENTRY_FUNCTION &&
		   (strstr(entry->definition, prefix) != NULL ||
			strstr(entry->definition, quote_literal_cstr(schema)) != NULL);
}
