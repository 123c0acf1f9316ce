/*
 * place.c
 *		Taking values out of a document, with errors that say where they stand.
 *
 * Each accessor checks the JSON type of the value, and raises an error if it is wrong.  A Place
 * points to its parent, usually on the stack, so it must not outlive the function that made it.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/builtins.h"
#include "utils/varlena.h"

#include "compat.h"
#include "schema/place.h"
#include "server/json.h"
#include "server/strings.h"

/* A longer key cannot be a misspelling of a known one, so its edit distance is not computed. */
#define MAX_MISSPELLED_LENGTH 64

/* The way to the place, such as: fields[2].type. */
char *
PlacePath(const Place *place)
{
	char *parent;

	if (place->parent == NULL)
		return "";
	parent = PlacePath(place->parent);
	if (place->key == NULL)
		return psprintf("%s[%d]", parent, place->index);
	return psprintf("%s%s%s", parent, parent[0] != '\0' ? "." : "", place->key);
}

/*
 * The place as an error shows it, such as: fields[2].type ("total").  The name in parentheses
 * is that of the nearest enclosing object that has one.
 */
char *
PlaceText(const Place *place)
{
	if (place->parent == NULL)
		return "the top level";
	for (const Place *outer = place; outer->parent != NULL; outer = outer->parent)
	{
		JsonbValue *name = JsonIsObject(outer->value) ? JsonGet(outer->value, "name") : NULL;

		if (name != NULL && name->type == jbvString)
			return psprintf("%s (\"%s\")", PlacePath(place), JsonText(name));
	}
	return PlacePath(place);
}

void
PlaceError(const Place *place, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid schema document at %s: %s", PlaceText(place), problem),
			errhint("%s", hint));
}

/*
 * The position of the place's key in a NULL-terminated list of known keys.  An unknown key is
 * an error, whose hint names the nearest known one.
 */
int
PlaceKey(const Place *place, const char *const *keys)
{
	int length = (int) strlen(place->key);
	const char *nearest = keys[0];
	int best = INT_MAX;
	List *all = NIL;

	for (int i = 0; keys[i] != NULL; i++)
		if (keys[i][0] == place->key[0] && strcmp(keys[i], place->key) == 0)
			return i;

	for (int i = 0; keys[i] != NULL; i++)
	{
		int distance = length > MAX_MISSPELLED_LENGTH
						   ? INT_MAX
						   : varstr_levenshtein(place->key, length, keys[i], (int) strlen(keys[i]),
												1, 1, 1, true);

		all = lappend(all, pstrdup(keys[i]));
		if (distance < best)
		{
			best = distance;
			nearest = keys[i];
		}
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid schema document at %s: unknown key \"%s\"", PlaceText(place), place->key),
		errdetail("The keys here are %s.", StringsJoin(all, ", ")),
		errhint("Did you mean \"%s\"?", nearest));
}

static void
Require(const Place *place, bool fits, const char *what, const char *example)
{
	if (!fits)
		PlaceError(place, psprintf("expected %s, found %s", what, JsonbTypeName(place->value)),
				   psprintf("Write a value such as %s.", example));
}

/* The JsonMembers of an object. */
List *
PlaceObject(const Place *place)
{
	Require(place, JsonIsObject(place->value), "an object", "{\"key\": ...}");
	return JsonMembers(place->value);
}

/* The JsonMembers of an array. */
List *
PlaceArray(const Place *place)
{
	Require(place, JsonIsArray(place->value), "an array", "[...]");
	return JsonMembers(place->value);
}

char *
PlaceString(const Place *place)
{
	Require(place, place->value->type == jbvString, "a string", "\"text\"");
	return JsonText(place->value);
}

/* A string that is not empty. */
char *
PlaceName(const Place *place)
{
	char *name = PlaceString(place);

	if (name[0] == '\0')
		PlaceError(place, "the string is empty", "Fill it in, or leave the key out.");
	return name;
}

/* One name, or an array of them. */
List *
PlaceNames(const Place *place)
{
	List *names = NIL;

	if (place->value->type == jbvString)
		return list_make1(PlaceName(place));
	foreach_ptr(JsonMember, member, PlaceArray(place))
		names = lappend(names, PlaceName(&MEMBER_PLACE(place, member)));
	return names;
}

/* A string, number or boolean, as text. */
char *
PlaceScalar(const Place *place)
{
	Require(place, place->value->type != jbvBinary && place->value->type != jbvNull,
			"a string, number or boolean", "\"text\" or 1");
	return JsonText(place->value);
}

bool
PlaceBool(const Place *place)
{
	Require(place, place->value->type == jbvBool, "a boolean", "true or false, without quotes");
	return place->value->val.boolean;
}

/* A whole number from min to max.  It may be written with a zero fraction, as 5.0 is. */
int64
PlaceInteger(const Place *place, int64 min, int64 max)
{
	char *end;
	int64 value;

	Require(place, place->value->type == jbvNumeric, "a number", "1, without quotes");
	errno = 0;
	value = strtoi64(JsonText(place->value), &end, 10);
	if (*end == '.')
		end += 1 + strspn(end + 1, "0");
	if (errno != 0 || *end != '\0' || value < min || value > max)
		PlaceError(
			place, "the number is out of range",
			psprintf("Use a whole number from " INT64_FORMAT " to " INT64_FORMAT ".", min, max));
	return value;
}

/* The place of a key that must be there. */
Place
PlaceRequired(const Place *object, const char *key)
{
	Place place = {object, key, 0, JsonGet(object->value, key)};

	if (place.value == NULL)
		PlaceError(object, psprintf("key \"%s\" is missing", key), "Add the key.");
	return place;
}
