/*
 * sequences.c
 *		The steps for the sequences of serial and identity columns.
 *
 * A sequence widens with its column, and hands its name and position on when serial
 * becomes identity, or the reverse.  The steps stand on both sides of the main ALTER
 * TABLE, which needs the names that are chosen here.
 *
 * ColumnsDecide has run.  This file sets each ColumnWork's sequence and advancesSequence.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/grants.h"
#include "migrate/table/sequences.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/query.h"
#include "server/role.h"

/* Refuse to drop the column's sequence, if anything but the column's own default uses it. */
void
SequenceRequireUnshared(const Alteration *alteration, const Field *column)
{
	Oid sequence = SequenceOwnedBy(alteration->comparison->table->relid, column->stored->attnum);

	foreach_ptr(FormData_pg_depend, dependent,
				OidIsValid(sequence)
					? CatalogsDependents(RelationRelationId, sequence, ANY_SUBOBJECT)
					: NIL)
	{
		ObjectAddress user = dependent->classid == AttrDefaultRelationId
								 ? GetAttrDefaultColumnAddress(dependent->objid)
								 : InvalidObjectAddress;

		if (!list_member_oid(alteration->subject->family, user.objectId) ||
			strcmp(get_attname(user.objectId, (AttrNumber) user.objectSubId, false),
				   column->name) != 0)
			SubjectRefuse(alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
						  psprintf("%s uses the sequence of column \"%s\"",
								   CatalogsDescribe(dependent->classid, dependent->objid),
								   column->name),
						  "Give it a sequence of its own first.");
	}
}

/*
 * Read the sequence's last_value.  Return false if the user may not read it, or if it is
 * unlogged and this is a standby.
 */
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

/*
 * Refuse options that contradict each other or the sequence's position.  The server would
 * notice only when the step runs.
 */
static void
CheckOptions(const Alteration *alteration, const ColumnChange *change)
{
	Oid type = change->final->type->sql.oid;
	SequenceOptions *options = SequenceComplete(change->final->sequence, type);
	const char *contradiction = SequenceContradiction(options, type);
	int64 position;

	if (contradiction != NULL)
		SubjectRefuse(
			alteration->subject, ERRCODE_INVALID_PARAMETER_VALUE,
			psprintf("the sequence of column \"%s\" is not possible: %s", change->path,
					 contradiction),
			"Correct the field's \"sequence\". Under RELAXED, the options that it does not state stay as they are.");
	if (change->actual != NULL && OidIsValid(change->actual->stored->sequenceOid) &&
		ReadPosition(change->actual->stored->sequenceOid, &position) &&
		(position < options->values[SEQUENCE_MIN] || position > options->values[SEQUENCE_MAX]))
		SubjectRefuse(
			alteration->subject, ERRCODE_INVALID_PARAMETER_VALUE,
			psprintf("the sequence of column \"%s\" is at " INT64_FORMAT
					 ", outside the bounds " INT64_FORMAT " to " INT64_FORMAT,
					 change->path, position, options->values[SEQUENCE_MIN],
					 options->values[SEQUENCE_MAX]),
			"Widen the bounds, or move the sequence first with ALTER SEQUENCE ... RESTART.");
}

/* The column's sequence under the given name.  The OID to lock is that of its old one, if any. */
static Target
SequenceTarget(const ColumnWork *work, const char *sql)
{
	const Field *actual = work->change->actual;

	return TargetNamed(OBJECT_SEQUENCE, actual != NULL ? actual->stored->sequenceOid : InvalidOid,
					   sql);
}

/* What the document wants of the column's sequence beside its options, or NULL. */
static const SequenceChange *
ChangeOf(const Alteration *alteration, const ColumnWork *work)
{
	foreach_ptr(SequenceChange, change, alteration->comparison->sequences)
		if (change->column == work->change)
			return change;
	return NULL;
}

static char *
ChooseName(const Alteration *alteration, const ColumnWork *work)
{
	const char *name =
		ChangeOf(alteration, work) != NULL ? work->change->requested->sequence->parts->name : NULL;

	return NameQualify(
		alteration->comparison->table->namespace,
		name != NULL
			? name
			: AlterationChooseName(alteration, list_make1(work->change->final->name), "seq"));
}

/*
 * Create a serial's sequence, and tie it to the column once that exists.  OWNED BY requires
 * the sequence to have the same owner as its table.
 */
static void
PlanNewSequence(const Alteration *alteration, const ColumnWork *work)
{
	const Comparison *comparison = alteration->comparison;
	const Field *final = work->change->final;
	Section before = AlterationSection(alteration, PHASE_SEQUENCES);
	Target target = SequenceTarget(work, work->sequence);
	char *reason = psprintf("create the sequence of column %s", work->change->path);

	PlanAdd(before, STEP_CREATE_SEQUENCE, target, reason,
			psprintf("%s%s", TypeSql(final->type), SequenceOptionsSql(final->sequence, false)))
		->unlogged = comparison->actual == NULL || comparison->fittings.changes[FITTING_UNLOGGED]
						 ? comparison->requested->fittings.unlogged
						 : get_rel_persistence(comparison->table->relid) == RELPERSISTENCE_UNLOGGED;
	if (comparison->actual != NULL)
		PlanAlter(
			before, target, reason,
			CommandMake(COMMAND_OWNER_TO, NULL, RoleSql(RoleOwning(comparison->table->relid))));
	PlanAlter(AlterationSection(alteration, PHASE_FINISH_SEQUENCES), target,
			  psprintf("tie the sequence to column %s", work->change->path),
			  CommandMake(COMMAND_OWNED_BY, NULL,
						  psprintf("%s.%s", comparison->table->sql, FieldSql(final))));
}

/*
 * Rename the column's sequence, so that its successor can have its name.  Put that name in
 * work->sequence, and return the SQL name that the old sequence has from then on.
 */
static char *
PlanSetAside(const Alteration *alteration, Phase phase, ColumnWork *work)
{
	Oid sequence = work->change->actual->stored->sequenceOid;
	char *aside = AlterationChooseName(alteration, list_make1(work->change->final->name), "old");

	work->sequence = RelationSql(sequence);
	PlanAlter(AlterationSection(alteration, phase), TargetOf(sequence),
			  psprintf("set aside the old sequence of column %s", work->change->path),
			  CommandMake(COMMAND_RENAME_TO, NULL, aside));
	return NameQualify(get_rel_namespace(sequence), aside);
}

/* Give the new sequence the position and grants of the old one, which has been set aside. */
static void
PlanHandOver(const Alteration *alteration, Phase phase, const ColumnWork *work, const char *old)
{
	Section section = AlterationSection(alteration, phase);

	PlanAdd(section, STEP_COPY_POSITION, SequenceTarget(work, work->sequence),
			psprintf("keep the position of the sequence of column %s", work->change->path), old);
	GrantsKeep(section, work->change->actual->stored->sequenceOid);
}

/*
 * Move the sequence past the column's values.  Forced row security would hide some of them
 * from the owner, so it is lifted around the query, within the same transaction.
 */
static void
PlanAdvance(const Alteration *alteration, ColumnWork *work)
{
	const Field *final = work->change->final;
	char *reason = psprintf("move the sequence of column %s past its values", work->change->path);
	bool forced = alteration->comparison->actual != NULL &&
				  CatalogsClass(alteration->comparison->table->relid)->relforcerowsecurity;
	Step *step;

	if (forced)
		AlterationAlter(alteration, PHASE_FINISH_SEQUENCES, reason,
						CommandMake(COMMAND_NO_FORCE_ROW_SECURITY, NULL, NULL));
	step = PlanAdd(AlterationSection(alteration, PHASE_FINISH_SEQUENCES), STEP_ADVANCE_SEQUENCE,
				   TargetPart(AlterationTarget(alteration), OBJECT_COLUMN, FieldCurrentName(final)),
				   reason, work->sequence);
	step->descending =
		SequenceComplete(final->sequence, final->type->sql.oid)->values[SEQUENCE_INCREMENT] < 0;
	AlterationScans(alteration, step);
	work->advancesSequence = true;
	if (forced)
		AlterationAlter(alteration, PHASE_FINISH_SEQUENCES, reason,
						CommandMake(COMMAND_FORCE_ROW_SECURITY, NULL, NULL));
}

/* Alter the type of a sequence that stays and, where they may have changed, its options. */
static void
PlanOptions(const Alteration *alteration, const ColumnWork *work, Oid sequence)
{
	const Field *final = work->change->final;
	bool onlyType =
		!work->change->sequenceChanged && FieldValueSource(work->change->actual) == SOURCE_SERIAL;
	const char *options =
		onlyType
			? ""
			: SequenceOptionsSql(SequenceComplete(final->sequence, final->type->sql.oid), true);

	PlanAlter(AlterationSection(alteration, PHASE_FINISH_SEQUENCES), TargetOf(sequence),
			  psprintf("change the sequence of column %s", work->change->path),
			  CommandMake(COMMAND_SEQUENCE_OPTIONS, NULL,
						  psprintf("%s%s", TypeSql(final->type), options)));
}

/* Plan the sequence of a column that is a serial after the migration. */
static void
PlanSerial(const Alteration *alteration, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);
	Oid owned;

	if (had == SOURCE_IDENTITY)
	{
		char *old = PlanSetAside(alteration, PHASE_SEQUENCES, work);

		PlanNewSequence(alteration, work);
		PlanHandOver(alteration, PHASE_SEQUENCES, work, old);
		return;
	}
	if (OidIsValid(work->oldSequence))
	{
		PlanNewSequence(alteration, work);
		return;
	}

	/* For a new NOT NULL column with no sequence options, the type serial creates the sequence. */
	if (work->action == COLUMN_ADD && FieldIsNotNull(change->final) &&
		ChangeOf(alteration, work) == NULL &&
		SequenceOptionsSql(change->final->sequence, false)[0] == '\0')
		return;
	owned = had == SOURCE_SERIAL	 ? change->actual->stored->sequenceOid
			: change->actual != NULL ? SequenceOwnedBy(alteration->comparison->table->relid,
													   change->actual->stored->attnum)
									 : InvalidOid;
	work->sequence = OidIsValid(owned) ? RelationSql(owned) : ChooseName(alteration, work);
	if (!OidIsValid(owned))
		PlanNewSequence(alteration, work);
	else if (had != SOURCE_SERIAL || change->cast != CAST_IDENTICAL || change->sequenceChanged)
		PlanOptions(alteration, work, owned);
}

/*
 * Plan a column that is an identity after the migration.  A new identity is added after the
 * main ALTER TABLE, when the column has its type and is NOT NULL.
 */
static void
PlanIdentity(const Alteration *alteration, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);
	char *old = NULL;

	if (had == SOURCE_IDENTITY)
	{
		Oid sequence = change->actual->stored->sequenceOid;

		/* From PostgreSQL 17 on, a partition has its parent's identity, and no sequence. */
		if (!OidIsValid(sequence))
			return;
		work->sequence = RelationSql(sequence);
		if (change->sequenceChanged)
			PlanOptions(alteration, work, sequence);
		return;
	}

	if (had == SOURCE_SERIAL)
		old = PlanSetAside(alteration, PHASE_FINISH_SEQUENCES, work);
	else
		work->sequence = ChooseName(alteration, work);
	AlterationAlter(alteration, PHASE_FINISH_SEQUENCES,
					psprintf("make column %s an identity", change->path),
					CommandOnField(COMMAND_ADD_IDENTITY, change->final, work->sequence));
	if (old == NULL)
		return;
	PlanHandOver(alteration, PHASE_FINISH_SEQUENCES, work, old);
	PlanAdd(AlterationSection(alteration, PHASE_FINISH_SEQUENCES), STEP_DROP,
			SequenceTarget(work, old), psprintf("drop the old sequence of column %s", change->path),
			NULL);
}

static void
PlanColumn(const Alteration *alteration, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);
	ValueSource has = FieldValueSource(change->final);
	bool hadSequence = had == SOURCE_SERIAL || had == SOURCE_IDENTITY;

	if ((has == SOURCE_SERIAL || has == SOURCE_IDENTITY) &&
		(has != had || change->sequenceChanged || !CastIsSafe(change->cast)))
		CheckOptions(alteration, change);
	if (has == SOURCE_SERIAL)
		PlanSerial(alteration, work);
	else if (has == SOURCE_IDENTITY && work->action != COLUMN_ADD)
		PlanIdentity(alteration, work);
	else if (has == SOURCE_IDENTITY && ChangeOf(alteration, work) != NULL)
		work->sequence = ChooseName(alteration, work);
	if (had == SOURCE_IDENTITY && has != SOURCE_IDENTITY)
		StepLocks(AlterationAlter(alteration, PHASE_SEQUENCES,
								  psprintf("drop the identity of column %s", change->path),
								  CommandOnField(COMMAND_DROP_IDENTITY, change->actual, NULL)),
				  change->actual->stored->sequenceOid, AccessExclusiveLock);

	/* The column may hold values that its sequence has not given. */
	if (work->sequence != NULL && work->action != COLUMN_ADD &&
		(change->computed || change->fillsNulls || !hadSequence))
		PlanAdvance(alteration, work);
}

/* Give the column's sequence its requested type, description, grants and name. */
static void
PlanParts(const Alteration *alteration, const ColumnWork *work, const SequenceChange *change)
{
	const Field *actual = work->change->actual;
	const char *type = work->change->requested->sequence->type;
	bool existed = actual != NULL && OidIsValid(actual->stored->sequenceOid);
	Section section = AlterationSection(alteration, PHASE_GRANTS);
	Target target = SequenceTarget(work, work->sequence);

	/* From PostgreSQL 17 on, a partition has its parent's identity, and no sequence. */
	if (work->sequence == NULL)
		return;
	if (change->retyped || (!existed && type != NULL))
		PlanAlter(section, target, psprintf("change the sequence of column %s", work->change->path),
				  CommandMake(COMMAND_SEQUENCE_OPTIONS, NULL,
							  type != NULL ? SqlTypeName(SqlTypeResolve(type))
										   : TypeSql(work->change->final->type)));
	AccessPlan(section, target, &change->access);
	if (change->name != NULL)
		PlanAlter(section, target, psprintf("rename the sequence of column %s", work->change->path),
				  CommandMake(COMMAND_RENAME_TO, NULL, change->name));
}

void
SequencesPlan(const Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		if (work->action == COLUMN_DROP || work->action == COLUMN_REBUILD)
			continue;
		PlanColumn(alteration, work);
		if (ChangeOf(alteration, work) != NULL)
			PlanParts(alteration, work, ChangeOf(alteration, work));
	}
}

/* Move each sequence of the table past the values of its column, once rows have been attached. */
void
SequencesPlanAdvanceAll(const Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const Field *final = work->change->final;
		ValueSource source = FieldValueSource(final);

		if (work->advancesSequence || (source != SOURCE_SERIAL && source != SOURCE_IDENTITY))
			continue;

		/* The server gives the sequence of a new table the name that we would choose. */
		if (work->sequence == NULL)
			work->sequence =
				alteration->comparison->actual != NULL && final->stored != NULL &&
						OidIsValid(final->stored->sequenceOid)
					? RelationSql(final->stored->sequenceOid)
					: NameQualify(alteration->comparison->table->namespace,
								  AlterationChooseName(alteration, list_make1(final->name), "seq"));
		PlanAdvance(alteration, work);
	}
}
