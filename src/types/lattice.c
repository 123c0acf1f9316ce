/*
 * lattice.c
 *		Which casts keep every value.
 *
 * The server knows whether a cast exists, but not whether it is safe.  A cast
 * that this file does not know to be safe is lossy.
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

	/* char(n) forgets trailing blanks; name cuts; other string types are unknown to us. */
	return to.oid == BPCHAROID && from.oid == BPCHAROID ? CAST_WIDENING : CAST_LOSSY;
}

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

/* The server casts only integer from and to boolean, but flags are stored in every exact type. */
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

	/* A value goes to any string type by way of text. */
	if (CastIsUsers(from.oid, to.oid) || (SqlTypeIsString(to) && CastIsUsers(from.oid, TEXTOID)))
		return CAST_LOSSY;
	if (fromArray && OidIsValid(toElement.oid))
		return CastClassify(fromElement, toElement);
	if (SqlTypeIsString(to))
		return ClassifyToString(from, to);
	if (Widens(from, to))
		return CAST_WIDENING;

	/* Beside the server's casts, we convert these; see value.c. */
	if (SqlTypeIsJson(from) || (SqlTypeIsJson(to) && (fromArray || type_is_rowtype(from.oid))) ||
		(type_is_enum(from.oid) && type_is_enum(to.oid)) || CastIsFlag(from, to))
		return CAST_LOSSY;
	return CastExists(from.oid, to.oid) ? CAST_LOSSY : CAST_IMPOSSIBLE;
}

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

const char *
CastKindName(CastKind kind)
{
	static const char *const names[] = {"identical", "widening", "to_text", "lossy", "impossible"};

	return names[kind];
}
