/*
 * rows.c
 *		Copying a table's rows into its shadow, and catching up with its log.
 *
 * The copy reads each range of pages under a snapshot of its own, so it may miss a row that moves, or take it
 * twice.  But the key of such a row is in the log.  Catching up replaces the rows of all logged keys under one
 * snapshot, and the shadow then equals the table as that snapshot sees it.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "compat.h"
#include "online/rows.h"
#include "online/shadow.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/role.h"
#include "server/session.h"

/* The rows that satisfy a condition, as a snapshot sees them. */
typedef struct Portion
{
	const Mapping *mapping;
	Snapshot snapshot;
	char *condition;
	bool keep;
	uint64 copied;
} Portion;

static bool
Insert(void *arg)
{
	Portion *portion = arg;
	const Mapping *mapping = portion->mapping;

	portion->copied =
		QueryRunAt(psprintf("INSERT INTO %s (%s) SELECT %s FROM ONLY %s WHERE %s", mapping->shadow,
							mapping->columns, mapping->values, mapping->table, portion->condition),
				   portion->snapshot);
	return portion->keep;
}

/* The first value of a query over the table's rows that satisfy the condition. */
static char *
Select(const Portion *portion, const char *value, const char *condition)
{
	QueryResult result = QueryRun(
		psprintf("SELECT %s FROM ONLY %s WHERE %s", value, portion->mapping->table, condition));

	return result.values != NULL ? result.values[0] : NULL;
}

static char *
AmongRows(List *ctids)
{
	return psprintf("ctid = ANY ('{\"%s\"}'::tid[])", StringsJoin(ctids, "\",\""));
}

/* Find a row of the portion that fails by itself, by halving.  Throw its error with its key, or else the given one. */
NORETURN static void
Blame(const Portion *portion, ErrorData *error)
{
	const Mapping *mapping = portion->mapping;
	char *all = Select(portion, "string_agg(ctid::text, ';')", portion->condition);
	Portion part = {mapping, portion->snapshot};
	List *ctids = NIL;
	ErrorData *own;
	char *key;

	if (all != NULL)
		SplitDirectoriesString(all, ';', &ctids);
	while (list_length(ctids) > 1)
	{
		List *half = list_copy_head(ctids, list_length(ctids) / 2);

		part.condition = AmongRows(half);
		ctids = ErrorCatch(Insert, &part) != NULL ? half : list_copy_tail(ctids, list_length(half));
	}
	part.condition = ctids != NIL ? AmongRows(ctids) : "false";
	own = ErrorCatch(Insert, &part);
	key = own != NULL ? Select(portion, psprintf("ROW(%s)::text", mapping->oldKey), part.condition)
					  : NULL;
	ErrorThrowAt(key != NULL ? own : error,
				 key != NULL ? psprintf("cannot convert the row (%s)=%s of %s", mapping->oldKey,
										key, mapping->table)
							 : psprintf("cannot convert a row of %s", mapping->table),
				 "Correct the row and repeat the call, or call reconcile.abort_online.");
}

static uint64
Copy(const Mapping *mapping, Snapshot snapshot, char *condition)
{
	Portion portion = {mapping, snapshot, condition, true};
	ErrorData *error = ErrorCatch(Insert, &portion);
	int category = error != NULL ? ERRCODE_TO_CATEGORY(error->sqlerrcode) : 0;

	if (category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_PLPGSQL_ERROR ||
		category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		Blame(&portion, error);
	if (error != NULL)
		ReThrowError(error);
	return portion.copied;
}

/* A disabled kind of plan that cannot be avoided gets a huge cost, which would trigger the JIT. */
static RoleSwitch
Begin(const Mapping *mapping)
{
	RoleSwitch saved = ShadowBecomeOwner(mapping->relid);

	SessionSet("jit", "off");
	SessionSet("enable_tidscan", "on");
	return saved;
}

/* Copy the rows of the pages from first up to end, and return how many they are. */
uint64
RowsCopy(const Mapping *mapping, int64 first, int64 end)
{
	RoleSwitch saved = Begin(mapping);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	uint64 copied;

	SessionSet("enable_seqscan", "off");
	copied = Copy(
		mapping, snapshot,
		psprintf("ctid >= '(" INT64_FORMAT ",0)' AND ctid < '(" INT64_FORMAT ",0)'", first, end));
	UnregisterSnapshot(snapshot);
	RoleRestore(saved);
	return copied;
}

/*
 * Catch up, and return how many entries of the log that has used up.  Once the shadow has its indexes, the
 * joins must go by them, whatever the planner believes of the log's size.
 */
uint64
RowsCatchUp(const Mapping *mapping, bool indexed)
{
	RoleSwitch saved = Begin(mapping);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	uint64 entries;

	foreach_ptr(char, setting,
				indexed ? list_make3("enable_seqscan", "enable_hashjoin", "enable_mergejoin") : NIL)
		SessionSet(setting, "off");
	QueryRunAt(psprintf("DELETE FROM %s WHERE %s", mapping->shadow, mapping->loggedInShadow),
			   snapshot);
	Copy(mapping, snapshot, mapping->loggedInTable);
	entries = QueryRunAt(psprintf("DELETE FROM %s", mapping->log), snapshot);
	UnregisterSnapshot(snapshot);
	RoleRestore(saved);
	return entries;
}

/* Has the log more than so many entries? */
bool
RowsBehindBy(const Mapping *mapping, int entries)
{
	RoleSwitch saved = Begin(mapping);
	bool behind =
		QueryRunFresh(psprintf("SELECT FROM %s OFFSET %d LIMIT 1", mapping->log, entries)) > 0;

	RoleRestore(saved);
	return behind;
}
