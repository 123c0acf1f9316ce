/*
 * place.c
 *		Taking values out of a document, with errors that say where they stand.
 *
 * Each accessor checks the JSON type of the value, and raises an error if it is wrong.  A Place
 * points to its parent, usually on the stack, so it must not outlive the function that made it.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "schema/place.h"
#include "server/json.h"
#include "server/strings.h"
#include "settings.h"

/*
 * Where keys belong, for the hint about one that stands elsewhere.  Each key is between blanks.
 * Those that nearly everything has, such as "name", are left out.  test/schema/test_hints.py checks
 * the table against the JSON Schemas.
 */
static const struct
{
	const char *owner;
	const char *keys;
} homes[] = {
	{"a field",
	 " type nullable collation default generated virtual identity sequence renamedFrom using"
	 " compute backfill from nullIf format rescue onlyNull id metadata "},
	{"a table",
	 " fields columns primaryKey indexes constraints partitionBy partitions policies"
	 " caseSensitive keepShape checks onError enforce unmanaged version highestFieldId nullIf triggers rowPolicies"
	 " rowSecurity grants options replicaIdentity unlogged inherits "},
	{"a nested type", " kind elementType keyType valueType "},
	{"a sequence", " start increment min max cache cycle "},
	{"an index", " columns unique "},
	{"a partition", " bound "},
	{"a trigger", " enabled "},
	{"a grant", " role privileges grantable "},
	{"\"policies\"", " columnMismatchPolicy typeMismatchPolicy charVarcharPolicy "},
	{"a blueprint", " schemas extensions types sequences functions tables views complete policies"
					" unmanaged "},
	{"a blueprint's entry", " absent renamedFrom "},
	{"a check", " eachRow overall "},
	{"an enum", " labels renamedLabels "},
	{"a view", " query materialized source requested lateBinding "},
};

/* What other tools call our keys.  A guess by spelling would take "null" for "nullIf". */
static const char *const synonyms[][2] = {{"null", "nullable"},
										  {"notNull", "nullable"},
										  {"not_null", "nullable"},
										  {"required", "nullable"},
										  {"comment", "description"}};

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

/* Return the start of an error message about the place, as AT_PLACE takes it. */
char *
PlaceInvalid(const Place *place)
{
	return psprintf(INVALID_DOCUMENT_AT "%s", PlaceText(place));
}

void
PlaceError(const Place *place, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s: %s", PlaceInvalid(place), problem), errhint("%s", hint));
}

/* The hint for a key that is not among the known ones.  It is empty if nothing fits. */
static char *
UnknownKeyHint(const char *key, List *known)
{
	const char *meant = StringsNearest(known, key);
	List *owners = NIL;
	List *sentences = NIL;

	for (int i = 0; i < (int) lengthof(synonyms); i++)
		if (strcmp(synonyms[i][0], key) == 0)
			meant = StringsContain(known, synonyms[i][1]) ? synonyms[i][1] : NULL;
	for (int i = 0; i < (int) lengthof(homes) && strchr(key, ' ') == NULL; i++)
		if (strstr(homes[i].keys, psprintf(" %s ", key)) != NULL)
			owners = lappend(owners, pstrdup(homes[i].owner));
	for (int i = 0; i < NUM_SETTINGS; i++)
		if (strcmp(SettingDocumentKey(i), key) == 0)
			owners = lappend(owners, "\"policies\"");

	if (meant != NULL)
		sentences = lappend(sentences, psprintf("Did you mean \"%s\"?", meant));
	if (owners != NIL)
		sentences = lappend(
			sentences, psprintf("The key \"%s\" belongs in %s.", key, StringsJoin(owners, " or ")));
	return StringsJoin(sentences, " ");
}

/* The position of the place's key in a NULL-terminated list.  An unknown key is an error. */
int
PlaceKey(const Place *place, const char *const *keys)
{
	List *known = NIL;
	char *hint;

	for (int i = 0; keys[i] != NULL; i++)
		if (keys[i][0] == place->key[0] && strcmp(keys[i], place->key) == 0)
			return i;

	for (int i = 0; keys[i] != NULL; i++)
		known = lappend(known, pstrdup(keys[i]));
	hint = UnknownKeyHint(place->key, known);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s: unknown key \"%s\"", PlaceInvalid(place), place->key),
			errdetail("The keys here are %s.", StringsJoin(known, ", ")),
			hint[0] != '\0' ? errhint("%s", hint) : 0);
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
