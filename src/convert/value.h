/*
 * value.h
 *		Converting one value of a type that has no fields.
 */
#ifndef RECONCILE_VALUE_H
#define RECONCILE_VALUE_H

#include "nodes/pg_list.h"

#include "settings.h"
#include "types/sqltype.h"

/*
 * How a number's text is read if there is no format.  NUMBERS_PLAIN takes what the server does.
 * The others name the decimal mark, and also take what people write; see number_text.c.
 */
typedef enum NumberStyle
{
	NUMBERS_PLAIN,
	NUMBERS_POINT,
	NUMBERS_COMMA
} NumberStyle;

typedef struct ValueOptions
{
	bool exact;	  /* refuse a value that would be cut or rounded */
	bool cut;	  /* cut a value to the type's length, as an explicit cast does */
	int truncate; /* cut strings to this many characters, unless 0 */
	int pad;	  /* pad strings to this many characters */
	List *nullIf; /* the strings that mean NULL */
	List *format; /* the patterns, in the order in which they are tried */
	DateOrderPolicy dateOrder;
	NumberStyle numbers;
	bool verbatim;	  /* with exact: refuse text that would print back otherwise, such as 007 */
	bool canonical;	  /* with verbatim: that holds for a uuid too */
	const char *path; /* the column to name in a warning; NULL for no warnings */
} ValueOptions;

/* Must a number such as 007 be refused inside an array, a row or JSON too? */
static inline bool
ValuePartsAreVerbatim(const ValueOptions *options)
{
	return options->verbatim && options->numbers != NUMBERS_PLAIN;
}

typedef struct ValueCast ValueCast;

extern ValueCast *ValueCastCreate(SqlType from, SqlType to, const ValueOptions *options);
extern Datum ValueCastApply(ValueCast *cast, Datum value, bool *isnull);
extern bool ValueCastIsUsers(const ValueCast *cast);

#endif /* RECONCILE_VALUE_H */
