/*
 * conversion.c
 *		The one builder of conversion expressions, for SELECT, USING and preflight.
 *
 * A conversion that cannot fail is a plain cast, which the planner can push
 * down and ALTER TABLE may not need to rewrite for.  Any other is a call of
 * reconcile.convert, whose options are written and read here.  Views store
 * them, so their keys are a released format.
 *
 * The caller has bound both types and applied the policies.  The SQL that is printed here
 * assumes that pg_catalog comes first in the search_path.  Of a document's text, only the
 * options go into it, as one quoted literal.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "convert/conversion.h"
#include "convert/sentinel.h"
#include "server/json.h"
#include "server/strings.h"
#include "types/lattice.h"

/* Is the type's text the same under all settings, so that a plain cast to text will do? */
static bool
PrintsPlainly(SqlType type)
{
	Oid base = getBaseType(type.oid);

	return SqlTypeIsInteger(SqlTypeOf(base)) || base == NUMERICOID || base == BOOLOID ||
		   base == UUIDOID || type_is_enum(base);
}

/*
 * Is this a change between timestamp and timestamptz that keeps every value's bits?  That
 * is so when the session's time zone is UTC and no precision is lost, and ALTER TABLE then
 * does not rewrite the table.
 */
static bool
OnlyChangesZone(SqlType from, SqlType to)
{
	if (!(from.oid == TIMESTAMPOID && to.oid == TIMESTAMPTZOID) &&
		!(from.oid == TIMESTAMPTZOID && to.oid == TIMESTAMPOID))
		return false;
	from.oid = to.oid;
	return CastIsSafe(CastClassify(from, to)) && !TimestampTimestampTzRequiresRewrite();
}

/* Can a plain cast do the conversion, with no chance of failing? */
bool
ConversionIsCast(const Conversion *conversion)
{
	const ValueOptions *options = &conversion->options;
	SqlType from = conversion->from;
	SqlType to = conversion->to;
	int length = SqlTypeCharLength(to);
	CastKind kind;

	if (conversion->nested != NULL || to.oid == RECORDOID || to.oid == RECORDARRAYOID ||
		conversion->jsonPath != NIL || SentinelsPossible(from, options->nullIf))
		return false;
	if (length >= 0 && SqlTypeIsString(from) && !CastIsUsers(getBaseType(from.oid), to.oid) &&
		(options->cut || options->truncate == length))
		return true;
	if (options->pad > 0 || options->truncate > 0)
		return false;

	kind = CastClassify(from, to);
	if (kind == CAST_TO_TEXT)
		return PrintsPlainly(from);

	/*
	 * Only a migration may rely on the session's time zone.  The SQL of a read is cached, and
	 * may next run under another one.
	 */
	return CastIsSafe(kind) ||
		   (!conversion->reading && (options->exact || options->cut) && OnlyChangesZone(from, to));
}

/* The third argument of reconcile.convert, as a quoted literal. */
static char *
OptionsSql(const Conversion *conversion)
{
	const ValueOptions *options = &conversion->options;
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddString(&json, "path", conversion->path);
	if (conversion->relation != NULL)
		JsonAddString(&json, "relation", conversion->relation);
	if (conversion->nullOnError)
		JsonAddBool(&json, "nullOnError", true);
	if (conversion->skips)
		JsonAddBool(&json, "skips", true);
	if (options->exact)
		JsonAddBool(&json, "exact", true);
	if (options->exact && conversion->reading)
		JsonAddBool(&json, "reading", true);
	if (options->verbatim)
		JsonAddBool(&json, "verbatim", true);
	if (options->dateOrder != DATES_SESSION)
		JsonAddString(&json, "dateOrder", SettingValueName(SETTING_DATE_ORDER, options->dateOrder));
	if (conversion->jsonPath != NIL)
		JsonAddStrings(&json, "from", conversion->jsonPath);
	if (options->cut)
		JsonAddBool(&json, "cut", true);
	if (options->truncate > 0)
		JsonAddInteger(&json, "truncate", options->truncate);
	if (options->pad > 0)
		JsonAddInteger(&json, "pad", options->pad);
	if (options->nullIf != NIL)
		JsonAddStrings(&json, "nullIf", options->nullIf);
	if (list_length(options->format) == 1)
		JsonAddString(&json, "format", linitial(options->format));
	else if (options->format != NIL)
		JsonAddStrings(&json, "format", options->format);
	if (options->numbers != NUMBERS_PLAIN)
		JsonAddString(&json, "decimalMark",
					  SettingValueName(SETTING_DECIMAL_MARK, options->numbers == NUMBERS_COMMA
																 ? DECIMAL_COMMA
																 : DECIMAL_POINT));
	if (conversion->nested != NULL)
		JsonAddJsonb(&json, "nested", conversion->nested);
	if (conversion->checkNulls)
		JsonAddBool(&json, "checkNulls", true);
	JsonEndObject(&json);
	return quote_literal_cstr(JsonText(JsonRoot(JsonFinish(&json))));
}

static void
ReadOption(Conversion *conversion, const char *key, JsonbValue *value)
{
	ValueOptions *options = &conversion->options;
	bool flag = value->type == jbvBool && value->val.boolean;

	if (strcmp(key, "path") == 0)
		conversion->path = JsonText(value);
	else if (strcmp(key, "relation") == 0)
		conversion->relation = JsonText(value);
	else if (strcmp(key, "nullOnError") == 0)
		conversion->nullOnError = flag;
	else if (strcmp(key, "skips") == 0)
		conversion->skips = flag;
	else if (strcmp(key, "exact") == 0)
		options->exact = flag;
	else if (strcmp(key, "cut") == 0)
		options->cut = flag;
	else if (strcmp(key, "truncate") == 0)
		options->truncate = pg_strtoint32(JsonText(value));
	else if (strcmp(key, "pad") == 0)
		options->pad = pg_strtoint32(JsonText(value));
	else if (strcmp(key, "format") == 0 && JsonIsArray(value) &&
			 !StringsContain(JsonStrings(value), ""))
		options->format = JsonStrings(value);
	else if (strcmp(key, "format") == 0 && JsonText(value)[0] != '\0')
		options->format = list_make1(JsonText(value));
	else if (strcmp(key, "decimalMark") == 0)
		options->numbers = SettingParse(SETTING_DECIMAL_MARK, JsonText(value), key) == DECIMAL_COMMA
							   ? NUMBERS_COMMA
							   : NUMBERS_POINT;
	else if (strcmp(key, "nested") == 0)
		conversion->nested = JsonbValueToJsonb(value);
	else if (strcmp(key, "checkNulls") == 0)
		conversion->checkNulls = flag;
	else if (strcmp(key, "nullIf") == 0 && JsonIsArray(value))
		options->nullIf = JsonStrings(value);
	else if (strcmp(key, "from") == 0 && JsonIsArray(value) && SqlTypeIsJson(conversion->from))
		conversion->jsonPath = JsonStrings(value);
	else if (strcmp(key, "reading") == 0)
		conversion->reading = flag;
	else if (strcmp(key, "verbatim") == 0)
		options->verbatim = flag;
	else if (strcmp(key, "canonical") == 0)
		options->canonical = flag;
	else if (strcmp(key, "dateOrder") == 0)
		options->dateOrder = SettingParse(SETTING_DATE_ORDER, JsonText(value), key);
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid conversion option \"%s\"", key),
				errhint("Let conform_sql or plan write this call."));
}

/*
 * Read back what OptionsSql wrote, into a conversion whose types are set.  Any user can
 * call reconcile.convert with any JSON, so bad options are ordinary errors.  The option
 * "canonical" comes only from the calls that conform/plain_keys.c makes while planning.
 */
void
ConversionReadOptions(Conversion *conversion, Jsonb *options)
{
	JsonbValue *root = JsonRoot(options);

	if (!JsonIsObject(root) || JsonGet(root, "path") == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("conversion options must be an object with a \"path\""),
				errhint("Let conform_sql or plan write this call."));
	foreach_ptr(JsonMember, member, JsonMembers(root))
		ReadOption(conversion, member->key, &member->value);
	conversion->options.path = conversion->path;
}

/*
 * SQL for a NULL of the type.  Casting NULL to a domain would run its constraints, so for a
 * domain we take an element of a NULL array, which is not checked.
 */
char *
ConversionNullSql(SqlType type, const char *typeSql)
{
	if (get_typtype(type.oid) == TYPTYPE_DOMAIN)
		return psprintf("(NULL::%s[])[1]", typeSql);
	return psprintf("NULL::%s", typeSql);
}

/*
 * SQL that calls reconcile.convert or convert_problem.  Set "catches" if the call will
 * catch the errors of bad values.
 *
 * A parallel worker cannot run users' domain checks, nor catch errors that need a
 * subtransaction.  For such types we call the function's "_serial" twin, which is PARALLEL
 * UNSAFE.  Users' casts are not judged here, because one can be created after a view has
 * stored the call: convert_support looks for them at each planning.
 */
static char *
CallSql(const char *function, const Conversion *conversion, const char *value, bool catches)
{
	SqlType from = SqlTypeBase(conversion->from);
	bool parallel =
		conversion->nested != NULL
			? conversion->nestedIsPure
			: (SqlTypeIsPure(from) || (!catches && type_is_enum(from.oid))) &&
				  (SqlTypeIsPure(conversion->to) || (!catches && type_is_enum(conversion->to.oid)));

	return psprintf("reconcile.%s%s(%s, %s, %s)", function, parallel ? "" : "_serial", value,
					ConversionNullSql(conversion->to, conversion->toSql), OptionsSql(conversion));
}

/* SQL for the converted value.  "value" is SQL too, and must bind tighter than "::". */
char *
ConversionSql(const Conversion *conversion, const char *value)
{
	char *call;

	if (ConversionIsCast(conversion))
		return SqlTypeSame(conversion->from, conversion->to)
				   ? pstrdup(value)
				   : psprintf("%s::%s", value, conversion->toSql);

	/* A function's result has no type modifier, so a cast must add it. */
	call = CallSql("convert", conversion, value, conversion->nullOnError);
	return conversion->to.typmod >= 0 ? psprintf("%s::%s", call, conversion->toSql) : call;
}

/*
 * An expression that gives the ProblemParts of a value that does not convert,
 * and NULL for one that does.  Return NULL if every value converts.
 */
char *
ConversionProblemSql(const Conversion *conversion, const char *value)
{
	return ConversionIsCast(conversion) ? NULL
										: CallSql("convert_problem", conversion, value, true);
}
