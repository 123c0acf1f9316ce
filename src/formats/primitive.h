/*
 * primitive.h
 *		Primitive types, from and to the names that a format has for them.
 *
 * An imported type is always made from one of our OIDs and from numbers, never
 * from text in the source.
 */
#ifndef RECONCILE_PRIMITIVE_H
#define RECONCILE_PRIMITIVE_H

#include "nodes/parsenodes.h"

#include "formats/walk.h"
#include "schema/schema.h"

#define NOTE_NANOSECONDS "PostgreSQL keeps microseconds, so nanoseconds will be rounded"
#define NOTE_BINARY_LENGTH "bytea has no length limit"
#define NOTE_SPATIAL "a spatial type becomes bytea"
#define NOTE_UNION "a union of several types becomes jsonb"
#define NOTE_RECURSION "a type that contains itself becomes jsonb where it recurs"

/* What stands in parentheses after a name. */
typedef enum Modifier
{
	MODIFIER_NONE,
	MODIFIER_LENGTH,	/* of a string */
	MODIFIER_DIGITS,	/* a decimal's precision and, optionally, scale */
	MODIFIER_PRECISION, /* the digits of a fraction of a second */
	MODIFIER_IGNORED	/* anything, or nothing */
} Modifier;

/*
 * One of a format's names for a primitive type.  A format's table of these ends with a NULL
 * name.  Export takes the first entry that fits a type, so the preferred name comes first.
 */
typedef struct Spelling
{
	const char *name;
	Oid oid;
	Modifier modifier;
	int implied;	  /* the modifier where none is written; -1 if one is required */
	const char *note; /* the notice that importing this name gives, or NULL */
	bool onlyRead;	  /* is it imported, but never exported? */
	bool alwaysNull;  /* is it the format's null type? */
} Spelling;

extern DataType *PrimitiveMake(Oid oid);
extern DataType *PrimitiveNull(Walk *walk);
extern DataType *PrimitiveString(Walk *walk, Oid oid, int64 length);
extern DataType *PrimitiveDecimal(Walk *walk, int64 precision, int64 scale);
extern DataType *PrimitiveBuiltin(const TypeName *name);
extern DataType *PrimitiveFind(Walk *walk, const Spelling *spellings, const char *text);
extern DataType *PrimitiveRead(Walk *walk, const Spelling *spellings, const char *text);

extern const Spelling *PrimitiveSpelling(const Spelling *spellings, SqlType type);
extern char *PrimitiveWrite(const Spelling *spellings, SqlType type);
extern bool PrimitiveDigits(SqlType type, int *precision, int *scale);

#endif /* RECONCILE_PRIMITIVE_H */
