/*
 * exchange.c
 *		Giving a migrated, empty table the files of its shadow.
 *
 * The transaction holds ACCESS EXCLUSIVE, and the old files go only when it commits.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/toast_internals.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/exchange.h"
#include "online/helpers.h"
#include "online/mapping.h"
#include "online/shadow.h"
#include "server/catalogs.h"

/* Swap a field between the two rows of pg_class in TradeFiles. */
#define TRADE(type, field)            \
	do                                \
	{                                 \
		type kept = first->field;     \
		first->field = second->field; \
		second->field = kept;         \
	} while (0)

/*
 * A TOAST table is found by its OID, which the rows hold.  So it is not given other files, but
 * another table.
 */
static void
TieToast(Oid relid, Oid toast)
{
	if (!OidIsValid(toast))
		return;
	deleteDependencyRecordsFor(RelationRelationId, toast, false);
	recordDependencyOn(CatalogsAddress(RelationRelationId, toast),
					   CatalogsAddress(RelationRelationId, relid), DEPENDENCY_INTERNAL);
}

/* Let two tables, or two indexes, trade their files and what the catalog says about those. */
static void
TradeFiles(Oid one, Oid other)
{
	HeapTuple tuples[] = {CatalogsRow(RelationRelationId, one),
						  CatalogsRow(RelationRelationId, other)};
	Form_pg_class first = (Form_pg_class) GETSTRUCT(tuples[0]);
	Form_pg_class second = (Form_pg_class) GETSTRUCT(tuples[1]);
	Relation relation;

	TRADE(Oid, relfilenode);
	TRADE(Oid, reltablespace);
	TRADE(Oid, reltoastrelid);
	TRADE(TransactionId, relfrozenxid);
	TRADE(TransactionId, relminmxid);
	TRADE(int32, relpages);
	TRADE(float4, reltuples);
	TRADE(int32, relallvisible);
	CatalogsStore(RelationRelationId, tuples[0]);
	CatalogsStore(RelationRelationId, tuples[1]);
	TieToast(one, first->reltoastrelid);
	TieToast(other, second->reltoastrelid);

	/*
	 * The first one's file is no longer new in this transaction, so writing to it must not skip
	 * the WAL.
	 */
	relation = relation_open(one, NoLock);
	relation->rd_createSubid = relation->rd_newRelfilelocatorSubid =
		relation->rd_firstRelfilelocatorSubid = InvalidSubTransactionId;
	relation_close(relation, NoLock);
}

/* The shadow's TOAST table is to have the options of the table's, exactly as they were written. */
static void
CopyToastOptions(Oid from, Oid to)
{
	bool isnull;
	Datum options = CatalogsAttribute(RelationRelationId, CatalogsRow(RelationRelationId, from),
									  Anum_pg_class_reloptions, &isnull);

	CatalogsStore(RelationRelationId,
				  CatalogsWith(RelationRelationId, CatalogsRow(RelationRelationId, to),
							   Anum_pg_class_reloptions, options, isnull));
}

/*
 * Make the TOAST table that has come from the shadow look like the table's own, and let it be
 * decoded.
 */
static void
NameToast(Oid relid)
{
	Oid toast = CatalogsClass(relid)->reltoastrelid;

	if (!OidIsValid(toast))
		return;
	ResetRelRewrite(toast);
	CommandCounterIncrement();
	RenameRelationInternal(toast, psprintf("pg_toast_%u", relid), true, false);
	RenameRelationInternal(toast_get_valid_index(toast, AccessExclusiveLock),
						   psprintf("pg_toast_%u_index", relid), true, true);
	CommandCounterIncrement();
}

/* The table must have the Mapping that its shadow was made by.  This drops the helpers. */
void
ExchangeFiles(Oid relid)
{
	Oid shadow = HelperFind(relid, HELPER_SHADOW);
	Oid oldToast = CatalogsClass(relid)->reltoastrelid;
	Oid newToast = CatalogsClass(shadow)->reltoastrelid;

	foreach_oid(index, MappingIndexesOf(relid))
	{
		Oid twin = HelperFind(relid, HelperIndexPurpose(foreach_current_index(index)));

		LockRelationOid(index, AccessExclusiveLock);
		LockRelationOid(twin, AccessExclusiveLock);
		TradeFiles(index, twin);
	}
	foreach_oid(toast, list_make2_oid(oldToast, newToast))
		if (OidIsValid(toast))
			LockRelationOid(toast, AccessExclusiveLock);
	if (OidIsValid(oldToast) && OidIsValid(newToast))
		CopyToastOptions(oldToast, newToast);
	TradeFiles(relid, shadow);
	CommandCounterIncrement();
	ShadowDrop(relid);
	NameToast(relid);
}
