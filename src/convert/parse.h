/*
 * parse.h
 *		Reading a value from its text.
 */
#ifndef RECONCILE_PARSE_H
#define RECONCILE_PARSE_H

#include "convert/value.h"

typedef struct ValueParser ValueParser;

extern ValueParser *ValueParserCreate(SqlType to, const ValueOptions *options);
extern Datum ValueParse(ValueParser *parser, char *string, bool *isnull);

#endif /* RECONCILE_PARSE_H */
