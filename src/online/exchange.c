/*
 * exchange.c
 *		Migrating a table while it is empty, and giving it the shadow's rows.
 *
 * The table gets new, empty files, and the plain plan runs on it.  So the catalog ends exactly as the plain
 * migration would leave it, and the table keeps its OID.  Then the table and the shadow trade their files.  All
 * that is one transaction under ACCESS EXCLUSIVE, and the old files go only when it commits.
 *
 * SQL's TRUNCATE would not do: it fires triggers, and empties a logical subscriber.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/exchange.h"
#include "online/shadow.h"
#include "plan/print.h"
#include "run/runner.h"
#include "server/catalogs.h"

static void
SetValidated(Oid constraint, bool validated)
{
	HeapTuple tuple = CatalogsRow(ConstraintRelationId, constraint);

	((Form_pg_constraint) GETSTRUCT(tuple))->convalidated = validated;
	CatalogsStore(ConstraintRelationId, tuple);
	CommandCounterIncrement();
}

/* The rows of pg_constraint of other tables' foreign keys to this one. */
static List *
IncomingKeys(Oid relid)
{
	List *keys = NIL;
	List *seen = NIL;

	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, ANY_SUBOBJECT))
	{
		Form_pg_constraint form = dependent->classid == ConstraintRelationId
									  ? CatalogsConstraint(dependent->objid)
									  : NULL;

		if (form == NULL || form->confrelid != relid || form->conrelid == relid ||
			list_member_oid(seen, form->oid))
			continue;
		seen = lappend_oid(seen, form->oid);
		keys = lappend(keys, form);
	}
	return keys;
}

static void
Empty(Oid relid)
{
	Relation relation = table_open(relid, NoLock);
	ReindexParams params = {0};

	CheckTableNotInUse(relation, "migrate_online");
	RelationSetNewRelfilenumber(relation, relation->rd_rel->relpersistence);
	table_close(relation, NoLock);
	ReindexAll(relid, &params);
	CommandCounterIncrement();
}

static void
ValidateLater(Emptied *emptied, Form_pg_constraint key)
{
	if (get_rel_relkind(key->conrelid) != RELKIND_RELATION ||
		get_rel_relkind(key->confrelid) != RELKIND_RELATION)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot rewrite a table online: foreign key %s has a partitioned table at one end",
				NameStr(key->conname)),
			errhint("Add or change that key in a migration of its own."));
	emptied->remaining =
		lappend(emptied->remaining,
				StepSql(StepMake(STEP_ALTER, TargetOf(key->conrelid), NULL,
								 list_make1(CommandMake(COMMAND_VALIDATE_CONSTRAINT,
														NameStr(key->conname), NULL)))));
}

/*
 * A foreign key that the plan has made or validated was checked against no rows, and so is not valid yet.
 * An incoming one that the plan has left alone is as valid as it was.
 */
static void
SettleKeys(Emptied *emptied, Oid relid, List *incoming, List *proven)
{
	foreach_ptr(FormData_pg_constraint, key, IncomingKeys(relid))
		foreach_ptr(FormData_pg_constraint, old, incoming)
		{
			if (!old->convalidated || old->conrelid != key->conrelid ||
				namestrcmp(&old->conname, NameStr(key->conname)) != 0)
				continue;
			if (old->oid == key->oid)
				SetValidated(key->oid, true);
			else
				ValidateLater(emptied, key);
		}
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(relid))
	{
		Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT(tuple);

		if (key->contype != CONSTRAINT_FOREIGN || !key->convalidated ||
			list_member_oid(proven, key->oid))
			continue;
		SetValidated(key->oid, false);
		ValidateLater(emptied, key);
	}
}

/* Empty the table, and run the request's plain plan on it.  The attempt holds that plan's locks. */
Emptied
ExchangeMigrateEmpty(LockTrial *trial, MigrationRequest *request, const Mapping *mapping)
{
	Oid relid = mapping->relid;
	int oldColumns = CatalogsClass(relid)->relnatts;
	List *incoming = IncomingKeys(relid);
	Emptied emptied = {0};
	MigrationPlan *plan;
	List *proven = NIL;
	List *steps = NIL;

	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(relid))
		if (((Form_pg_constraint) GETSTRUCT(tuple))->convalidated)
			proven = lappend_oid(proven, ((Form_pg_constraint) GETSTRUCT(tuple))->oid);

	/* Whoever makes such a key anew, the plan or the server, then makes it NOT VALID. */
	foreach_ptr(FormData_pg_constraint, key, incoming)
		if (key->convalidated)
			SetValidated(key->oid, false);
	plan = MigrationPlanner(request);
	foreach_ptr(Step, step, plan->steps)
	{
		if (step->kind == STEP_REFRESH)
			emptied.refreshes = lappend(emptied.refreshes, StepSql(step));
		else
			steps = lappend(steps, step);
	}
	Empty(relid);
	RunnerAttempt(trial, plan, steps);
	if (LockTrialLacks(trial))
		return emptied;
	emptied.remaining = list_make1(psprintf("ANALYZE %s", mapping->table));
	SettleKeys(&emptied, relid, incoming, proven);
	emptied.layout = ShadowLayout(mapping, oldColumns, proven);
	emptied.indexes = ShadowIndexStatements(relid);
	return emptied;
}

#define TRADE(type, field)            \
	do                                \
	{                                 \
		type kept = first->field;     \
		first->field = second->field; \
		second->field = kept;         \
	} while (0)

/* A TOAST table is found by its OID, which the rows hold.  So it is not given other files, but another table. */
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

	/* The first one's file is no longer new in this transaction, so writing to it must not skip the WAL. */
	relation = relation_open(one, NoLock);
	relation->rd_newRelfilelocatorSubid = relation->rd_firstRelfilelocatorSubid =
		InvalidSubTransactionId;
	relation_close(relation, NoLock);
}

/* Is the second an index on the shadow that is built as the first would be? */
static bool
IsTwin(Oid index, Oid twin, Oid shadow)
{
	Relation first;
	Relation second;
	AttrMap *same = make_attrmap(CatalogsClass(shadow)->relnatts);
	bool equal;

	if (!OidIsValid(twin) || IndexGetRelation(twin, true) != shadow)
		return false;
	for (int i = 0; i < same->maplen; i++)
		same->attnums[i] = (AttrNumber) (i + 1);
	first = index_open(index, AccessExclusiveLock);
	second = index_open(twin, AccessExclusiveLock);
	equal =
		second->rd_index->indisvalid &&
		CompareIndexInfo(BuildIndexInfo(first), BuildIndexInfo(second), first->rd_indcollation,
						 second->rd_indcollation, first->rd_opfamily, second->rd_opfamily, same);
	index_close(first, NoLock);
	index_close(second, NoLock);
	return equal;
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

/* Make the TOAST table that has come from the shadow look like the table's own, and let it be decoded. */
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

/* A row that is read by another table's columns is garbage, so this does not rely on how the shadow was made. */
static void
RequireSameColumns(Oid relid, Oid shadow)
{
	Relation table = table_open(relid, NoLock);
	Relation copy = table_open(shadow, NoLock);
	bool same = RelationGetNumberOfAttributes(table) == RelationGetNumberOfAttributes(copy);

	for (int i = 0; same && i < RelationGetNumberOfAttributes(table); i++)
		same = TupleDescAttr(RelationGetDescr(table), i)->atttypid ==
			   TupleDescAttr(RelationGetDescr(copy), i)->atttypid;
	table_close(table, NoLock);
	table_close(copy, NoLock);
	if (!same)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the copy of %s has other columns", RelationSql(relid)),
				errhint("Call reconcile.abort_online, and start again."));
}

/* Give the migrated, empty table the files of its shadow, whose layout is the same, and drop the helpers. */
void
ExchangeFiles(Oid relid)
{
	Oid shadow = ShadowFind(relid, "shadow");
	Oid oldToast = CatalogsClass(relid)->reltoastrelid;
	Oid newToast = CatalogsClass(shadow)->reltoastrelid;

	RequireSameColumns(relid, shadow);
	foreach_oid(index, ShadowIndexesOf(relid))
	{
		Oid twin = get_relname_relid(ShadowIndexName(relid, foreach_current_index(index)),
									 get_rel_namespace(shadow));

		if (!IsTwin(index, twin, shadow))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the copy of index %s has been changed", RelationSql(index)),
					errhint("Call reconcile.abort_online, and start again."));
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
