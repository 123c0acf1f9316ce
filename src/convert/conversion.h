/*
 * conversion.h
 *		The one builder of conversion expressions.
 */
#ifndef RECONCILE_CONVERSION_H
#define RECONCILE_CONVERSION_H

#include "utils/jsonb.h"

#include "convert/value.h"

/* How the values of one column get from one type to another. */
typedef struct Conversion
{
	SqlType from;
	SqlType to;
	const char *toSql; /* the target's name; the type may not exist yet */
	char *path;		   /* for errors, as is the relation, which may be NULL */
	char *relation;
	ValueOptions options;
	bool nullOnError;
	bool skips;		/* a bad value leaves out its row, so each is first checked and then used */
	bool reading;	/* set for a read or a write, but not for a migration */
	List *jsonPath; /* the value is at these steps inside the json or jsonb that is given */

	/* Set by SupplyDescend, to convert field by field: a one-field document with the policies. */
	Jsonb *nested;
	bool nestedIsPure; /* all the types in it are pure, and no field has a default */
	bool checkNulls;   /* NULL in a nested field that is not nullable is an error */
} Conversion;

/* The elements of the array that ConversionProblemSql gives, from 1. */
typedef enum ProblemPart
{
	PROBLEM_PATH = 1,
	PROBLEM_VALUE,
	PROBLEM_SQLSTATE,
	PROBLEM_MESSAGE
} ProblemPart;

extern bool ConversionIsCast(const Conversion *conversion);
extern void ConversionReadOptions(Conversion *conversion, Jsonb *options);
extern char *ConversionNullSql(SqlType type, const char *typeSql);
extern char *ConversionSql(const Conversion *conversion, const char *value);
extern char *ConversionProblemSql(const Conversion *conversion, const char *value);

#endif /* RECONCILE_CONVERSION_H */
