/*
 * match.c
 *		The one way that requested fields are paired with actual ones: by exact
 *		name, then without regard to case, then by former name, and last loosely.
 *
 * Only names are read, so the fields need not be bound, and no catalog is consulted.  The pairs
 * point to the caller's Fields.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "diff/match.h"
#include "schema/names.h"

typedef struct Matcher
{
	FieldIndex *actual;
	FieldIndex *requested; /* built when first needed */
	FieldPair **claims;	   /* for each actual field, by position: its pair, or NULL */
	const char *path;
} Matcher;

static FieldPair **
ClaimOf(Matcher *matcher, const Field *actual)
{
	return &matcher->claims[FieldIndexPosition(matcher->actual, actual)];
}

/* Give a pair its actual field, and mark that field as taken.  A NULL field does nothing. */
static void
Claim(Matcher *matcher, FieldPair *pair, Field *actual)
{
	if (actual == NULL)
		return;
	pair->actual = actual;
	pair->position = FieldIndexPosition(matcher->actual, actual);
	*ClaimOf(matcher, actual) = pair;
}

/* Return the one free field among those that a name can mean, or NULL.  Several are an error. */
static Field *
FindUnclaimed(Matcher *matcher, const char *name, List *candidates)
{
	List *unclaimed = NIL;

	foreach_ptr(Field, candidate, candidates)
		if (*ClaimOf(matcher, candidate) == NULL)
			unclaimed = lappend(unclaimed, candidate);
	if (list_length(unclaimed) > 1)
		FieldsAmbiguous(PathAppend(matcher->path, name), unclaimed);
	return unclaimed != NIL ? linitial(unclaimed) : NULL;
}

/*
 * Pair a requested field with the actual one that has this former name of it.  A former name
 * that another requested field has as its name belongs to that field, and is ignored.  It is an
 * error if two fields claim the old one, or if both the old and the new name exist.
 */
static void
MatchFormerName(Matcher *matcher, FieldPair *pair, const char *former)
{
	Field *alsoRequested = FieldIndexFind(matcher->requested, former);
	Field *old = FieldIndexFind(matcher->actual, former);
	const char *name = pair->requested->name;
	FieldPair *claim;

	if (old == NULL || (alsoRequested != NULL && alsoRequested != pair->requested))
		return;
	claim = *ClaimOf(matcher, old);
	if (claim == pair)
	{
		/*
		 * The pair has already matched by name.  A change of case alone counts as a rename only
		 * if renamedFrom gives the old spelling exactly.
		 */
		pair->renamed |= strcmp(old->name, former) == 0 && strcmp(old->name, name) != 0;
		return;
	}
	if (claim != NULL)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("both \"%s\" and \"%s\" are renamed from \"%s\"", claim->requested->name,
					   name, PathAppend(matcher->path, old->name)),
				errhint("Keep one rename, and give the other field a \"using\"."));
	if (pair->actual != NULL)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("cannot rename to \"%s\": both \"%s\" and \"%s\" exist",
					   PathAppend(matcher->path, name), old->name, pair->actual->name),
				errhint("Drop one of them, or remove \"renamedFrom\"."));
	Claim(matcher, pair, old);
	pair->renamed = true;
}

/*
 * Pair what is left by loose names, or by loose former names.  It is an error if two requested
 * fields are as close to one actual field.
 */
static void
MatchLoosely(Matcher *matcher, List *pairs, bool former)
{
	List *claimants = NIL;

	foreach_ptr(FieldPair, pair, pairs)
		foreach_ptr(char, name,
					former ? pair->requested->renamedFrom : list_make1(pair->requested->name))
		{
			Field *found =
				pair->actual == NULL
					? FindUnclaimed(matcher, name, FieldIndexLookalikes(matcher->actual, name))
					: NULL;

			if (found == NULL)
				continue;
			pair->actual = found;
			pair->renamed = former;
			claimants = lappend(claimants, pair);
		}
	foreach_ptr(FieldPair, pair, claimants)
	{
		const FieldPair *rival = *ClaimOf(matcher, pair->actual);

		if (rival != NULL)
			FieldsAmbiguous(PathAppend(matcher->path, pair->actual->name),
							list_make2(rival->requested, pair->requested));
		Claim(matcher, pair, pair->actual);
	}
}

/*
 * Return FieldPairs: the requested fields in their order, then the unmatched
 * actual ones in theirs.  Neither list may hold a name twice.  The path, NULL
 * at the top, is for errors.
 */
List *
MatchFields(List *actual, List *requested, NameRule rule, const char *path)
{
	Matcher matcher = {FieldIndexCreate(actual, rule == NAMES_EXACT), NULL,
					   palloc0(list_length(actual) * sizeof(FieldPair *)), path};
	FieldPair *next = palloc0((list_length(actual) + list_length(requested)) * sizeof(FieldPair));
	List *pairs = NIL;

	/* Each rule runs over all fields before the next, so a weaker match cannot take a field. */
	foreach_ptr(Field, field, requested)
	{
		next->requested = field;
		Claim(&matcher, next, FieldIndexExact(matcher.actual, field->name));
		pairs = lappend(pairs, next++);
	}
	foreach_ptr(FieldPair, pair, pairs)
	{
		CHECK_FOR_INTERRUPTS();
		if (pair->actual == NULL)
			Claim(&matcher, pair,
				  FindUnclaimed(&matcher, pair->requested->name,
								FieldIndexCandidates(matcher.actual, pair->requested->name)));
	}
	foreach_ptr(FieldPair, pair, pairs)
	{
		foreach_ptr(char, former, pair->requested->renamedFrom)
		{
			if (matcher.requested == NULL)
				matcher.requested = FieldIndexCreate(requested, rule == NAMES_EXACT);
			MatchFormerName(&matcher, pair, former);
		}
	}
	if (rule == NAMES_LOOSE)
	{
		MatchLoosely(&matcher, pairs, false);
		MatchLoosely(&matcher, pairs, true);
	}
	foreach_ptr(Field, field, actual)
	{
		if (matcher.claims[foreach_current_index(field)] == NULL)
		{
			next->actual = field;
			next->position = foreach_current_index(field);
			pairs = lappend(pairs, next++);
		}
	}
	return pairs;
}
