/*
 * common.c
 *		The one rule for a type that holds the values of two others.
 *
 * Merging, a RELAXED migration and an evolving write all ask this question, and
 * differ only in the CommonRule that they pass.  Whether one type holds another is
 * the lattice's to say.
 *
 * The types must exist in the catalog.  No table is read, so the answer holds for any values.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "types/common.h"
#include "types/lattice.h"

/* Can every value of narrow be cast to wide without loss? */
static bool
Holds(SqlType wide, SqlType narrow, CommonRule rule)
{
	return CastClassify(narrow, wide) <= (rule.textHolds ? CAST_TO_TEXT : CAST_WIDENING);
}

/* Do both types widen to the candidate?  It is left in *common either way. */
static bool
BothWiden(SqlType a, SqlType b, SqlType candidate, SqlType *common)
{
	*common = candidate;
	return Holds(candidate, a, (CommonRule){0}) && Holds(candidate, b, (CommonRule){0});
}

/*
 * Find a third type that both widen to, the narrowest that we know; return false if there is
 * none.  It is a string type only if both are strings.
 */
static bool
Invent(SqlType a, SqlType b, SqlType *common)
{
	int aWhole;
	int aScale;
	int bWhole;
	int bScale;

	a = SqlTypeBase(a);
	b = SqlTypeBase(b);
	if (BothWiden(a, b, a, common) || BothWiden(a, b, b, common))
		return true;

	if (OidIsValid(SqlTypeElement(a).oid) && OidIsValid(SqlTypeElement(b).oid))
	{
		if (CommonType(SqlTypeElement(a), SqlTypeElement(b), (CommonRule){.invents = true},
					   common) == COMMON_NONE)
			return false;
		common->oid = get_array_type(common->oid);
		return OidIsValid(common->oid);
	}
	if (SqlTypeExactDigits(a, &aWhole, &aScale) && SqlTypeExactDigits(b, &bWhole, &bScale))
	{
		int scale = Max(aScale, bScale);
		int precision = Max(aWhole, bWhole) + scale;

		/*
		 * SqlTypeNumericDigits explains the modifier.  Too many digits leave numeric
		 * unconstrained.
		 */
		*common = SqlTypeOf(NUMERICOID);
		if (precision <= NUMERIC_MAX_PRECISION)
			common->typmod = ((precision << 16) | (scale & 0x7ff)) + VARHDRSZ;
		return true;
	}
	return BothWiden(a, b, (SqlType){VARCHAROID, Max(a.typmod, b.typmod)}, common) ||
		   BothWiden(a, b, SqlTypeOf(TEXTOID), common) ||
		   BothWiden(a, b, SqlTypeOf(FLOAT8OID), common) ||
		   BothWiden(a, b, SqlTypeOf(INTERVALOID), common) ||
		   BothWiden(a, b, (SqlType){VARBITOID, Max(a.typmod, b.typmod)}, common);
}

/*
 * Can a column of the first type become the common one, and keep its operators?  A number may
 * become any number, and a string any string.  Any other type, such as jsonb or time, may
 * change only its modifier.
 *
 * If a varchar would become a string type without a limit, such as text, *common is changed to
 * varchar without a limit.
 */
static bool
KeepKind(SqlType first, SqlType *common)
{
	SqlType item = SqlTypeItem(first);
	SqlType commonItem = SqlTypeItem(*common);

	if (!SqlTypeIsString(item) || !SqlTypeIsString(commonItem))
		return SqlTypeIsNumber(commonItem) || common->oid == first.oid;
	if (item.oid == VARCHAROID && SqlTypeCharLength(commonItem) < 0)
		*common = SqlTypeOf(SqlTypeBase(first).oid);
	return true;
}

/*
 * Say which type holds the values of both, and store it in *common.  If each holds the other,
 * the first is stored.  After COMMON_NONE, *common means nothing.
 */
CommonChoice
CommonType(SqlType first, SqlType second, CommonRule rule, SqlType *common)
{
	CommonChoice choice = COMMON_SECOND;

	*common = first;
	if (Holds(first, second, rule))
		return Holds(second, first, rule) ? COMMON_EITHER : COMMON_FIRST;

	*common = second;
	if (!Holds(second, first, rule))
		choice = rule.invents && Invent(first, second, common) ? COMMON_THIRD : COMMON_NONE;
	if (choice != COMMON_NONE && rule.keepsKind && !KeepKind(first, common))
		return COMMON_NONE;
	return choice;
}
