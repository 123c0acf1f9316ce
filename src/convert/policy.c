/*
 * policy.c
 *		The column, type and char policies, as tables.
 *
 * The tables are those of docs/policies.md.  The functions here only give verdicts; the
 * caller acts on them, and raises the error for VERDICT_ERROR.  Types must be bound
 * already.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "convert/policy.h"

static const struct
{
	Verdict extra;
	Verdict missing;
} columnRules[] = {
	[COLUMNS_IGNORE] = {VERDICT_LEAVE, VERDICT_LEAVE},
	[COLUMNS_ERROR] = {VERDICT_ERROR, VERDICT_ERROR},
	[COLUMNS_ADD_OR_IGNORE] = {VERDICT_LEAVE, VERDICT_CONFORM},
	[COLUMNS_ADD_OR_ERROR] = {VERDICT_ERROR, VERDICT_CONFORM},
	[COLUMNS_REMOVE_OR_IGNORE] = {VERDICT_CONFORM, VERDICT_LEAVE},
	[COLUMNS_REMOVE_OR_ERROR] = {VERDICT_CONFORM, VERDICT_ERROR},
	[COLUMNS_ADD_REMOVE] = {VERDICT_CONFORM, VERDICT_CONFORM},
};

static const struct
{
	Verdict safe;
	Verdict unsafe;
} typeRules[] = {
	[TYPES_IGNORE] = {VERDICT_LEAVE, VERDICT_LEAVE},
	[TYPES_ERROR] = {VERDICT_ERROR, VERDICT_ERROR},
	[TYPES_COMPATIBLE_OR_ERROR] = {VERDICT_CONFORM, VERDICT_ERROR},
	[TYPES_COMPATIBLE_OR_IGNORE] = {VERDICT_CONFORM, VERDICT_LEAVE},
	[TYPES_CAST_ALWAYS] = {VERDICT_CONFORM, VERDICT_CONFORM},
};

static const struct
{
	bool pads;
	bool truncates;
} charRules[] = {
	[CHARS_IGNORE] = {false, false},
	[CHARS_PAD] = {true, false},
	[CHARS_TRUNCATE] = {false, true},
	[CHARS_PAD_AND_TRUNCATE] = {true, true},
};

/* The verdict on a column or field that the source has, but the request does not. */
Verdict
PolicyForExtra(const RowPolicies *policies)
{
	return columnRules[policies->columns].extra;
}

/* The verdict on a column or field that the request has, but the source does not. */
Verdict
PolicyForMissing(const RowPolicies *policies)
{
	return columnRules[policies->columns].missing;
}

/* The verdict on two different types.  "safe" says that every value survives the cast. */
Verdict
PolicyForType(const RowPolicies *policies, bool safe)
{
	return safe ? typeRules[policies->types].safe : typeRules[policies->types].unsafe;
}

/*
 * Was the type policy chosen to keep casts from changing values?  Some values take the
 * requested type under every policy, as those of "from" do.  If this returns true, the
 * caller converts them under "exact".
 */
bool
PolicyForbidsRounding(const RowPolicies *policies)
{
	return policies->types != TYPES_CAST_ALWAYS && policies->types != TYPES_IGNORE;
}

/*
 * Apply the char policy to a string that is requested as char(n) or varchar(n).  Return the
 * type of the result, and set the lengths to cut and pad to in the options.
 */
static SqlType
PolicyForChars(const RowPolicies *policies, SqlType from, SqlType to, ValueOptions *options)
{
	SqlType base = SqlTypeBase(to);
	bool pads = charRules[policies->chars].pads && base.oid == BPCHAROID;
	bool truncates = charRules[policies->chars].truncates;

	if (policies->chars == CHARS_IGNORE || SqlTypeSame(from, to))
		return from;
	if (truncates)
		options->truncate = SqlTypeCharLength(base);

	/*
	 * The result has the requested type only if the policy does all that the type would do:
	 * char(n) cuts and pads, and varchar(n) cuts.  Otherwise it is text.
	 */
	if (truncates && (pads || base.oid == VARCHAROID))
		return to;
	if (pads)
		options->pad = SqlTypeCharLength(base);
	return SqlTypeOf(TEXTOID);
}

/*
 * Apply the type and char policies to a type without fields.  *to comes in as
 * the requested type and goes out as that of the result.
 */
Verdict
PolicyDecide(const RowPolicies *policies, SqlType from, SqlType *to, CastKind kind,
			 ValueOptions *options)
{
	SqlType fromItem = SqlTypeElement(from);
	SqlType toItem = SqlTypeElement(*to);
	bool json = SqlTypeIsJson(from);
	bool array = OidIsValid(toItem.oid) && (json || OidIsValid(fromItem.oid));
	Verdict verdict =
		kind == CAST_IDENTICAL ? VERDICT_LEAVE : PolicyForType(policies, CastIsSafe(kind));
	bool strings;

	if (!array)
	{
		fromItem = from;
		toItem = *to;
	}
	strings = !json && SqlTypeIsString(fromItem) && SqlTypeIsString(toItem);

	if (SqlTypeCharLength(SqlTypeBase(toItem)) >= 0 &&
		(strings || (json && verdict == VERDICT_CONFORM)))
	{
		*to = PolicyForChars(policies, json ? SqlTypeOf(TEXTOID) : fromItem, toItem, options);
		if (array)
			to->oid = get_array_type(to->oid);
		return VERDICT_CONFORM;
	}

	/* One string type against another never fails a type policy. */
	if (strings && verdict == VERDICT_ERROR)
		verdict = CastIsSafe(kind) ? VERDICT_CONFORM : VERDICT_LEAVE;
	if (verdict == VERDICT_CONFORM && kind == CAST_IMPOSSIBLE)
		verdict = VERDICT_ERROR;
	if (verdict != VERDICT_CONFORM)
		*to = from;
	return verdict;
}

/* How the reading policies have numbers read. */
NumberStyle
PolicyNumberStyle(const Policies *policies)
{
	if (SettingResolve(SETTING_DECIMAL_MARK, NULL, policies) == DECIMAL_COMMA)
		return NUMBERS_COMMA;
	return SettingResolve(SETTING_LOSSY_VALUES, NULL, policies) == LOSSY_REJECT ? NUMBERS_POINT
																				: NUMBERS_PLAIN;
}

/*
 * The document's policies.  A late-binding view keeps the reading policies that it was made with,
 * whatever its reader has set.
 */
Policies
PolicyStated(const Schema *requested)
{
	Policies stated = requested->policies;

	if (requested->keepShape)
		SettingsAssumeReadingDefaults(&stated);
	return stated;
}

/*
 * The policies in force: each from the call's argument, or else the document, or else the
 * setting.  "arguments" holds the column, type and char policy, each of which may be NULL.
 * "input" chooses the input_ settings, which read() uses, over the output_ ones.
 */
RowPolicies
PolicyResolve(const Schema *requested, bool input, char *const *arguments)
{
	Setting first = input ? SETTING_INPUT_COLUMN_POLICY : SETTING_OUTPUT_COLUMN_POLICY;
	Policies stated = PolicyStated(requested);
	bool loose = SettingResolve(SETTING_NAME_MATCHING, NULL, &stated) == MATCHING_LOOSE;

	return (RowPolicies){SettingResolve(first, arguments[0], &stated),
						 SettingResolve(first + 1, arguments[1], &stated),
						 SettingResolve(first + 2, arguments[2], &stated),
						 loose && !requested->caseSensitive ? NAMES_LOOSE
															: NameRuleOf(requested->caseSensitive),
						 SettingResolve(SETTING_DATE_ORDER, NULL, &stated),
						 SettingResolve(SETTING_LOSSY_VALUES, NULL, &stated) == LOSSY_REJECT,
						 PolicyNumberStyle(&stated)};
}
