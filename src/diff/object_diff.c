/*
 * object_diff.c
 *		The Diff of primary keys, indexes and constraints.
 *
 * Definitions are compared over the columns as they will be after the migration, which is what
 * the Scope holds.  ALTER TABLE also rebuilds an object from its printed text, so one that
 * compares equal here still does once the columns have changed.
 *
 * The actual objects come from the catalog, so each has a name.  This file does not lock their
 * table; that is left to the caller.  It pins no settings either, since DefinitionParse does.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "schema/neighbors.h"
#include "server/errors.h"

/* An actual or a requested object during pairing.  It is parsed only when that is needed. */
typedef struct Candidate
{
	TableObject *object;
	char *name; /* its name; MatchCase may give a request the actual spelling */
	char *sql;
	bool parsed;
	Definition *definition;
	char *key; /* see DefinitionKey; NULL if an actual one does not fit the new columns */
	struct Candidate *partner; /* the object on the other side that it is paired with */
	bool same;				   /* of a request: has its partner the same definition? */
} Candidate;

typedef struct Reparse
{
	const Scope *scope;
	const TableObject *object;
	Definition *definition;
} Reparse;

/*
 * The rounds of pairing, from the best match to the weakest.  Requests with a name that is free
 * to take choose among equal definitions before the others do.  The last round pairs objects
 * that share only their name, and so are redefined.
 */
typedef enum Pass
{
	PASS_NAME_AND_DEFINITION,
	PASS_DEFINITION_OF_NAMED,
	PASS_DEFINITION,
	PASS_NAME
} Pass;

static bool
RunReparse(void *arg)
{
	Reparse *reparse = arg;

	reparse->definition = DefinitionParse(reparse->scope, reparse->object, TEXT_PRINTED);
	return true;
}

/*
 * Parse an existing object over the changed columns.  If it does not fit them, return NULL and
 * set *error.  The parse runs in a subtransaction, so it is safe to go on after its error; one
 * that is not about the definition, such as a cancel, is thrown again.
 */
Definition *
DiffReparse(const Scope *scope, const TableObject *actual, ErrorData **error)
{
	Reparse reparse = {scope, actual, NULL};

	*error = ErrorCatchInput(RunReparse, &reparse);
	return *error == NULL ? reparse.definition : NULL;
}

/*
 * Parse a candidate, once.  An actual object may fail to parse over changed columns; it then
 * has no key, and equals no request.  A request that fails to parse is an error.
 */
static void
Parse(Candidate *candidate, const Scope *scope, TextSource source, bool sameColumns)
{
	ErrorData *error;

	if (candidate->parsed)
		return;
	candidate->parsed = true;
	if (source == TEXT_PRINTED && !sameColumns)
		candidate->definition = DiffReparse(scope, candidate->object, &error);
	else
		candidate->definition = DefinitionParse(scope, candidate->object, source);
	if (candidate->definition != NULL)
		candidate->key = DefinitionKey(scope, candidate->object->kind, candidate->definition);
}

/* Do the two mean the same?  If no column changes, equal texts do, and need no parsing. */
static bool
SameDefinition(Candidate *actual, Candidate *requested, const Scope *scope, bool sameColumns)
{
	if (actual->object->unique != requested->object->unique)
		return false;
	if (sameColumns && strcmp(actual->sql, requested->sql) == 0)
		return true;
	Parse(requested, scope, TEXT_REQUESTED, sameColumns);
	Parse(actual, scope, TEXT_PRINTED, sameColumns);
	return StringsSame(actual->key, requested->key);
}

/* Pair a request with the first free actual object that matches it by the rule of this pass. */
static void
Pair(Pass pass, List *actuals, Candidate *requested, const Scope *scope, bool sameColumns)
{
	const TableObject *wanted = requested->object;

	if (pass == PASS_DEFINITION_OF_NAMED &&
		(wanted->name == NULL || DiffNameIsHeld(scope->relation, wanted->name)))
		return;
	foreach_ptr(Candidate, actual, actuals)
	{
		bool sameName;

		if (actual->partner != NULL || actual->object->kind != wanted->kind)
			continue;

		/* A table has only one primary key, whatever its name. */
		sameName =
			wanted->kind == OBJECT_KIND_PRIMARY_KEY || StringsSame(actual->name, requested->name);
		if (!sameName && (pass == PASS_NAME_AND_DEFINITION || pass == PASS_NAME))
			continue;
		requested->same =
			pass != PASS_NAME && SameDefinition(actual, requested, scope, sameColumns);
		if (requested->same || pass == PASS_NAME)
		{
			actual->partner = requested;
			requested->partner = actual;
			return;
		}
	}
}

/*
 * Does a relation in the table's schema, other than the table's own indexes, have this name?
 * An index of the table cannot then be given it.
 */
bool
DiffNameIsHeld(const NamedRelation *table, const char *name)
{
	Oid holder = get_relname_relid(name, table->namespace);

	return OidIsValid(holder) && !NeighborsFree(table, name) &&
		   (!OidIsValid(table->relid) || IndexGetRelation(holder, true) != table->relid);
}

/* Make the ObjectDiff of a request, once all the passes have run. */
static ObjectDiff *
DiffOf(Candidate *requested, const Scope *scope, bool sameColumns)
{
	ObjectDiff *diff = palloc0(sizeof(ObjectDiff));
	TableObject *actual = requested->partner != NULL ? requested->partner->object : NULL;
	const char *name = requested->name;

	/*
	 * The definition is needed to create or replace the object.  It is also needed if the
	 * actual one is invalid, to tell whether the request allows that by saying NOT VALID.
	 */
	if (actual == NULL || !requested->same || actual->invalid)
		Parse(requested, scope, TEXT_REQUESTED, sameColumns);
	diff->actual = actual;
	diff->requested = requested->object;
	diff->definition = requested->definition;
	if (actual == NULL)
		return diff;

	diff->redefined = !requested->same;
	diff->invalid = requested->same && actual->invalid && !diff->definition->notValid;
	diff->renamed = name != NULL && strcmp(name, actual->name) != 0 &&
					!(OidIsValid(actual->indexOid) && DiffNameIsHeld(scope->relation, name));
	return diff;
}

static List *
Candidates(List *objects)
{
	List *candidates = NIL;

	foreach_ptr(TableObject, object, objects)
	{
		Candidate *candidate = palloc0(sizeof(Candidate));

		candidate->object = object;
		candidate->name = object->name;
		candidate->sql = TableObjectText(object);
		candidates = lappend(candidates, candidate);
	}
	return candidates;
}

/*
 * Give a request the name of the actual object that differs from it only in case, so that the
 * passes can compare names exactly.  As with columns, an exact match comes first.
 */
static void
MatchCase(List *actuals, List *requests)
{
	StringMap *exact = StringMapCreate(list_length(actuals));
	StringMap *requested = StringMapCreate(list_length(requests));

	foreach_ptr(Candidate, actual, actuals)
		StringMapAdd(exact, actual->name, actual);
	foreach_ptr(Candidate, request, requests)
		if (request->name != NULL)
			StringMapAdd(requested, request->name, request);
	foreach_ptr(Candidate, request, requests)
	{
		if (request->name == NULL || StringMapGet(exact, request->name) != NULL)
			continue;
		foreach_ptr(Candidate, actual, actuals)
		{
			if (strcmp(NameFold(actual->name), NameFold(request->name)) == 0 &&
				StringMapAdd(requested, actual->name, request) == NULL)
			{
				request->name = actual->name;
				break;
			}
		}
	}
}

/*
 * Pair and compare objects.  Return ObjectDiffs for the requested ones in their order, then for
 * the unmatched actual ones. sameColumns promises that no column is dropped, renamed or given
 * another type.
 */
List *
DiffObjects(List *actual, List *requested, const Scope *scope, bool sameColumns)
{
	List *actuals = Candidates(actual);
	List *requests = Candidates(requested);
	List *diffs = NIL;

	if (!scope->columns->caseSensitive)
		MatchCase(actuals, requests);
	for (Pass pass = 0; pass <= PASS_NAME; pass++)
	{
		foreach_ptr(Candidate, request, requests)
		{
			CHECK_FOR_INTERRUPTS();
			if (request->partner == NULL)
				Pair(pass, actuals, request, scope, sameColumns);
		}
	}
	foreach_ptr(Candidate, request, requests)
		diffs = lappend(diffs, DiffOf(request, scope, sameColumns));
	foreach_ptr(Candidate, extra, actuals)
	{
		if (extra->partner == NULL)
		{
			ObjectDiff *diff = palloc0(sizeof(ObjectDiff));

			diff->actual = extra->object;
			diffs = lappend(diffs, diff);
		}
	}
	return diffs;
}
