/*
 * primitive.c
 *		Primitive types, from and to the names that a format has for them.
 *
 * Only the names in a format's table of Spellings are accepted.  Text from the source selects
 * an entry and gives numbers, and never becomes part of a type's name, so it cannot put SQL
 * into the document.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "parser/scansup.h"
#include "utils/numeric.h"

#include "compat.h"
#include "formats/primitive.h"

/* The greatest precision of a decimal in Spark, Paimon, Iceberg and Flowman alike. */
#define MAX_FOREIGN_DIGITS 38

/* Make an unbound primitive of a built-in type, without a modifier. */
DataType *
PrimitiveMake(Oid oid)
{
	return TypeMakePrimitive(SqlTypeName(SqlTypeOf(oid)));
}

/*
 * Make the type that stands for a format's null type, which is text.  The walk remembers the
 * node, so that the caller can tell it from plain text by its address.
 */
DataType *
PrimitiveNull(Walk *walk)
{
	DataType *type = PrimitiveMake(TEXTOID);

	WalkNote(walk, "a type that is always null becomes text");
	walk->nullType = type;
	return type;
}

/* Make char(n) or varchar(n), or text if PostgreSQL cannot declare that length. */
DataType *
PrimitiveString(Walk *walk, Oid oid, int64 length)
{
	if (length >= 1 && length <= MaxAttrSize)
		return TypeMakePrimitive(SqlTypeName((SqlType){oid, (int32) length + VARHDRSZ}));

	/* Formats from Java write the greatest int to mean "no limit", so text loses nothing. */
	if (length != PG_INT32_MAX)
		WalkNote(walk, "a string whose length PostgreSQL cannot declare becomes text");
	return PrimitiveMake(TEXTOID);
}

/* Make numeric(p,s), or plain numeric if PostgreSQL cannot declare those digits. */
DataType *
PrimitiveDecimal(Walk *walk, int64 precision, int64 scale)
{
	if (precision < 1)
		WalkError(walk, "a decimal has no digits", NULL);
	if (precision <= NUMERIC_MAX_PRECISION && scale >= NUMERIC_MIN_SCALE &&
		scale <= NUMERIC_MAX_SCALE)
		return TypeMakePrimitive(psprintf("numeric(%d,%d)", (int) precision, (int) scale));
	WalkNote(walk, "a decimal whose digits PostgreSQL cannot declare becomes numeric");
	return PrimitiveMake(NUMERICOID);
}

/* Make a time or timestamp.  Full precision gets no modifier, so that the type has one name. */
static DataType *
MakeTemporal(Walk *walk, Oid oid, int64 precision)
{
	if (precision > MAX_TIMESTAMP_PRECISION)
		WalkNote(walk, NOTE_NANOSECONDS);
	return TypeMakePrimitive(
		SqlTypeName((SqlType){oid, precision < MAX_TIMESTAMP_PRECISION ? (int32) precision : -1}));
}

/*
 * Split a type such as "TIMESTAMP(3) WITH LOCAL TIME ZONE".  Return its words, one space apart,
 * and set *modifier to the text in the first brackets, or to NULL.  An unclosed bracket gives
 * "", which names no type.
 */
static char *
SplitName(const char *text, char **modifier)
{
	StringInfoData words;

	*modifier = NULL;
	initStringInfo(&words);
	for (const char *next = text; *next != '\0'; next++)
	{
		if (*modifier == NULL && (*next == '(' || *next == '['))
		{
			const char *end = strchr(next, *next == '(' ? ')' : ']');

			if (end == NULL)
				return "";
			*modifier = pnstrdup(next + 1, end - next - 1);
			next = end;
		}
		else if (!scanner_isspace(*next))
		{
			if (words.len > 0 && scanner_isspace(next[-1]))
				appendStringInfoChar(&words, ' ');
			appendStringInfoChar(&words, *next);
		}
	}
	return words.data;
}

/* Read up to "limit" integers with commas between them.  Return false for any other text. */
static bool
ReadNumbers(const char *text, int64 *numbers, int limit)
{
	for (int i = 0; i < limit; i++)
	{
		char *end;

		numbers[i] = strtoll(text, &end, 10);
		if (end == text)
			return false;
		end += strspn(end, " ");
		if (*end != ',')
			return *end == '\0';
		text = end + 1;
	}
	return false;
}

/* Make the type that a Spelling stands for, or return NULL if the modifier does not suit it. */
static DataType *
MakeSpelled(Walk *walk, const Spelling *spelling, const char *modifier)
{
	int64 numbers[2] = {spelling->implied, 0};

	if (spelling->alwaysNull)
		return modifier == NULL ? PrimitiveNull(walk) : NULL;
	if (spelling->note != NULL)
		WalkNote(walk, spelling->note);
	if (spelling->modifier == MODIFIER_IGNORED)
		return PrimitiveMake(spelling->oid);
	if (spelling->modifier == MODIFIER_NONE)
		return modifier == NULL ? PrimitiveMake(spelling->oid) : NULL;
	if (modifier != NULL &&
		!ReadNumbers(modifier, numbers, spelling->modifier == MODIFIER_DIGITS ? 2 : 1))
		return NULL;
	if (numbers[0] < 0)
		return NULL;
	if (spelling->modifier == MODIFIER_LENGTH)
		return PrimitiveString(walk, spelling->oid, numbers[0]);
	if (spelling->modifier == MODIFIER_DIGITS)
		return PrimitiveDecimal(walk, numbers[0], numbers[1]);
	return MakeTemporal(walk, spelling->oid, numbers[0]);
}

/*
 * Make the type that a parsed SQL name stands for, or return NULL if pg_catalog has none of that
 * name.  A modifier that the type does not take is an error.
 */
DataType *
PrimitiveBuiltin(const TypeName *name)
{
	TypeName qualified = *name;
	SqlType type;

	if (list_length(name->names) == 1)
		qualified.names = list_make2(makeString("pg_catalog"), linitial(name->names));
	if (list_length(qualified.names) != 2 ||
		strcmp(strVal(linitial(qualified.names)), "pg_catalog") != 0 ||
		!OidIsValid(LookupTypeNameOid(NULL, &qualified, true)))
		return NULL;
	typenameTypeIdAndMod(NULL, &qualified, &type.oid, &type.typmod);
	return TypeMakePrimitive(SqlTypeName(type));
}

/* Read a type's name, in any case, by a format's table.  An unknown name gives NULL. */
DataType *
PrimitiveFind(Walk *walk, const Spelling *spellings, const char *text)
{
	char *modifier;
	char *name = SplitName(text, &modifier);
	DataType *type = NULL;

	for (; spellings->name != NULL && type == NULL; spellings++)
		if (pg_strcasecmp(spellings->name, name) == 0)
			type = MakeSpelled(walk, spellings, modifier);
	return type;
}

/* Like PrimitiveFind, but an unknown name is an error. */
DataType *
PrimitiveRead(Walk *walk, const Spelling *spellings, const char *text)
{
	DataType *type = PrimitiveFind(walk, spellings, text);

	if (type == NULL)
		WalkError(walk, psprintf("unknown type \"%s\"", text), NULL);
	return type;
}

/*
 * If the type is numeric(p,s), set its digits and return true.  PostgreSQL allows a scale that
 * is negative or above the precision, and other systems do not, so the digits are widened until
 * 0 <= s <= p.
 */
bool
PrimitiveDigits(SqlType type, int *precision, int *scale)
{
	if (!SqlTypeNumericDigits(type, precision, scale))
		return false;
	*precision = Max(*precision - Min(*scale, 0), *scale);
	*scale = Max(*scale, 0);
	return true;
}

/* Can an export write this type under this Spelling? */
static bool
Fits(const Spelling *spelling, SqlType type)
{
	int precision;
	int scale;

	if (spelling->oid != type.oid || spelling->onlyRead)
		return false;
	if (spelling->modifier == MODIFIER_DIGITS)
		return PrimitiveDigits(type, &precision, &scale) && precision <= MAX_FOREIGN_DIGITS;
	return spelling->modifier != MODIFIER_LENGTH || SqlTypeCharLength(type) > 0;
}

/* Return the type to try next when a format lacks this one.  Every chain ends in text. */
static Oid
Substitute(Oid oid)
{
	switch (oid)
	{
		case INT2OID:
			return INT4OID;
		case OIDOID:
			return INT8OID;
		case JSONOID:
			return JSONBOID;
		case TIMESTAMPOID:
			return TIMESTAMPTZOID;
		default:
			return TEXTOID;
	}
}

/*
 * Return the format's entry for a type, or for the nearest substitute.  The table must have an
 * entry for text that export may use, or this loop would not end.
 */
const Spelling *
PrimitiveSpelling(const Spelling *spellings, SqlType type)
{
	for (;; type.oid = Substitute(type.oid))
		for (const Spelling *spelling = spellings; spelling->name != NULL; spelling++)
			if (Fits(spelling, type))
				return spelling;
}

/*
 * Return the format's name for a type, with its modifier.  A precision goes after the first
 * word, as in "TIMESTAMP(3) WITH LOCAL TIME ZONE".
 */
char *
PrimitiveWrite(const Spelling *spellings, SqlType type)
{
	const Spelling *spelling = PrimitiveSpelling(spellings, type);
	int word = (int) strcspn(spelling->name, " ");
	int precision = type.typmod >= 0 ? type.typmod : MAX_TIMESTAMP_PRECISION;
	int scale;

	if (spelling->modifier == MODIFIER_LENGTH)
		return psprintf("%s(%d)", spelling->name, SqlTypeCharLength(type));
	if (spelling->modifier == MODIFIER_PRECISION)
		return psprintf("%.*s(%d)%s", word, spelling->name, precision, spelling->name + word);
	if (spelling->modifier == MODIFIER_DIGITS && PrimitiveDigits(type, &precision, &scale))
		return psprintf("%s(%d,%d)", spelling->name, precision, scale);
	return pstrdup(spelling->name);
}
