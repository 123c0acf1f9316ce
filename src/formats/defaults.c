/*
 * defaults.c
 *		Defaults, from and to JSON values.
 *
 * In both directions a value is read by its type's input function and printed again, under
 * pinned settings, so what comes out is valid and means the same in every session.  A default's
 * SQL is parsed but never run.  An imported default is a number, a boolean or a quoted literal,
 * so a source cannot put SQL into the document.
 *
 * An input function raises an error for a bad value, so each conversion runs in a
 * subtransaction; see RunAttempt.  Imported fields are unbound, and exported ones are bound.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "formats/defaults.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/session.h"

/*
 * One conversion, with its arguments and its result.  If the type refuses the value, the error
 * is swallowed and the result (sql, value or fits, depending on "run") stays unset.
 */
typedef struct Attempt
{
	void (*run)(struct Attempt *attempt);
	const Field *field;
	Tree *value;
	char *sql;
	bool fits;
} Attempt;

/*
 * The callback for ErrorCatchInput.  It returns false so that the subtransaction is rolled back
 * even on success, which undoes PinSettings.  The result survives the rollback, because it is
 * allocated in the caller's memory context.  Errors that are not about the input, such as a
 * cancel, are thrown again.
 */
static bool
RunAttempt(void *arg)
{
	Attempt *attempt = arg;

	attempt->run(attempt);
	return false;
}

/* Pin how values are read and printed.  Call this only in an Attempt, whose rollback unpins. */
static void
PinSettings(void)
{
	SessionPinPrinting();
	SessionSet("intervalstyle", "iso_8601");
}

/* Return the SQL type of a primitive, which an imported one has only as a name. */
static SqlType
PrimitiveType(const DataType *type)
{
	return OidIsValid(type->sql.oid) ? type->sql : SqlTypeResolve(type->name);
}

/* Return the OID of a primitive type, bound or not, and InvalidOid for a nested type. */
Oid
DefaultTypeOid(const DataType *type)
{
	return type->kind == TYPE_PRIMITIVE ? PrimitiveType(type).oid : InvalidOid;
}

/* The kind of JSON value that a type's values are. */
static TreeKind
KindOf(Oid oid)
{
	if (oid == BOOLOID)
		return TREE_BOOLEAN;
	if (OidIsValid(oid) && SqlTypeIsNumber(SqlTypeOf(oid)))
		return TREE_NUMBER;
	return TREE_STRING;
}

/* Does the text start like the pattern, in which 9 is any digit? */
static bool
StartsLike(const char *text, const char *pattern)
{
	for (; *pattern != '\0'; text++, pattern++)
		if (*pattern == '9' ? !isdigit((unsigned char) *text) : *text != *pattern)
			return false;
	return true;
}

/*
 * Return how the text of a date or time must start, or NULL for another type.  The pattern
 * keeps out "now", "infinity" and dates whose meaning depends on DateStyle.
 */
static const char *
TemporalPattern(Oid oid)
{
	if (SqlTypeHasDate(SqlTypeOf(oid)))
		return "9999-99-99";
	return oid == TIMEOID || oid == TIMETZOID ? "99:99" : NULL;
}

/* Print a date or time in ISO 8601, whatever the session's settings.  An instant is in UTC. */
char *
DefaultPrintTemporal(Oid oid, Datum value)
{
	int utc = 0;

	return JsonEncodeDateTime(NULL, value, oid, &utc);
}

/* Is it a date or time that other systems have?  Their years go from 1 to 9999. */
static bool
IsCommonTemporal(const char *text, const char *pattern)
{
	return StartsLike(text, pattern) && strstr(text, "BC") == NULL;
}

static Datum
ReadDatum(SqlType type, const char *text)
{
	Oid function;
	Oid parameter;

	getTypeInputInfo(type.oid, &function, &parameter);
	return OidInputFunctionCall(function, unconstify(char *, text), parameter, type.typmod);
}

/*
 * Read text as a value of a primitive type, and return it as JSON in its canonical spelling.
 * Return NULL for a date or time that other systems lack.  Text that the type refuses is an
 * error, so this runs only inside an Attempt.
 */
static Tree *
ReadScalar(SqlType type, const char *text)
{
	const char *pattern = TemporalPattern(type.oid);
	TreeKind kind = KindOf(type.oid);
	Datum value;

	if (pattern != NULL && !IsCommonTemporal(text, pattern))
		return NULL;
	value = ReadDatum(type, text);
	if (kind == TREE_BOOLEAN)
		return TreeMake(kind, DatumGetBool(value) ? "true" : "false");
	if (pattern != NULL)
		text = DefaultPrintTemporal(type.oid, value);
	else if (type.oid != BPCHAROID)
		text = SqlTypePrint(type.oid, value);

	/*
	 * Check again: the change to UTC can move an instant out of the years 1 to 9999.  Other
	 * systems also lack the time 24:00.
	 */
	if (pattern != NULL && (!IsCommonTemporal(text, pattern) || StartsLike(text, "24:")))
		return NULL;
	return TreeMake(IsValidJsonNumber(text, (int) strlen(text)) ? kind : TREE_STRING, text);
}

/* Is it an array of primitives, which has an array type? */
static bool
IsSqlArray(const DataType *type)
{
	return type->kind == TYPE_ARRAY && type->element->kind == TYPE_PRIMITIVE;
}

/* Like ReadScalar, for a value from the source.  Only jsonb takes an array or an object. */
static Tree *
ImportScalar(SqlType type, const Tree *value)
{
	if (type.oid == JSONBOID)
		return ReadScalar(type, TreePrint(value));
	if (value->plain != NULL)
		return ReadScalar(type, value->plain);
	return value->text != NULL ? ReadScalar(type, value->text) : NULL;
}

/*
 * Return a JSON array as a quoted SQL array literal, or NULL if an element does not convert.
 * Strings are escaped twice: for the array's syntax here, and for SQL by quote_literal_cstr.
 */
static char *
ImportArray(SqlType element, const Tree *array)
{
	StringInfoData literal;

	initStringInfo(&literal);
	foreach_ptr(Tree, member, array->members)
	{
		Tree *value = member->kind != TREE_NULL ? ImportScalar(element, member) : member;

		if (value == NULL)
			return NULL;
		appendStringInfoString(&literal, literal.len > 0 ? "," : "");
		if (value->kind != TREE_STRING)
		{
			appendStringInfoString(&literal, value->text);
			SchemaCheckBytes(literal.len);
			continue;
		}
		appendStringInfoChar(&literal, '"');
		for (const char *next = value->text; *next != '\0'; next++)
		{
			if (*next == '"' || *next == '\\')
				appendStringInfoChar(&literal, '\\');
			appendStringInfoChar(&literal, *next);
		}
		appendStringInfoChar(&literal, '"');
		SchemaCheckBytes(literal.len);
	}
	return quote_literal_cstr(psprintf("{%s}", literal.data));
}

/* The Attempt of an import: set attempt->sql to the value as an SQL constant. */
static void
ImportValue(Attempt *attempt)
{
	const DataType *type = attempt->field->type;
	Tree *value = attempt->value;

	PinSettings();
	if (type->kind == TYPE_PRIMITIVE)
		value = ImportScalar(PrimitiveType(type), value);
	else if (value->kind != (type->kind == TYPE_ARRAY ? TREE_ARRAY : TREE_OBJECT))
		return;
	else if (IsSqlArray(type))
	{
		attempt->sql = ImportArray(PrimitiveType(type->element), value);
		return;
	}
	else
		value = ImportScalar(SqlTypeOf(JSONBOID), value);

	/*
	 * Only numbers and booleans that ReadScalar has printed go unquoted.  A negative zero is
	 * quoted too, since it would otherwise lose its sign.
	 */
	if (value != NULL && (value->kind == TREE_STRING || strcmp(value->text, "-0") == 0))
		attempt->sql = quote_literal_cstr(value->text);
	else if (value != NULL)
		attempt->sql = value->text;
}

/* Note that the current field's default is left out. */
void
DefaultLose(Walk *walk)
{
	WalkNote(walk, "a default that cannot be read as a constant of its type is left out");
}

/*
 * Count the effort of converting a value and all that it holds.  Converting a scalar costs far
 * more than looking at it, hence the 256.  The parser has limited the depth.
 */
void
DefaultSpend(Walk *walk, const Tree *value)
{
	WalkSpend(walk, 256 + value->length + (value->key != NULL ? strlen(value->key) : 0));
	foreach_ptr(Tree, member, value->members)
		DefaultSpend(walk, member);
}

/*
 * Give an imported field, which has its type, this value as its default, or note that it does
 * not convert.  A NULL value does nothing.
 */
void
DefaultImport(Walk *walk, Field *field, Tree *value)
{
	Attempt attempt = {ImportValue, field, value};

	if (value == NULL)
		return;
	DefaultSpend(walk, value);
	if (!TreeHoldsZero(value))
		ErrorCatchInput(RunAttempt, &attempt);
	if (attempt.sql != NULL)
		field->defaultSql = WalkKeep(walk, attempt.sql);
	else
		DefaultLose(walk);
}

/*
 * If a default is one constant under any number of casts, return the constant and append the
 * casts' TypeNames to *casts; otherwise return NULL.  The SQL is only parsed, not analyzed.
 */
static A_Const *
ParseConstant(const char *sql, List **casts)
{
	RawStmt *statement = linitial(SessionParse(sql, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt *select = castNode(SelectStmt, statement->stmt);
	Node *node;

	if (list_length(select->targetList) != 1 || select->fromClause != NIL ||
		select->whereClause != NULL)
		return NULL;
	node = linitial_node(ResTarget, select->targetList)->val;
	for (; IsA(node, TypeCast); node = ((TypeCast *) node)->arg)
		*casts = lappend(*casts, ((TypeCast *) node)->typeName);
	return IsA(node, A_Const) ? (A_Const *) node : NULL;
}

static char *
ConstantText(const A_Const *constant)
{
	if (constant->isnull)
		return NULL;
	switch (nodeTag(&constant->val))
	{
		case T_Integer:
			return psprintf("%d", constant->val.ival.ival);
		case T_Float:
			return constant->val.fval.fval;
		case T_Boolean:
			return constant->val.boolval.boolval ? "true" : "false";
		case T_String:
			return constant->val.sval.sval;
		default:
			return NULL;
	}
}

/* Would the column get the same value from the constant's text without this cast? */
static bool
CastIsIdle(const TypeName *name, SqlType column, const char *text)
{
	SqlType cast;

	typenameTypeIdAndMod(NULL, name, &cast.oid, &cast.typmod);
	cast = SqlTypeBase(cast);
	if (cast.typmod != -1 || cast.oid == column.oid)
		return cast.oid == column.oid && (cast.typmod == -1 || cast.typmod == column.typmod);
	if (KindOf(cast.oid) == TREE_NUMBER && KindOf(column.oid) == TREE_NUMBER)
		return cast.oid != FLOAT4OID && ReadScalar(cast, text) != NULL;
	return (cast.oid == TEXTOID || cast.oid == VARCHAROID) && SqlTypeIsString(column);
}

static Tree *
ExportScalar(SqlType type, const char *text)
{
	if (type.oid == JSONBOID || type.oid == JSONOID)
		return TreeParse(text, (int) strlen(text));
	return ReadScalar(type, text);
}

static Tree *
ExportArray(SqlType type, const char *text)
{
	ArrayType *array = DatumGetArrayTypeP(ReadDatum(type, text));
	SqlType element = SqlTypeBase(SqlTypeElement(type));
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Tree *values = TreeMake(TREE_ARRAY, NULL);
	Datum value;
	bool isnull;

	while (array_iterate(iterator, &value, &isnull))
		if (TreeAdd(values, NULL,
					isnull ? TreeMake(TREE_NULL, "null")
						   : ExportScalar(element, SqlTypePrint(element.oid, value))) == NULL)
			return NULL;

	/* No format has arrays of several dimensions, or with a lower bound other than 1. */
	return ARR_NDIM(array) == 0 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] == 1) ? values
																					   : NULL;
}

/*
 * The Attempt of an export: set attempt->value to the default as JSON, if it is a constant.
 * The settings are pinned only after the casts are checked, because their type names must be
 * looked up under the caller's search_path.
 */
static void
ExportValue(Attempt *attempt)
{
	const DataType *type = attempt->field->type;
	List *casts = NIL;
	A_Const *constant = ParseConstant(attempt->field->defaultSql, &casts);
	char *text = constant != NULL ? ConstantText(constant) : NULL;

	if (constant != NULL && constant->isnull)
		attempt->value = TreeMake(TREE_NULL, "null");
	if (text == NULL)
		return;
	foreach_node(TypeName, cast, casts)
		if (!CastIsIdle(cast, type->sql, text))
			return;
	PinSettings();
	if (type->kind == TYPE_PRIMITIVE || TypeLivesInJson(type))
		attempt->value = ExportScalar(type->sql, text);
	else if (IsSqlArray(type))
		attempt->value = ExportArray(type->sql, text);
}

/* Like DefaultExport, but both SQL's NULL and JSON's null give a TREE_NULL node. */
static Tree *
Export(const Field *field)
{
	Attempt attempt = {ExportValue, field};

	if (field->defaultSql != NULL)
		ErrorCatchInput(RunAttempt, &attempt);
	return attempt.value;
}

/* Return a bound field's default as JSON, or NULL unless it is a constant other than null. */
Tree *
DefaultExport(const Field *field)
{
	Tree *value = Export(field);

	return TreeIs(value, TREE_NULL) ? NULL : value;
}

/*
 * Return the default of a primitive field as a scalar.  "written" is the OID of the Spelling
 * under which the format writes the field's type.  Return NULL if there is no default, or if
 * the written type has no such value.
 */
Tree *
DefaultExportAs(const Field *field, Oid written)
{
	Tree *value = field->type->kind == TYPE_PRIMITIVE ? DefaultExport(field) : NULL;

	/* No format has a default for its variant, nor a decimal that is NaN. */
	if (value == NULL || written == JSONBOID ||
		(written == NUMERICOID && value->kind != TREE_NUMBER))
		return NULL;
	if (SqlTypeIsJson(field->type->sql))
		return TreeHoldsZero(value) ? NULL : TreeString(TreePrint(value));
	if (field->type->sql.oid == OIDOID)
		return TreeMake(TREE_NUMBER, value->text);
	return written == TEXTOID ? TreeString(value->text) : value;
}

/*
 * Is the field's default NULL, which is as good as none?  A JSON column is never said to have
 * that, because Export does not tell SQL's NULL from JSON's null.
 */
bool
DefaultIsNull(const Field *field)
{
	return TreeIs(Export(field), TREE_NULL) && !SqlTypeIsJson(field->type->sql);
}

/* Is the JSON value of the kind that this type's values are?  NaN and infinity are not numbers. */
static bool
IsOfKind(Oid oid, const Tree *value)
{
	int64 integer;

	if (SqlTypeIsInteger(SqlTypeOf(oid)))
		return value->kind == TREE_NUMBER && TreeInteger(value, &integer);
	return value->kind == KindOf(oid);
}

/*
 * Is the value valid for a primitive type, in a form that JSON Schema's formats allow?  Those
 * have no hex for bytea, no netmask, and no duration with a sign or a fraction.
 */
static bool
FitsScalar(SqlType type, const Tree *value)
{
	if (!IsOfKind(type.oid, value) || type.oid == BYTEAOID ||
		(type.oid == INETOID && strchr(value->text, '/') != NULL) ||
		(type.oid == INTERVALOID && strpbrk(value->text, "-.") != NULL))
		return false;
	return ReadScalar(type, value->text) != NULL;
}

static bool Fits(const DataType *type, Tree *value);

/* Does an object have all of a struct's required fields, and nothing but its fields? */
static bool
FitsStruct(List *fields, Tree *object)
{
	FieldIndex *index = FieldIndexCreate(fields, true);

	foreach_ptr(Tree, member, object->members)
	{
		Field *field = FieldIndexExact(index, member->key);

		if (field == NULL || !Fits(field->type, member))
			return false;
	}
	foreach_ptr(Field, field, fields)
		if (field->nullable == NULLABLE_NO && TreeGet(object, field->name) == NULL)
			return false;
	return true;
}

/* Is the JSON value valid for the type?  The recursion follows the type, whose depth is limited. */
static bool
Fits(const DataType *type, Tree *value)
{
	CHECK_FOR_INTERRUPTS();
	if (value->kind == TREE_NULL)
		return true;
	if (type->kind == TYPE_PRIMITIVE)
		return SqlTypeIsJson(type->sql) || FitsScalar(type->sql, value);
	if (value->kind != (type->kind == TYPE_ARRAY ? TREE_ARRAY : TREE_OBJECT))
		return false;
	if (type->kind == TYPE_STRUCT)
		return FitsStruct(type->fields, value);
	foreach_ptr(Tree, member, value->members)
		if (!Fits(type->element, member))
			return false;
	return true;
}

static void
CheckFit(Attempt *attempt)
{
	PinSettings();
	attempt->fits = Fits(attempt->field->type, attempt->value);
}

/*
 * Is an exported default valid as plain JSON of its field's type?  To the server, the default
 * of a type that lives in jsonb is just any jsonb, so nothing has checked its structure yet.
 */
bool
DefaultFits(const Field *field, Tree *value)
{
	Attempt attempt = {CheckFit, field, value};

	ErrorCatchInput(RunAttempt, &attempt);
	return attempt.fits;
}

/*
 * Is it a value that every format writes alike: a boolean, an integer, a float
 * or a string, or an array or map of only those?
 */
bool
DefaultIsPlain(const DataType *type, const Tree *value)
{
	Oid oid = DefaultTypeOid(type);

	if (type->kind == TYPE_PRIMITIVE)
		return IsOfKind(oid, value) && oid != NUMERICOID &&
			   (value->kind != TREE_STRING || oid == UUIDOID || type_is_enum(oid) ||
				SqlTypeIsString(SqlTypeOf(oid)));
	if (type->kind == TYPE_STRUCT ||
		value->kind != (type->kind == TYPE_ARRAY ? TREE_ARRAY : TREE_OBJECT))
		return false;
	foreach_ptr(Tree, member, value->members)
		if (!DefaultIsPlain(type->element, member))
			return false;
	return true;
}
