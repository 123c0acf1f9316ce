/*
 * json_path.h
 *		Following a "from" into a jsonb value.
 */
#ifndef RECONCILE_JSON_PATH_H
#define RECONCILE_JSON_PATH_H

#include "utils/jsonb.h"

typedef struct JsonStep
{
	const char *key;
	int length;
	bool isIndex; /* the key is also a position in an array */
	int index;
} JsonStep;

typedef struct JsonSteps
{
	int count;
	JsonStep steps[FLEXIBLE_ARRAY_MEMBER];
} JsonSteps;

extern JsonSteps *JsonStepsCreate(List *keys);
extern bool JsonStepsFollow(const JsonSteps *path, Datum value, JsonbValue *found);

#endif /* RECONCILE_JSON_PATH_H */
