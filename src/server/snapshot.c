/*
 * snapshot.c
 *		Noticing that a snapshot is too old to see a relation's rows.
 *
 * Names are resolved by the newest catalog, but rows are read by the statement's
 * snapshot.  If a table was rewritten, or another took its name, after that
 * snapshot was taken, the statement would find it empty, and say nothing.
 *
 * The caller holds a lock on the relation, so it cannot be rewritten between the check and the
 * read.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "server/relation.h"
#include "server/snapshot.h"

/*
 * Does the snapshot see this relation's pg_class row with the same name and the same files?
 * With mayBeNew, the name may differ, and the row may be missing.
 */
static bool
SawSameRelation(Snapshot snapshot, Form_pg_class now, bool mayBeNew)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	bool same = mayBeNew;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(now->oid));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
	{
		Form_pg_class then = (Form_pg_class) GETSTRUCT(tuple);

		/* REFRESH gives a materialized view new files, but rows that every snapshot sees. */
		same = (then->relfilenode == now->relfilenode || now->relkind == RELKIND_MATVIEW) &&
			   (mayBeNew || (then->relnamespace == now->relnamespace &&
							 strcmp(NameStr(then->relname), NameStr(now->relname)) == 0));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return same;
}

/*
 * Raise a serialization failure if the snapshot may miss rows that the relation held when the
 * snapshot was taken.  mayBeNew is for a partition or child: it is not read by name, and if it
 * was created later, there are no rows to miss.
 */
void
SnapshotCheckRelation(Snapshot snapshot, Oid relid, bool mayBeNew)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	bool stale;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_class) GETSTRUCT(tuple);

	/*
	 * The scan is rarely needed: if the pg_class row is older than the snapshot's xmin, the
	 * snapshot sees that very row.  Views and foreign tables have no files to lose.
	 */
	stale = !TransactionIdPrecedes(HeapTupleHeaderGetXmin(tuple->t_data), snapshot->xmin) &&
			form->relkind != RELKIND_VIEW && form->relkind != RELKIND_FOREIGN_TABLE &&
			!SawSameRelation(snapshot, form, mayBeNew);
	ReleaseSysCache(tuple);
	if (stale)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("%s was replaced or rewritten after this statement's snapshot was taken",
					   RelationSql(relid)),
				errdetail("The statement would not see its rows."),
				errhint("Run the transaction again."));
}
