/*
 * lattice.c
 *		Which casts keep every value.
 *
 * The server knows whether a cast exists, but not whether it is safe.  A cast
 * that this file does not know to be safe is lossy.
 *
 * The answer depends only on the two types and on the catalog, never on stored values.  It is
 * not cached, because a user can add a cast or a domain constraint at any time.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_cast.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "types/lattice.h"

/* Pairs of types where the second, unconstrained, holds every value of the first. */
static const Oid widenings[][2] = {
	{INT2OID, INT4OID},		{INT2OID, INT8OID},	  {INT2OID, FLOAT4OID},	  {INT2OID, FLOAT8OID},
	{INT4OID, INT8OID},		{INT4OID, FLOAT8OID}, {FLOAT4OID, FLOAT8OID}, {OIDOID, INT8OID},
	{TIMEOID, INTERVALOID}, {CIDROID, INETOID},	  {JSONBOID, JSONOID},
};

/* The most characters that a value has as text; -1 if there is no bound. */
static int
PrintedLength(SqlType type)
{
	int whole;
	int scale;

	/* An exact number is a sign, its digits and a point, or else the three letters of NaN. */
	if (SqlTypeExactDigits(type, &whole, &scale))
		return Max(3, 1 + Max(whole, 1) + (scale > 0 ? scale + 1 : 0));
	switch (type.oid)
	{
		case BOOLOID:
			return (int) strlen("false");
		case DATEOID:
			return (int) strlen("5874897-12-31");
		case UUIDOID:
			return 36;
		case NAMEOID:
			return NAMEDATALEN - 1;
		default:
			return SqlTypeCharLength(type);
	}
}

static CastKind
ClassifyToString(SqlType from, SqlType to)
{
	int limit = SqlTypeCharLength(to);
	int length = PrintedLength(from);

	if (limit >= 0 && (length < 0 || length > limit))
		return CAST_LOSSY;
	if (to.oid == TEXTOID || to.oid == VARCHAROID)
		return SqlTypeIsString(from) ? CAST_WIDENING : CAST_TO_TEXT;

	/*
	 * Other targets may lose something: char(n) ignores trailing blanks, name truncates, and we
	 * know nothing of an extension's string types.
	 */
	return to.oid == BPCHAROID && from.oid == BPCHAROID ? CAST_WIDENING : CAST_LOSSY;
}

/* The digits of a fraction of a second that a precision allows; the most, if none is stated. */
static int
FractionDigits(int precision)
{
	return precision < 0 || precision > MAX_TIMESTAMP_PRECISION ? MAX_TIMESTAMP_PRECISION
																: precision;
}

/* Does the modifier "to" admit all that "from" does, within one type? */
static bool
ModifierHolds(Oid type, int32 from, int32 to)
{
	if (to < 0 || to == from)
		return true;
	switch (type)
	{
		case TIMEOID:
		case TIMETZOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return FractionDigits(to) >= FractionDigits(from);
		case INTERVALOID:
			if (INTERVAL_RANGE(to) != INTERVAL_FULL_RANGE &&
				(from < 0 || INTERVAL_RANGE(to) != INTERVAL_RANGE(from)))
				return false;
			return FractionDigits(INTERVAL_PRECISION(to)) >=
				   FractionDigits(INTERVAL_PRECISION(from));
		case VARBITOID:
			return from >= 0 && to >= from;
		default:
			return false;
	}
}

/* Does "to" hold every value of "from"?  The caller has dealt with domains and string targets. */
static bool
Widens(SqlType from, SqlType to)
{
	int fromWhole;
	int fromScale;
	int toWhole;
	int toScale;

	if (to.oid == NUMERICOID && SqlTypeExactDigits(from, &fromWhole, &fromScale))
		return !SqlTypeExactDigits(to, &toWhole, &toScale) ||
			   (toWhole >= fromWhole && toScale >= fromScale);
	if (from.oid == to.oid || (from.oid == BITOID && to.oid == VARBITOID))
		return ModifierHolds(to.oid, from.typmod, to.typmod);
	for (size_t i = 0; i < lengthof(widenings); i++)
		if (widenings[i][0] == from.oid && widenings[i][1] == to.oid)
			return to.typmod < 0;
	return false;
}

/* Does the server have a cast, of any context? */
static bool
CastExists(Oid from, Oid to)
{
	Oid function;

	return find_coercion_pathway(to, from, COERCION_EXPLICIT, &function) != COERCION_PATH_NONE;
}

/* Has a user or an extension given these two types a cast function?  It could do anything. */
bool
CastIsUsers(Oid from, Oid to)
{
	HeapTuple tuple =
		SearchSysCache2(CASTSOURCETARGET, ObjectIdGetDatum(from), ObjectIdGetDatum(to));
	Form_pg_cast form;
	bool users;

	if (!HeapTupleIsValid(tuple))
		return false;
	form = (Form_pg_cast) GETSTRUCT(tuple);
	users = form->oid >= FirstNormalObjectId && form->castmethod == COERCION_METHOD_FUNCTION;
	ReleaseSysCache(tuple);
	return users;
}

/*
 * Is it a cast between boolean and an integer or numeric type?  The server has one only for
 * integer, but flags are stored in all of these, so we convert the others ourselves.
 */
bool
CastIsFlag(SqlType from, SqlType to)
{
	SqlType other = from.oid == BOOLOID ? to : from;

	return (from.oid == BOOLOID || to.oid == BOOLOID) &&
		   (SqlTypeIsInteger(other) || other.oid == NUMERICOID);
}

/* Classify two types that are not domains. */
static CastKind
ClassifyBases(SqlType from, SqlType to)
{
	SqlType fromElement = SqlTypeElement(from);
	SqlType toElement = SqlTypeElement(to);
	bool fromArray = OidIsValid(fromElement.oid);

	if (SqlTypeSame(from, to))
		return CAST_WIDENING;

	/*
	 * A user's cast may lose anything.  One to text counts for every string type, since our
	 * conversion to those goes by way of text.
	 */
	if (CastIsUsers(from.oid, to.oid) || (SqlTypeIsString(to) && CastIsUsers(from.oid, TEXTOID)))
		return CAST_LOSSY;
	if (fromArray && OidIsValid(toElement.oid))
		return CastClassify(fromElement, toElement);
	if (SqlTypeIsString(to))
		return ClassifyToString(from, to);
	if (Widens(from, to))
		return CAST_WIDENING;

	/* The server may have no cast for these pairs, but convert/ converts them. */
	if (SqlTypeIsJson(from) || (SqlTypeIsJson(to) && (fromArray || type_is_rowtype(from.oid))) ||
		(type_is_enum(from.oid) && type_is_enum(to.oid)) || CastIsFlag(from, to))
		return CAST_LOSSY;
	return CastExists(from.oid, to.oid) ? CAST_LOSSY : CAST_IMPOSSIBLE;
}

/*
 * Say how safe it is to convert any value of one type to the other.  A domain counts as its
 * base type, except that a target domain with constraints may refuse values, and so is lossy at
 * best.
 */
CastKind
CastClassify(SqlType from, SqlType to)
{
	CastKind kind;

	check_stack_depth();
	if (SqlTypeSame(from, to))
		return CAST_IDENTICAL;
	kind = ClassifyBases(SqlTypeBase(from), SqlTypeBase(to));
	if (get_typtype(to.oid) == TYPTYPE_DOMAIN && DomainHasConstraints(to.oid))
		return Max(kind, CAST_LOSSY);
	return kind;
}

/*
 * CastClassify for a field that may have a "format".  A format lets a number be read as a date or
 * time, for which the server has no cast.
 */
CastKind
CastClassifyFormatted(SqlType from, SqlType to, bool formatted)
{
	bool alike = OidIsValid(SqlTypeElement(from).oid) == OidIsValid(SqlTypeElement(to).oid);

	return Min(CastClassify(from, to), formatted && alike && SqlTypeIsNumber(SqlTypeItem(from))
										   ? CAST_LOSSY
										   : CAST_IMPOSSIBLE);
}

/* The kind as reconcile.cast_kind returns it. */
const char *
CastKindName(CastKind kind)
{
	static const char *const names[] = {"identical", "widening", "to_text", "lossy", "impossible"};

	return names[kind];
}
