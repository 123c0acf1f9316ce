/*
 * sentinel.c
 *		The "nullIf" of values that are not text, such as -999 in a number column.
 *
 * Where the type is a plain built-in one, the strings are read as values of it,
 * so that "-999" also meets -999.00.  Other values are compared as they print.
 *
 * The strings are read once, in SentinelsCreate, under the session's settings of that
 * moment.  The result lives in the memory context that is current then.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "convert/date_order.h"
#include "convert/guard.h"
#include "convert/sentinel.h"
#include "server/errors.h"
#include "server/strings.h"

struct Sentinels
{
	Oid type;
	List *texts; /* either these C strings, or the values below */
	int count;
	Datum *values;
};

/*
 * Read the string as a value of the type.  Return false if it is not one, or if the type
 * would lose part of it.  The type is pure, so its errors can be caught without a
 * subtransaction.  An error that is not the string's fault is thrown again, after DateOrder
 * has been restored.
 */
static bool
TryParse(Oid type, char *string, DateOrderPolicy order, Datum *value)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;
	volatile bool parsed = false;
	int sessions = DateOrder;

	Assert(SqlTypeIsPure(SqlTypeOf(type)));
	PG_TRY();
	{
		Oid input;
		Oid parameter;

		DateOrder = DateOrderOf(order);
		getTypeInputInfo(type, &input, &parameter);
		*value = OidInputFunctionCall(input, string, parameter, -1);
		parsed = GuardKeptTime(string, type, *value);
	}
	PG_CATCH();
	{
		error = ErrorTake(context);
	}
	PG_END_TRY();
	DateOrder = sessions;
	if (error != NULL && !ErrorBlamesValue(error, false))
		ReThrowError(error);
	return parsed;
}

/*
 * Prepare to match values against the "nullIf" strings.  The type must not be a domain, an
 * array or a string type.  Return NULL if no value of the type can match.
 */
Sentinels *
SentinelsCreate(SqlType type, List *nullIf, DateOrderPolicy order)
{
	Sentinels *sentinels;

	if (nullIf == NIL || type_is_rowtype(type.oid))
		return NULL;
	sentinels = palloc0(sizeof(Sentinels));
	sentinels->type = type.oid;
	if (SqlTypeIsJson(type) || !SqlTypeIsPure(type))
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

	sentinels->values = palloc(list_length(nullIf) * sizeof(Datum));
	foreach_ptr(char, string, nullIf)
		if (TryParse(type.oid, string, order, &sentinels->values[sentinels->count]))
			sentinels->count++;
	return sentinels->count > 0 ? sentinels : NULL;
}

bool
SentinelsMatch(const Sentinels *sentinels, Datum value)
{
	if (sentinels->texts != NIL)
		return StringsContain(sentinels->texts, SqlTypePrint(sentinels->type, value));
	for (int i = 0; i < sentinels->count; i++)
		if (GuardSameValue(sentinels->type, sentinels->values[i], value))
			return true;
	return false;
}

/*
 * Could the strings turn any value in a column of this type to NULL?  For example, "n/a"
 * matches no integer.  The answer is cached with a read's SQL, so it must hold for any date
 * order.
 */
bool
SentinelsPossible(SqlType type, List *nullIf)
{
	SqlType item;

	if (nullIf == NIL)
		return false;
	item = SqlTypeItem(type);
	for (DateOrderPolicy order = DATES_DMY; order <= DATES_YMD; order++)
		if (SqlTypeIsString(item) || SentinelsCreate(item, nullIf, order) != NULL)
			return true;
	return false;
}
