/*
 * sequences.c
 *		The steps for the sequences of serial and identity columns.
 *
 * A sequence widens with its column, and hands its name and position on when
 * serial becomes identity, or the reverse.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_attribute.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/query.h"

char *
SequenceDefault(const ColumnWork *work)
{
	return psprintf("nextval(%s::regclass)", quote_literal_cstr(work->sequence));
}

/* The sequence's SQL name may be NULL, for the server to choose. */
char *
IdentityClause(const Field *field, const char *sequence)
{
	char *options = SequenceOptionsSql(field->sequence, false);

	if (sequence != NULL)
		options = psprintf(" SEQUENCE NAME %s%s", sequence, options);
	return psprintf("GENERATED %s AS IDENTITY%s",
					field->identity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT",
					options[0] != '\0' ? psprintf(" (%s)", options + 1) : "");
}

static Form_pg_class
TableForm(const MigrationPlan *plan)
{
	return CatalogsClass(plan->comparison->table->relid);
}

static char *
ChooseSequence(MigrationPlan *plan, const ColumnWork *work, const char *label)
{
	return NameQualify(plan->comparison->table->namespace,
					   PlanChooseName(plan, list_make1(work->change->final->name), label));
}

/* A sequence must have its table's owner. */
static void
PlanCreate(MigrationPlan *plan, ColumnWork *work)
{
	const Field *final = work->change->final;
	char *reason = psprintf("create the sequence of column %s", work->change->path);

	PlanAddOther(plan, reason,
				 psprintf("CREATE SEQUENCE %s AS %s%s", work->sequence, TypeSql(final->type),
						  SequenceOptionsSql(final->sequence, false)));
	if (plan->comparison->actual != NULL)
		PlanAddOther(plan, reason,
					 psprintf("ALTER SEQUENCE %s OWNER TO %s", work->sequence,
							  AttributesRoleSql(TableForm(plan)->relowner)));
	work->newSequence = true;
}

/* The column's sequence, if it has one, is to be dropped. */
void
SequenceRequireUnshared(MigrationPlan *plan, const Field *column)
{
	Oid sequence = SequenceOwnedBy(plan->comparison->table->relid, column->attnum);

	foreach_ptr(FormData_pg_depend, dependent,
				OidIsValid(sequence)
					? CatalogsDependents(RelationRelationId, sequence, ANY_SUBOBJECT)
					: NIL)
	{
		ObjectAddress user = dependent->classid == AttrDefaultRelationId
								 ? GetAttrDefaultColumnAddress(dependent->objid)
								 : InvalidObjectAddress;

		if (!list_member_oid(plan->family, user.objectId) ||
			strcmp(get_attname(user.objectId, (AttrNumber) user.objectSubId, false),
				   column->name) != 0)
			PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("%s uses the sequence of column \"%s\"",
								CatalogsDescribe(dependent->classid, dependent->objid),
								column->name),
					   "Give it a sequence of its own first.");
	}
	if (OidIsValid(sequence))
		PlanLock(plan, sequence, AccessExclusiveLock);
}

/* Rename the column's sequence, to free its name; return the new one. */
static char *
PlanSetAside(MigrationPlan *plan, ColumnWork *work)
{
	Oid sequence = work->change->actual->sequenceOid;
	char *aside = PlanChooseName(plan, list_make1(work->change->final->name), "old");

	work->sequence = RelationSql(sequence);
	PlanAddOther(
		plan, psprintf("set aside the old sequence of column %s", work->change->path),
		psprintf("ALTER SEQUENCE %s RENAME TO %s", work->sequence, quote_identifier(aside)));
	return NameQualify(get_rel_namespace(sequence), aside);
}

static void
PlanHandOver(MigrationPlan *plan, const ColumnWork *work, const char *old)
{
	PlanAddOther(plan,
				 psprintf("keep the position of the sequence of column %s", work->change->path),
				 psprintf("SELECT setval(%s, last_value, is_called) FROM %s",
						  quote_literal_cstr(work->sequence), old));
	AttributesPlanGrants(plan, work->change->actual->sequenceOid);
}

static void
PlanBefore(MigrationPlan *plan, ColumnWork *work)
{
	const Field *actual = work->change->actual;
	const Field *final = work->change->final;
	ValueSource had = FieldValueSource(actual);
	bool serial = FieldValueSource(final) == SOURCE_SERIAL;
	Oid owned;

	if (had == SOURCE_IDENTITY && final->identity == '\0')
	{
		if (serial)
		{
			char *old = PlanSetAside(plan, work);

			PlanCreate(plan, work);
			PlanHandOver(plan, work, old);
		}
		PlanAlter(plan, psprintf("drop the identity of column %s", work->change->path),
				  psprintf("ALTER COLUMN %s DROP IDENTITY", FieldSql(actual)));
		return;
	}

	if (serial && OidIsValid(work->oldSequence))
	{
		PlanCreate(plan, work);
		return;
	}

	/* For a new column, the word "serial" does it all, unless there is more to say. */
	if (!serial || (work->action == COLUMN_ADD && FieldIsNotNull(final) &&
					SequenceOptionsSql(final->sequence, false)[0] == '\0'))
		return;
	owned = had == SOURCE_SERIAL ? actual->sequenceOid
			: actual != NULL	 ? SequenceOwnedBy(plan->comparison->table->relid, actual->attnum)
								 : InvalidOid;
	work->sequence = OidIsValid(owned) ? RelationSql(owned) : ChooseSequence(plan, work, "seq");
	if (!OidIsValid(owned))
		PlanCreate(plan, work);
}

/* Return false if the planning role, or a standby, cannot read the sequence. */
static bool
ReadPosition(Oid sequence, int64 *position)
{
	if (pg_class_aclcheck(sequence, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		(RecoveryInProgress() && get_rel_persistence(sequence) != RELPERSISTENCE_PERMANENT))
		return false;
	*position = pg_strtoint64(
		QueryRun(psprintf("SELECT last_value FROM %s", RelationSql(sequence))).values[0]);
	return true;
}

/* The server checks a sequence's options, and its position against them, only when the step runs. */
static void
CheckOptions(const MigrationPlan *plan, const ColumnChange *change)
{
	Oid type = change->final->type->sql.oid;
	SequenceOptions *options = SequenceComplete(change->final->sequence, type);
	const char *contradiction = SequenceContradiction(options, type);
	int64 position;

	if (contradiction != NULL)
		PlanRefuse(
			plan, ERRCODE_INVALID_PARAMETER_VALUE,
			psprintf("the sequence of column \"%s\" is not possible: %s", change->path,
					 contradiction),
			"Correct the field's \"sequence\". Under RELAXED, the options that it does not state stay as they are.");
	if (change->actual != NULL && OidIsValid(change->actual->sequenceOid) &&
		ReadPosition(change->actual->sequenceOid, &position) &&
		(position < options->values[SEQUENCE_MIN] || position > options->values[SEQUENCE_MAX]))
		PlanRefuse(plan, ERRCODE_INVALID_PARAMETER_VALUE,
				   psprintf("the sequence of column \"%s\" is at " INT64_FORMAT
							", outside the bounds " INT64_FORMAT " to " INT64_FORMAT,
							change->path, position, options->values[SEQUENCE_MIN],
							options->values[SEQUENCE_MAX]),
				   "Widen the bounds, or move the sequence first with ALTER SEQUENCE ... RESTART.");
}

/* Before the main ALTER TABLE, or CREATE TABLE. */
void
SequencesPlanBefore(Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;
		Oid sequence = change->actual != NULL ? change->actual->sequenceOid : InvalidOid;
		ValueSource has = FieldValueSource(change->final);

		if ((has == SOURCE_SERIAL || has == SOURCE_IDENTITY) &&
			(has != FieldValueSource(change->actual) || change->sequenceChanged ||
			 !CastIsSafe(change->cast)))
			CheckOptions(alteration->plan, change);
		if (OidIsValid(sequence) && (work->action != COLUMN_KEEP || change->sequenceChanged))
			PlanLock(alteration->plan, sequence, ShareRowExclusiveLock);
		if (work->action != COLUMN_DROP && work->action != COLUMN_REBUILD)
			PlanBefore(alteration->plan, work);
	}
}

/* Move the sequence past the values that are there, also those that row security hides. */
static void
PlanAdvance(MigrationPlan *plan, ColumnWork *work)
{
	const Field *final = work->change->final;
	bool ascending =
		SequenceComplete(final->sequence, final->type->sql.oid)->values[SEQUENCE_INCREMENT] > 0;
	char *last = psprintf("%s(%s)", ascending ? "max" : "min", FieldSql(final));
	char *reason = psprintf("move the sequence of column %s past its values", work->change->path);
	bool forced = TableForm(plan)->relforcerowsecurity;
	Step *step;

	if (forced)
		PlanAlter(plan, reason, "NO FORCE ROW LEVEL SECURITY");
	step =
		PlanAdd(plan, reason,
				psprintf("SELECT setval(%s, %s) FROM %s HAVING %s %s (SELECT last_value FROM %s)",
						 quote_literal_cstr(work->sequence), last, plan->comparison->table->sql,
						 last, ascending ? ">=" : "<=", work->sequence));
	step->scan = true;
	step->readsRows = true;
	work->advancesSequence = true;
	if (forced)
		PlanAlter(plan, reason, "FORCE ROW LEVEL SECURITY");
}

static void
PlanOptions(MigrationPlan *plan, const ColumnWork *work, const char *sequence)
{
	const Field *final = work->change->final;
	bool onlyType =
		!work->change->sequenceChanged && FieldValueSource(work->change->actual) == SOURCE_SERIAL;

	PlanAddOther(
		plan, psprintf("change the sequence of column %s", work->change->path),
		psprintf("ALTER SEQUENCE %s AS %s%s", sequence, TypeSql(final->type),
				 onlyType ? ""
						  : SequenceOptionsSql(
								SequenceComplete(final->sequence, final->type->sql.oid), true)));
}

static void
PlanSerial(MigrationPlan *plan, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);

	if (work->newSequence)
		PlanAddOther(plan, psprintf("tie the sequence to column %s", change->path),
					 psprintf("ALTER SEQUENCE %s OWNED BY %s.%s", work->sequence,
							  plan->comparison->table->sql, FieldSql(change->final)));
	else if (had != SOURCE_SERIAL || change->cast != CAST_IDENTICAL || change->sequenceChanged)
		PlanOptions(plan, work, work->sequence);
	if (change->computed || change->fillsNulls ||
		(change->actual != NULL && had != SOURCE_SERIAL && had != SOURCE_IDENTITY))
		PlanAdvance(plan, work);
}

static void
PlanIdentity(MigrationPlan *plan, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);
	char *old = NULL;

	/* From 17 on, a partition has its parent's identity, and no sequence. */
	if (had == SOURCE_IDENTITY && !OidIsValid(change->actual->sequenceOid))
		return;
	if (had == SOURCE_IDENTITY)
	{
		work->sequence = RelationSql(change->actual->sequenceOid);
		if (change->sequenceChanged)
			PlanOptions(plan, work, work->sequence);
	}
	else
	{
		if (had == SOURCE_SERIAL)
			old = PlanSetAside(plan, work);
		else
			work->sequence = ChooseSequence(plan, work, "seq");
		PlanAlter(plan, psprintf("make column %s an identity", change->path),
				  psprintf("ALTER COLUMN %s ADD %s", FieldSql(change->final),
						   IdentityClause(change->final, work->sequence)));
	}
	if (old != NULL)
	{
		PlanHandOver(plan, work, old);
		PlanAddOther(plan, psprintf("drop the old sequence of column %s", change->path),
					 psprintf("DROP SEQUENCE %s", old));
	}
	if (change->computed || change->fillsNulls || (had != SOURCE_SERIAL && had != SOURCE_IDENTITY))
		PlanAdvance(plan, work);
}

/* After it, when the column has its final type, and is NOT NULL if it will be. */
void
SequencesPlanAfter(Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		ValueSource has = FieldValueSource(work->change->final);

		if (has == SOURCE_SERIAL && work->sequence != NULL)
			PlanSerial(alteration->plan, work);
		else if (has == SOURCE_IDENTITY && work->action != COLUMN_ADD)
			PlanIdentity(alteration->plan, work);
	}
}
