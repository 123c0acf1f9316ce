/*
 * registry.c
 *		Running the extension's own statements on the registry's tables.
 *
 * They run as the tables' owner, with nothing of the caller's in the search
 * path.  None is left open as a cursor, from which a contract's code could
 * fetch other people's rows.
 *
 * Having the owner's rights, a statement must itself limit the rows to those that the
 * caller may see or change; CALLERS_ROW does that.  Its text must be our own, with every
 * value passed as a parameter.  After an error, the (sub)transaction's abort restores the
 * role and the settings.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "run/registry.h"
#include "server/query.h"
#include "server/role.h"
#include "server/session.h"

/*
 * Has the extension been updated?  Until then this library works with the tables of release 0.1.0.
 */
bool
RegistryIsCurrent(void)
{
	return OidIsValid(get_relname_relid("contract_ddl", get_namespace_oid("reconcile", false)));
}

static RoleSwitch
BecomeRegistryOwner(void)
{
	Oid relid = get_relname_relid("contract_states", get_namespace_oid("reconcile", false));

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the registry's table reconcile.contract_states does not exist"),
				errhint("If it was renamed, give it back its name."));
	return RoleBecome(RoleOwning(relid), "pg_catalog");
}

/*
 * Copy a row out of SPI's memory, into the current context.  Every column must be a varlena
 * or be passed by value, which is why the statements cast names to text.
 */
static ResultRow *
CopyRow(HeapTuple tuple, TupleDesc tupdesc)
{
	ResultRow *row = palloc0(sizeof(ResultRow));

	for (int i = 0; i < tupdesc->natts; i++)
	{
		bool isnull;
		Datum value = SPI_getbinval(tuple, tupdesc, i + 1, &isnull);

		if (!isnull && !TupleDescAttr(tupdesc, i)->attbyval)
			value = PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
		RowAdd(row, value, isnull);
	}
	return row;
}

/* Run the statement with the caller's name as $1, and the arguments as text from $2 on. */
static void
Execute(const char *sql, Snapshot snapshot, const char *caller, const char *const *arguments,
		int count)
{
	Oid *types = palloc((count + 1) * sizeof(Oid));
	Datum *values = palloc((count + 1) * sizeof(Datum));
	char *nulls = palloc(count + 1);
	int code;

	types[0] = NAMEOID;
	values[0] = DirectFunctionCall1(namein, CStringGetDatum(caller));
	nulls[0] = ' ';
	for (int i = 0; i < count; i++)
	{
		types[i + 1] = TEXTOID;
		values[i + 1] = arguments[i] != NULL ? CStringGetTextDatum(arguments[i]) : (Datum) 0;
		nulls[i + 1] = arguments[i] != NULL ? ' ' : 'n';
	}
	code = snapshot == InvalidSnapshot
			   ? SPI_execute_with_args(sql, count + 1, types, values, nulls, false, 0)
			   : SPI_execute_snapshot(SPI_prepare(sql, count + 1, types), values, nulls, snapshot,
									  InvalidSnapshot, false, true, 0);
	if (code < 0)
		elog(ERROR, "SPI failed: %s", SPI_result_code_string(code));
}

/*
 * The statements find their rows by primary key, and should use the index even while the
 * tables have no statistics.  JIT is turned off because a disabled scan that cannot be
 * avoided gets a huge cost, which would trigger it.  RoleRestore puts the settings back.
 */
static void
PreferIndexes(void)
{
	SessionSet("enable_seqscan", "off");
	SessionSet("enable_bitmapscan", "off");
	SessionSet("jit", "off");
}

static List *
RunAt(const char *sql, Snapshot snapshot, const char *const *arguments, int count)
{
	MemoryContext context = CurrentMemoryContext;
	char *caller = GetUserNameFromId(GetUserId(), false);
	RoleSwitch saved = BecomeRegistryOwner();
	List *rows = NIL;

	PreferIndexes();
	SPI_connect();
	Execute(sql, snapshot, caller, arguments, count);
	MemoryContextSwitchTo(context);
	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_tuptable->numvals; i++)
		rows = lappend(rows, CopyRow(SPI_tuptable->vals[i], SPI_tuptable->tupdesc));
	SPI_finish();
	RoleRestore(saved);
	return rows;
}

/*
 * Run a statement as the registry's owner, and return its ResultRows in the current memory
 * context.  As in a volatile function, the statement sees the transaction's earlier
 * changes.  Pass the last two arguments with REGISTRY_ARGUMENTS.
 */
List *
RegistryRun(const char *sql, const char *const *arguments, int count)
{
	return RunAt(sql, InvalidSnapshot, arguments, count);
}

/* The same, but at any isolation level the statement sees all that has been committed. */
List *
RegistryRunFresh(const char *sql, const char *const *arguments, int count)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	List *rows = RunAt(sql, snapshot, arguments, count);

	UnregisterSnapshot(snapshot);
	return rows;
}

/*
 * The part of the dump's query for the tables that release 0.1.0 lacks, if they
 * exist.  It gives relations and columns by name, because OIDs and column numbers do not survive a
 * dump.
 */
static const char *
LaterEntriesSql(void)
{
	return !RegistryIsCurrent()
			   ? ""
			   : " UNION ALL "
				 "SELECT 'deployment', owner, to_jsonb(t) FROM reconcile.deployment_log t"
				 " UNION ALL "
				 "SELECT 'ddl', owner, to_jsonb(t) FROM reconcile.contract_ddl t"
				 " UNION ALL "
				 "SELECT 'run', owner, to_jsonb(t) FROM reconcile.contract_runs t"
				 " UNION ALL "
				 "SELECT 'applied', pg_get_userbyid(c.relowner), jsonb_build_object('relation', "
				 "t.relation::text, 'column', a.attname, 'expression', t.expression) "
				 "FROM reconcile.applied_expressions t JOIN pg_class c ON c.oid = t.relation "
				 "JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, t.attnum) "
				 "WHERE NOT a.attisdropped AND c.relpersistence <> 't'";
}

/*
 * Send the registry's rows to the result of a set-returning function: those of the roles
 * whose rights the caller has, or all if the caller could read the tables anyway, as a
 * member of pg_read_all_data can.  The caller's name is the only value in the SQL, and it
 * is quoted.
 */
void
RegistryDump(ReturnSetInfo *result)
{
	char *caller = quote_literal_cstr(GetUserNameFromId(GetUserId(), false));
	RoleSwitch saved = BecomeRegistryOwner();
	char *sql =
		psprintf("SELECT kind, entry FROM ("
				 "SELECT 'version', owner, to_jsonb(t) FROM reconcile.contract_versions t "
				 "UNION ALL "
				 "SELECT 'state', owner, to_jsonb(t) FROM reconcile.contract_states t "
				 "UNION ALL "
				 "SELECT 'change', owner, to_jsonb(t) FROM reconcile.contract_changes t "
				 "UNION ALL "
				 "SELECT 'build', owner, to_jsonb(t) FROM reconcile.contract_builds t%s"
				 ") entries (kind, owner, entry) "
				 "WHERE reconcile.acts_for(%s, owner) "
				 "OR has_table_privilege(%s::name, 'reconcile.contract_versions', 'SELECT')",
				 LaterEntriesSql(), caller, caller);

	QueryInto(linitial(QueryRewrite(QueryAnalyze(sql))), sql, result);
	RoleRestore(saved);
}

/* The value as text, for REGISTRY_ARGUMENTS; NULL stays NULL. */
char *
RegistryJson(Jsonb *value)
{
	return value != NULL ? JsonbToCString(NULL, &value->root, (int) VARSIZE(value)) : NULL;
}

char *
RegistryText(const ResultRow *row, int column)
{
	return row->nulls[column] ? NULL : TextDatumGetCString(row->values[column]);
}

Jsonb *
RegistryJsonb(const ResultRow *row, int column)
{
	return row->nulls[column] ? NULL : DatumGetJsonbP(row->values[column]);
}
