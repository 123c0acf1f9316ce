/*
 * sentinel.c
 *		The "nullIf" of values that are not text, such as -999 in a number column.
 *
 * Where the type is a plain built-in one, the strings are read as values of it,
 * so that "-999" also meets -999.00.  Other values are compared as they print.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "server/errors.h"
#include "server/strings.h"
#include "types/guard.h"
#include "types/parse.h"
#include "types/sentinel.h"
#include "types/value.h"

struct Sentinels
{
	Oid type;
	List *texts; /* either these C strings, or the values below */
	int count;
	Datum *values;
};

/* The type is pure, so a failure leaves nothing to clean up.  Return false if it is no value. */
static bool
TryParse(ValueParser *parser, const char *string, Datum *value)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool parsed = false;

	PG_TRY();
	{
		bool isnull;

		*value = ValueParse(parser, pstrdup(string), &isnull);
		parsed = !isnull;
	}
	PG_CATCH();
	{
		ErrorData *error = ErrorTake(context);

		if (!ErrorBlamesValue(error, false))
			ReThrowError(error);
	}
	PG_END_TRY();
	return parsed;
}

/* The type is no domain, array or string.  Return NULL if none of its values is meant. */
Sentinels *
SentinelsCreate(SqlType type, List *nullIf)
{
	Sentinels *sentinels;
	ValueParser *parser;

	if (nullIf == NIL || type_is_rowtype(type.oid))
		return NULL;
	sentinels = palloc0(sizeof(Sentinels));
	sentinels->type = type.oid;
	if (SqlTypeIsJson(type) || !ValueTypeIsPure(type))
	{
		sentinels->texts = list_copy(nullIf);
		foreach_ptr(char, string, SqlTypeIsJson(type) ? nullIf : NIL)
		{
			StringInfoData quoted;

			initStringInfo(&quoted);
			escape_json(&quoted, string);
			sentinels->texts = lappend(sentinels->texts, quoted.data);
		}
		return sentinels;
	}

	parser = ValueParserCreate(SqlTypeOf(type.oid), &(ValueOptions){.exact = true});
	sentinels->values = palloc(list_length(nullIf) * sizeof(Datum));
	foreach_ptr(char, string, nullIf)
		if (TryParse(parser, string, &sentinels->values[sentinels->count]))
			sentinels->count++;
	return sentinels->count > 0 ? sentinels : NULL;
}

bool
SentinelsMatch(const Sentinels *sentinels, Datum value)
{
	if (sentinels->texts != NIL)
		return StringsContain(sentinels->texts, ValuePrint(sentinels->type, value));
	for (int i = 0; i < sentinels->count; i++)
		if (GuardSameValue(sentinels->type, sentinels->values[i], value))
			return true;
	return false;
}

/* Could the strings turn any value in a column of this type to NULL?  "n/a" meets no integer. */
bool
SentinelsPossible(SqlType type, List *nullIf)
{
	return nullIf != NIL && (SqlTypeIsString(SqlTypeItem(type)) ||
							 SentinelsCreate(SqlTypeItem(type), nullIf) != NULL);
}
