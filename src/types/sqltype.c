/*
 * sqltype.c
 *		PostgreSQL types, from and to their names.
 *
 * A name that pg_catalog has always means the built-in type; other names are resolved under the
 * current search_path.  Types are not locked.  A question about a type does not look through a
 * domain, unless its comment says so.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "server/strings.h"
#include "types/sqltype.h"

typedef struct TypeAlias
{
	const char *name;
	Oid oid;
} TypeAlias;

/* Names that Spark and similar systems use.  They win over a user's type of the same name. */
static const TypeAlias portableNames[] = {{"string", TEXTOID},
										  {"long", INT8OID},
										  {"short", INT2OID},
										  {"byte", INT2OID},
										  {"tinyint", INT2OID},
										  {"double", FLOAT8OID},
										  {"binary", BYTEAOID},
										  {"duration", INTERVALOID},
										  {"timestamp_ntz", TIMESTAMPOID},
										  {NULL}};

/* The first name of each type is the one that we print. */
static const TypeAlias serialNames[] = {{"smallserial", INT2OID},
										{"serial", INT4OID},
										{"bigserial", INT8OID},
										{"serial2", INT2OID},
										{"serial4", INT4OID},
										{"serial8", INT8OID},
										{NULL}};

/*
 * A cache from the name of a built-in type to its SqlType, which saves parsing the name again.
 * Such a name never changes its meaning, so nothing is ever invalidated.  The cache lives in
 * TopMemoryContext, and these limits bound its size.
 */
#define MAX_KNOWN_NAMES 1000
#define MAX_KNOWN_LENGTH 64

static StringMap *knownNames = NULL;
static int knownCount = 0;

static Oid
FindAlias(const TypeAlias *aliases, const char *name)
{
	for (; aliases->name != NULL; aliases++)
		if (pg_strcasecmp(aliases->name, name) == 0)
			return aliases->oid;
	return InvalidOid;
}

static void
RememberName(const char *name, SqlType type)
{
	MemoryContext previous;
	SqlType *copy;

	if (knownCount >= MAX_KNOWN_NAMES || strlen(name) > MAX_KNOWN_LENGTH)
		return;
	previous = MemoryContextSwitchTo(TopMemoryContext);
	if (knownNames == NULL)
		knownNames = StringMapCreate(64);
	copy = palloc(sizeof(SqlType));
	*copy = type;
	StringMapAdd(knownNames, pstrdup(name), copy);
	knownCount++;
	MemoryContextSwitchTo(previous);
}

/*
 * Qualify a bare name that pg_catalog has, so that the search_path cannot give it another
 * meaning.  Return whether the name is now one in pg_catalog.
 */
static bool
QualifyIfBuiltin(TypeName *name)
{
	const char *first = strVal(linitial(name->names));

	if (list_length(name->names) > 1)
		return strcmp(first, "pg_catalog") == 0;
	if (!SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(first),
							   ObjectIdGetDatum(PG_CATALOG_NAMESPACE)))
		return false;
	name->names = lcons(makeString("pg_catalog"), name->names);
	return true;
}

/*
 * The type that a PostgreSQL, portable or serial name stands for.  It is an error if there is
 * none, or if it is a pseudo-type.  The server's parser accepts nothing but one type name.
 */
SqlType
SqlTypeResolve(const char *name)
{
	SqlType *known = knownNames != NULL ? StringMapGet(knownNames, name) : NULL;
	SqlType type = {InvalidOid, -1};
	TypeName *parsed;
	bool builtin;

	if (known != NULL)
		return *known;
	type.oid = FindAlias(portableNames, name);
	if (!OidIsValid(type.oid))
		type.oid = SqlTypeOfSerial(name);
	if (OidIsValid(type.oid))
		return type;

	parsed = typeStringToTypeName(name, NULL);
	builtin = QualifyIfBuiltin(parsed);
	typenameTypeIdAndMod(NULL, parsed, &type.oid, &type.typmod);
	if (get_typtype(type.oid) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("%s is a pseudo-type, which no column can have", format_type_be(type.oid)));
	if (builtin && type.oid < FirstNormalObjectId)
		RememberName(name, type);
	return type;
}

/* The integer type behind "serial" and its kin; InvalidOid for other names. */
Oid
SqlTypeOfSerial(const char *name)
{
	return FindAlias(serialNames, name);
}

/* The serial name of an integer type; NULL for other types. */
const char *
SqlTypeSerialName(Oid oid)
{
	for (const TypeAlias *alias = serialNames; alias->name != NULL; alias++)
		if (alias->oid == oid)
			return alias->name;
	return NULL;
}

/* The type as SQL that means the same under any search_path. */
char *
SqlTypeName(SqlType type)
{
	bits16 flags = FORMAT_TYPE_TYPEMOD_GIVEN;

	if (type.oid >= FirstUnpinnedObjectId)
		flags |= FORMAT_TYPE_FORCE_QUALIFY;
	return format_type_extended(type.oid, type.typmod, flags);
}

/* The operator as SQL that finds it under any search_path that has pg_catalog first. */
char *
SqlOperatorName(Oid operator)
{
	HeapTuple tuple = SearchSysCacheCopy1(OPEROID, ObjectIdGetDatum(operator));
	Form_pg_operator form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	if (form->oprnamespace == PG_CATALOG_NAMESPACE)
		return NameStr(form->oprname);
	return psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
					NameStr(form->oprname));
}

/*
 * The SQL "left = right", by the type's own operator, which need not be in the search_path.
 * left and right are SQL, and are inserted as they are.
 */
char *
SqlTypeEquality(SqlType type, const char *left, const char *right)
{
	Oid operator= lookup_type_cache(getBaseType(type.oid), TYPECACHE_EQ_OPR)->eq_opr;
	StringInfoData sql;

	if (!OidIsValid(operator))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("values of type %s cannot be compared", SqlTypeName(type)),
				errhint("Use a column of another type."));
	initStringInfo(&sql);
	generate_operator_clause(&sql, left, type.oid, operator, right, type.oid);
	return sql.data;
}

SqlType
SqlTypeOfExpression(const Node *expression)
{
	return (SqlType){exprType(expression), exprTypmod(expression)};
}

/* The type under any domains. */
SqlType
SqlTypeBase(SqlType type)
{
	type.oid = getBaseTypeAndTypmod(type.oid, &type.typmod);
	return type;
}

/* The element of an array type; its oid is invalid for other types. */
SqlType
SqlTypeElement(SqlType type)
{
	Oid element = get_element_type(type.oid);

	/* int2vector and oidvector have an element type, but cannot hold every array of it. */
	if (OidIsValid(element) && get_array_type(element) != type.oid)
		element = InvalidOid;
	return (SqlType){element, type.typmod};
}

/* The type of the single values in a column: under any domains, and inside any array. */
SqlType
SqlTypeItem(SqlType type)
{
	SqlType element = SqlTypeElement(SqlTypeBase(type));

	return OidIsValid(element.oid) ? SqlTypeItem(element) : SqlTypeBase(type);
}

/* Is it in the server's string category, as text, name and any domain over them are? */
bool
SqlTypeIsString(SqlType type)
{
	char category;
	bool preferred;

	get_type_category_preferred(type.oid, &category, &preferred);
	return category == TYPCATEGORY_STRING;
}

/* Is it smallint, integer or bigint itself?  A domain over one is not. */
bool
SqlTypeIsInteger(SqlType type)
{
	return type.oid == INT2OID || type.oid == INT4OID || type.oid == INT8OID;
}

/* Is it date, timestamp or timestamptz itself? */
bool
SqlTypeHasDate(SqlType type)
{
	return type.oid == DATEOID || type.oid == TIMESTAMPOID || type.oid == TIMESTAMPTZOID;
}

/* Is it an integer, floating-point or numeric type, or a domain over one? */
bool
SqlTypeIsNumber(SqlType type)
{
	Oid base = getBaseType(type.oid);

	return SqlTypeIsInteger(SqlTypeOf(base)) || base == FLOAT4OID || base == FLOAT8OID ||
		   base == NUMERICOID;
}

/* Is it json or jsonb, or a domain over one? */
bool
SqlTypeIsJson(SqlType type)
{
	Oid base = getBaseType(type.oid);

	return base == JSONOID || base == JSONBOID;
}

/* The n of char(n) or varchar(n); -1 for other types. */
int
SqlTypeCharLength(SqlType type)
{
	if ((type.oid == BPCHAROID || type.oid == VARCHAROID) && type.typmod >= VARHDRSZ)
		return type.typmod - VARHDRSZ;
	return -1;
}

/*
 * If it is numeric(p,s), store p and s and return true.  After VARHDRSZ is subtracted, the
 * modifier has p in its upper 16 bits and s, which may be negative, in its lower 11.
 */
bool
SqlTypeNumericDigits(SqlType type, int *precision, int *scale)
{
	int32 bits = type.typmod - VARHDRSZ;

	if (type.oid != NUMERICOID || bits < 0)
		return false;
	*precision = bits >> 16;
	*scale = (bits & 0x3ff) - (bits & 0x400);
	return true;
}

/* A value as its type's output function writes it. */
char *
SqlTypePrint(Oid type, Datum value)
{
	Oid function;
	bool varlena;

	getTypeOutputInfo(type, &function, &varlena);
	return OidOutputFunctionCall(function, value);
}

/*
 * Is it one of the built-in types whose input, output and built-in casts only
 * compute?  They take no lock, pin or other resource, so their errors leave
 * nothing for a subtransaction to clean up.  A user can still add a cast between
 * two of them, so a conversion must ask ValueCastIsUsers too.
 */
bool
SqlTypeIsPure(SqlType type)
{
	static const Oid pure[] = {
		BOOLOID,	  INT2OID,		  INT4OID,	   INT8OID,	 FLOAT4OID, FLOAT8OID, NUMERICOID,
		TEXTOID,	  VARCHAROID,	  BPCHAROID,   BYTEAOID, DATEOID,	TIMEOID,   TIMETZOID,
		TIMESTAMPOID, TIMESTAMPTZOID, INTERVALOID, UUIDOID,	 INETOID,	JSONOID,   JSONBOID};
	Oid element = SqlTypeElement(type).oid;

	for (size_t i = 0; i < lengthof(pure); i++)
		if (pure[i] == type.oid || pure[i] == element)
			return true;
	return false;
}

/*
 * If it is an integer type or numeric(p,s), store how many digits it can have before and after
 * the point, and return true.  For numeric, either count may be negative.
 */
bool
SqlTypeExactDigits(SqlType type, int *whole, int *scale)
{
	*scale = 0;
	*whole = type.oid == INT2OID ? 5 : type.oid == INT4OID ? 10 : type.oid == INT8OID ? 19 : 0;
	if (*whole > 0)
		return true;
	if (!SqlTypeNumericDigits(type, whole, scale))
		return false;
	*whole -= *scale;
	return true;
}
