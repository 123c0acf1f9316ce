/*
 * query_cache.c
 *		The analyzed SELECTs of recent calls, so that planning a short query
 *		through a view does not bind and compare its document each time.
 *
 * Any catalog change that could matter empties the whole cache.  Privileges and
 * row policies are not in it: the rewriter and the executor see to those.
 *
 * The invalidation callbacks only count changes.  The cache is emptied by the next lookup,
 * so an entry is never freed while it is being read.  Callers get a copy in their own
 * memory context, and no pointer into the cache.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "conform/query_cache.h"
#include "server/query.h"

#define MAX_CACHE_BYTES (16 * 1024 * 1024)
#define MAX_CACHE_ENTRIES 512

typedef struct CacheEntry
{
	StringInfoData key;
	Query *query;
	List *warnings; /* of its Projection */
} CacheEntry;

static MemoryContext cacheContext = NULL;
static List *entries = NIL;
static uint64 catalogVersion = 0;
static uint64 entriesVersion = 0;

static void
OnRelationChange(Datum arg, Oid relid)
{
	catalogVersion++;
}

static void
OnCatalogChange(Datum arg, int cache, uint32 hash)
{
	catalogVersion++;
}

void
QueryCacheInit(void)
{
	static const int caches[] = {PROCOID, TYPEOID,	 NAMESPACEOID, OPEROID,		  CASTSOURCETARGET,
								 COLLOID, CONSTROID, AUTHOID,	   AUTHMEMROLEMEM};

	cacheContext =
		AllocSetContextCreate(TopMemoryContext, "reconcile queries", ALLOCSET_START_SMALL_SIZES);
	CacheRegisterRelcacheCallback(OnRelationChange, (Datum) 0);
	for (size_t i = 0; i < lengthof(caches); i++)
		CacheRegisterSyscacheCallback(caches[i], OnCatalogChange, (Datum) 0);
}

static void
AppendNumber(StringInfo key, uint32 number)
{
	appendBinaryStringInfo(key, (char *) &number, sizeof(number));
}

static void
AppendString(StringInfo key, const char *string)
{
	AppendNumber(key, string != NULL);
	if (string != NULL)
		appendBinaryStringInfo(key, string, (int) strlen(string) + 1);
}

/* The key holds all that the SELECT depends on, apart from the catalogs. */
static void
MakeKey(StringInfo key, const ConformCall *call, Oid source, TupleDesc columns)
{
	Setting first =
		call->kind == CALL_READ ? SETTING_INPUT_COLUMN_POLICY : SETTING_OUTPUT_COLUMN_POLICY;

	initStringInfo(key);
	AppendNumber(key, source);
	AppendNumber(key, call->kind);
	AppendNumber(key, call->rowType);
	AppendNumber(key, call->arguments.onError);
	AppendNumber(key, GetUserId());
	for (Setting setting = FIRST_READING_POLICY; setting <= LAST_READING_POLICY; setting++)
		AppendNumber(key, SettingResolve(setting, NULL, NULL));
	AppendString(key, namespace_search_path);
	for (int i = 0; i < (int) lengthof(call->arguments.policies); i++)
	{
		AppendString(key, call->arguments.policies[i]);
		if (call->arguments.policies[i] == NULL)
			AppendNumber(key, SettingResolve(first + i, NULL, NULL));
	}
	AppendNumber(key, columns != NULL ? columns->natts : 0);
	for (int i = 0; columns != NULL && i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		AppendString(key, NameStr(attribute->attname));
		AppendNumber(key, attribute->atttypid);
		AppendNumber(key, attribute->atttypmod);
		AppendNumber(key, attribute->attcollation);
	}
	if (call->requested != NULL)
		appendBinaryStringInfo(key, (char *) call->requested, (int) VARSIZE(call->requested));
}

/*
 * Has the query a constant whose input function is not immutable?  A literal such as
 * 'today' or '1/2/2020' may read differently next time, so such a query must not be cached.
 */
static bool
HasUnstableLiteral(Node *node, void *context)
{
	Oid input;
	Oid parameter;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, HasUnstableLiteral, context, 0);
	if (!IsA(node, Const) || ((Const *) node)->constisnull)
		return expression_tree_walker(node, HasUnstableLiteral, context);
	getTypeInputInfo(exprType(node), &input, &parameter);
	return func_volatile(input) != PROVOLATILE_IMMUTABLE;
}

static void
Remember(const StringInfoData *key, const Query *query, List *warnings)
{
	MemoryContext previous = MemoryContextSwitchTo(cacheContext);
	CacheEntry *entry = palloc(sizeof(CacheEntry));

	initStringInfo(&entry->key);
	appendBinaryStringInfo(&entry->key, key->data, key->len);
	entry->query = copyObjectImpl(query);
	entry->warnings = copyObject(warnings);
	entries = lappend(entries, entry);
	MemoryContextSwitchTo(previous);
}

/*
 * The call's SELECT, analyzed but not rewritten.  The caller may change it.  The source is
 * locked, and the Projection's warnings are emitted, whether or not the query was in the
 * cache.
 */
Query *
QueryCacheGet(const ConformCall *call, TupleDesc columns)
{
	/* Lock first: that processes pending invalidations, and so brings catalogVersion up to date. */
	Oid source = RelationFind(call->source, AccessShareLock, false)->relid;
	uint64 version = catalogVersion;
	StringInfoData key;
	Query *query;
	Projection *projection;

	if (entriesVersion != version || list_length(entries) >= MAX_CACHE_ENTRIES ||
		MemoryContextMemAllocated(cacheContext, false) > (Size) MAX_CACHE_BYTES)
	{
		MemoryContextReset(cacheContext);
		entries = NIL;
		entriesVersion = version;
	}
	MakeKey(&key, call, source, columns);
	foreach_ptr(CacheEntry, entry, entries)
	{
		if (entry->key.len != key.len || memcmp(entry->key.data, key.data, key.len) != 0)
			continue;
		ProjectionWarn(entry->warnings);
		return copyObject(entry->query);
	}

	projection = ConformCallProject(call);
	query = QueryAnalyze(ConformCallSql(call, projection, columns));

	/* If the catalogs changed while the query was being built, it may be out of date already. */
	if (!HasUnstableLiteral((Node *) query, NULL) && catalogVersion == version)
		Remember(&key, query, projection->warnings);
	return query;
}
