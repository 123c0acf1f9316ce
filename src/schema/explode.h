/*
 * explode.h
 *		The fields of a schema at every level, as one flat list.
 */
#ifndef RECONCILE_EXPLODE_H
#define RECONCILE_EXPLODE_H

#include "schema/schema.h"

/* The last step of a path.  Paths share their beginnings, and become text only when needed. */
typedef struct PathStep
{
	const struct PathStep *parent; /* NULL at the top */
	const char *name;
} PathStep;

typedef struct ExplodedField
{
	PathStep step;
	Field *field;
	List *level; /* the field and its siblings */
} ExplodedField;

extern List *ExplodeFields(List *fields);
extern List *ExplodeType(const DataType *type);
extern char *ExplodePath(const PathStep *step);
extern char *ExplodeTypeText(const DataType *type);
extern bool *ExplodeNotNull(const Schema *schema);
extern void ExplodeRefuseDuplicates(List *exploded, bool caseSensitive, const char *context);

#endif /* RECONCILE_EXPLODE_H */
