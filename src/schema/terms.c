/*
 * terms.c
 *		The keys of a document that only a contract acts on: "checks", "onError" and "enforce".
 */
#include "postgres.h"

#include "compat.h"
#include "schema/terms.h"
#include "server/errors.h"
#include "server/strings.h"

/* The scan has two columns for each check, and a query has at most 1,664. */
#define MAX_CHECKS 800

static DataCheck *
ReadCheck(const Place *place)
{
	static const char *const keys[] = {"name", "eachRow", "overall", NULL};
	DataCheck *check = palloc0(sizeof(DataCheck));
	Place name;
	int conditions = 0;

	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);

		if (PlaceKey(&at, keys) == 0 || at.value->type == jbvNull)
			continue;
		check->sql = PlaceName(&at);
		check->overall = strcmp(at.key, "overall") == 0;
		conditions++;
	}
	name = PlaceRequired(place, "name");
	check->name = PlaceName(&name);
	if (conditions != 1)
		PlaceError(place, "a check has either \"eachRow\" or \"overall\"",
				   "Write one such as {\"name\": \"positive\", \"eachRow\": \"total >= 0\"}.");
	return check;
}

/* Read one of TERM_KEYS, whose value is not null. */
void
TermsRead(Terms *terms, const Place *at)
{
	List *names = NIL;

	if (strcmp(at->key, "enforce") == 0)
		terms->enforce = PlaceBool(at);
	else if (strcmp(at->key, "onError") == 0)
	{
		const char *text = PlaceName(at);

		AT_PLACE(PlaceInvalid(at), NULL, terms->onError = OnErrorParse(text));
	}
	foreach_ptr(JsonMember, member, strcmp(at->key, "checks") == 0 ? PlaceArray(at) : NIL)
	{
		Place place = MEMBER_PLACE(at, member);
		DataCheck *check = ReadCheck(&place);

		if (StringsContain(names, check->name))
			PlaceError(&place, psprintf("two checks are named \"%s\"", check->name),
					   "Rename one of them.");
		if (list_length(names) == MAX_CHECKS)
			PlaceError(at, "a table has at most " CppAsString2(MAX_CHECKS) " checks",
					   "Join some of them with AND.");
		names = lappend(names, check->name);
		terms->checks = lappend(terms->checks, check);
	}
}

/* Add the keys that do not have their defaults to an object. */
void
TermsWrite(JsonBuilder *json, const Terms *terms)
{
	if (terms->enforce)
		JsonAddBool(json, "enforce", true);
	if (terms->onError != ON_ERROR_FAIL)
		JsonAddString(json, "onError", OnErrorName(terms->onError));
	if (terms->checks == NIL)
		return;
	JsonBeginArray(json, "checks");
	foreach_ptr(DataCheck, check, terms->checks)
	{
		JsonBeginObject(json, NULL);
		JsonAddString(json, "name", check->name);
		JsonAddString(json, check->overall ? "overall" : "eachRow", check->sql);
		JsonEndObject(json);
	}
	JsonEndArray(json);
}
