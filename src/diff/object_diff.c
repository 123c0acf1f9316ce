/*
 * object_diff.c
 *		The Diff of primary keys, indexes and constraints.
 *
 * Definitions are compared over the columns as they will be.  ALTER TABLE
 * rebuilds an object from its printed text too, so one that compares equal now
 * still does after the columns have changed.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "server/errors.h"

/* An object, with what is learned about it only when it is needed. */
typedef struct Candidate
{
	TableObject *object;
	char *name; /* the actual object's spelling, where the request differs only in case */
	char *sql;
	bool parsed;
	Definition *definition;
	char *key; /* NULL for an actual one that no longer parses */
	struct Candidate *partner;
	bool same;
} Candidate;

typedef struct Reparse
{
	const Scope *scope;
	const TableObject *object;
	Definition *definition;
} Reparse;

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

/* Parse an existing object over changed columns; NULL, with the error, if it does not fit them. */
Definition *
DiffReparse(const Scope *scope, const TableObject *actual, ErrorData **error)
{
	Reparse reparse = {scope, actual, NULL};

	*error = ErrorCatchInput(RunReparse, &reparse);
	return *error == NULL ? reparse.definition : NULL;
}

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

/* Is it the name of a relation in the table's schema, other than the table's own indexes? */
bool
DiffNameIsHeld(const NamedRelation *table, const char *name)
{
	Oid holder = get_relname_relid(name, table->namespace);

	return OidIsValid(holder) &&
		   (!OidIsValid(table->relid) || IndexGetRelation(holder, true) != table->relid);
}

static ObjectDiff *
DiffOf(Candidate *requested, const Scope *scope, bool sameColumns)
{
	ObjectDiff *diff = palloc0(sizeof(ObjectDiff));
	TableObject *actual = requested->partner != NULL ? requested->partner->object : NULL;
	const char *name = requested->name;

	/* Equal texts agree on NOT VALID, but do not tell of an invalid index. */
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

/* As with columns, names match without regard to case, but an exact match comes first. */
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
 * ObjectDiffs: the requested objects, then the unmatched actual ones.  With
 * sameColumns, no column is dropped, renamed or given another type.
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
