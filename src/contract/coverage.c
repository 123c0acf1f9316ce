/*
 * coverage.c
 *		Which objects a registered blueprint has a say in.
 *
 * The watcher asks this for every command, and a blueprint may be large.  So register_all stores
 * a digest in the column "scope" of the contract's state.  Its key "schemas" has true for each
 * schema that the blueprint manages, and for another one an object with the names that it lists
 * there.  Its key "unmanaged" has the blueprint's patterns.
 */
#include "postgres.h"

#include "compat.h"
#include "contract/coverage.h"
#include "server/json.h"

/* The digest of a release whose entries have been resolved. */
Jsonb *
CoverageOf(const Release *release)
{
	List *others = NIL;
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddStrings(&json, "unmanaged", release->blueprint->shared->unmanaged);
	JsonBeginObject(&json, "schemas");
	foreach_ptr(char, schema, release->schemas)
		JsonAddBool(&json, schema, true);
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->schema != NULL && !StringsContain(release->schemas, item->schema) &&
			!StringsContain(others, item->schema))
			others = lappend(others, item->schema);
	foreach_ptr(char, schema, others)
	{
		JsonBeginObject(&json, schema);
		foreach_ptr(ReleaseItem, item, release->items)
			if (StringsSame(item->schema, schema))
				JsonAddBool(&json, item->name, true);
		JsonEndObject(&json);
	}
	JsonEndObject(&json);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/* Does the digest cover the object?  Without a name, that is the schema itself. */
bool
CoverageHas(Jsonb *coverage, const char *schema, const char *name)
{
	const JsonbValue *part = JsonGet(JsonGet(JsonRoot(coverage), "schemas"), schema);

	if (part == NULL || (name != NULL && JsonIsObject(part) && JsonGet(part, name) == NULL))
		return false;
	return name == NULL ||
		   !ItemNameMatches(JsonStrings(JsonGet(JsonRoot(coverage), "unmanaged")), schema, name);
}
