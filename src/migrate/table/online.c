/*
 * online.c
 *		The low-lock form of a plan, whose batches commit one by one.
 *
 * The slow work happens under weak locks, on objects with temporary names.  A name is
 * a hash of what it is for, so planning again after an interruption finds what is done
 * and goes on from there.  online_order.c has the reasons for the order.
 *
 * The "core" is the one batch that changes the columns.  A "rule" is a constraint or a
 * unique index: something that refuses rows.
 *
 * The columns and objects have been decided, BlockersCheck has passed, and the family is
 * locked for reading.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "common/hashfn.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/rebuild.h"
#include "migrate/table/alter.h"
#include "migrate/table/columns.h"
#include "migrate/table/in_the_way.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/online.h"
#include "migrate/table/online_order.h"
#include "plan/print.h"
#include "schema/catalog.h"
#include "server/catalogs.h"

/* How far planning has got.  The Alteration's own lists say what is to be done in all. */
typedef struct Online
{
	const Alteration *alteration;
	Phase phase;	 /* of the steps at hand */
	List *leftovers; /* TableObjects of an earlier run that no step has reused */
	List *standing;	 /* those among the drops that no step has dropped yet */
	List *pending;	 /* ObjectWorks that no step has built yet */
	List *built;	 /* ObjectWorks that a step has built */
	List *unproven;	 /* ObjectWorks that were added NOT VALID, and are to be validated next */
	bool lostKey;	 /* the batch at hand has dropped a foreign key that was in its way */
} Online;

/* A section of the current phase whose steps each commit on their own. */
static Section
Apart(const Online *online)
{
	return SubjectSection(online->alteration->subject, online->phase);
}

/* A section of the current phase whose steps commit together, in a new batch. */
static Section
Together(const Online *online)
{
	Section section = Apart(online);

	section.batch = PlanNewBatch(section.plan);
	return section;
}

static Oid
TableOid(const Online *online)
{
	return online->alteration->comparison->table->relid;
}

static bool
IsPartitioned(const Online *online)
{
	return online->alteration->comparison->actual->relkind == RELKIND_PARTITIONED_TABLE;
}

/* The table, or those of its partitions that store rows. */
static List *
Leaves(const Online *online)
{
	List *leaves = NIL;

	if (!IsPartitioned(online))
		return list_make1_oid(TableOid(online));
	foreach_oid(member, online->alteration->subject->family)
		if (get_rel_relkind(member) == RELKIND_RELATION)
			leaves = lappend_oid(leaves, member);
	return leaves;
}

/*
 * The same table and purpose always give the same name, by which a later plan finds the
 * work of an interrupted one.  So neither the hash nor the text that is hashed may change.
 */
static char *
TemporaryName(Oid relid, const char *purpose)
{
	char *key = psprintf("%s %s", RelationSql(relid), purpose);

	return psprintf(TEMPORARY_PREFIX "%08x%08x",
					hash_bytes((unsigned char *) key, (int) strlen(key)),
					(uint32) hash_bytes_extended((unsigned char *) key, (int) strlen(key), 1));
}

static bool
HasConstraint(Oid relid, const char *name)
{
	return OidIsValid(get_relation_constraint_oid(relid, name, true));
}

/* Note that the plan uses this temporary name, so that a leftover which has it is kept. */
static void
TakeUp(Online *online, const char *name)
{
	foreach_ptr(TableObject, object, online->alteration->comparison->leftovers)
		if (strcmp(object->name, name) == 0)
			online->leftovers = list_delete_ptr(online->leftovers, object);
}

/* Validate a constraint that this run adds, or that an earlier one added and did not validate. */
static void
PlanValidation(const Online *online, Oid relid, const char *name, const Definition *definition)
{
	Oid existing = get_relation_constraint_oid(relid, name, true);

	if (!OidIsValid(existing) || !CatalogsConstraint(existing)->convalidated)
		ObjectPlanValidation(online->alteration, online->phase, relid, name, definition);
}

static char *
NotNullCheckName(const Online *online, const ColumnWork *work)
{
	return TemporaryName(TableOid(online), FieldSql(work->change->actual));
}

/* Add a NOT VALID check, which keeps NULL out of new rows without a scan. */
static void
PlanNotNullCheck(Online *online, Section section, const ColumnWork *work)
{
	char *name = NotNullCheckName(online, work);

	/* For a composite value, IS NOT NULL would ask about its fields. */
	if (!HasConstraint(TableOid(online), name))
		PlanAlter(section, AlterationTarget(online->alteration),
				  psprintf("forbid NULL in column %s", work->change->path),
				  CommandMake(COMMAND_ADD_CONSTRAINT, name,
							  psprintf("CHECK (%s IS DISTINCT FROM NULL) NOT VALID",
									   FieldSql(work->change->actual))));
	TakeUp(online, name);
}

/*
 * Validate the check of PlanNotNullCheck, and then trade it for SET NOT NULL, which needs
 * no scan because the check proves it.
 */
static void
PlanNotNull(const Online *online, const ColumnWork *work)
{
	Target table = AlterationTarget(online->alteration);
	char *name = NotNullCheckName(online, work);
	char *reason = psprintf("forbid NULL in column %s", work->change->path);
	Section section = Together(online);

	PlanValidation(online, table.relid, name, NULL);
	PlanAlter(section, table, reason,
			  CommandOnField(COMMAND_SET_NOT_NULL, work->change->actual, NULL));
	PlanAlter(section, table, reason, CommandMake(COMMAND_DROP_CONSTRAINT, name, NULL));
}

/* Build the index concurrently on one table, unless an earlier run did; return its name. */
static char *
PlanIndex(Online *online, const ObjectWork *work, Oid relid)
{
	/* Hash the same text as release 0.1.0, so that its interrupted plans can be resumed. */
	char *name = TemporaryName(
		relid, StepSql(ObjectIndexStep(STEP_CREATE_INDEX, TargetNamed(OBJECT_TABLE, InvalidOid, ""),
									   NULL, work, work->name)));
	Oid existing = get_relname_relid(name, get_rel_namespace(relid));
	char *reason = psprintf("build %s", ObjectDescription(work->kind, work->name));

	TakeUp(online, name);
	if (OidIsValid(existing) && get_index_isvalid(existing))
		return name;
	if (OidIsValid(existing))
		StepLocks(PlanAdd(Apart(online), STEP_DROP_CONCURRENTLY, TargetOf(existing),
						  "drop an unfinished index", NULL),
				  relid, ShareUpdateExclusiveLock);
	StepScans(PlanAddStep(Apart(online), ObjectIndexStep(STEP_CREATE_INDEX_CONCURRENTLY,
														 TargetOf(relid), reason, work, name)),
			  relid);
	return name;
}

/*
 * Add and validate a foreign key on one partition, and return its temporary name.  A
 * partitioned table takes no foreign key NOT VALID, but adopts those of its partitions.
 */
static char *
PlanPartitionKey(Online *online, const ObjectWork *work, Oid leaf)
{
	const Definition *definition = work->definition;
	char *name = TemporaryName(leaf, definition->sql.data);

	TakeUp(online, name);
	if (!HasConstraint(leaf, name))
		ObjectPlanConstraint(Apart(online), TargetOf(leaf),
							 psprintf("add constraint %s to a partition%s", work->name,
									  ObjectNeighborNote(definition)),
							 definition, name, true);
	PlanValidation(online, leaf, name, definition);
	return name;
}

/* Has the partition an equal object of its own, which the parent's will adopt? */
static bool
HasEqual(const Alteration *alteration, Oid partition, const ObjectWork *work)
{
	const Scope *scope = alteration->comparison->after;

	foreach_ptr(TableObject, object, CatalogSchema(partition)->objects)
	{
		ErrorData *error;
		Definition *own;

		if (object->kind != work->kind || object->inherited || object->invalid ||
			ObjectsDropped(
				alteration,
				OidIsValid(object->constraintOid) ? ConstraintRelationId : RelationRelationId,
				OidIsValid(object->constraintOid) ? object->constraintOid : object->indexOid))
			continue;
		own = DiffReparse(scope, object, &error);
		if (own != NULL && own->unique == work->definition->unique &&
			strcmp(DefinitionKey(scope, work->kind, own),
				   DefinitionKey(scope, work->kind, work->definition)) == 0)
			return true;
	}
	return false;
}

/*
 * Plan the slow part of building an object, on each of the Leaves.  Return a list with the
 * temporary name on each, or NULL for a leaf that has the object already.  Return NIL if
 * the object has no such part.
 */
static List *
PlanPreparation(Online *online, const ObjectWork *work)
{
	const Definition *definition = work->definition;
	List *names = NIL;

	if (definition->indexSql == NULL &&
		(definition->type != CONSTR_FOREIGN || definition->notValid || !IsPartitioned(online)))
		return NIL;
	foreach_oid(leaf, Leaves(online))
	{
		if (IsPartitioned(online) && HasEqual(online->alteration, leaf, work))
			names = lappend(names, NULL);
		else if (definition->indexSql != NULL)
			names = lappend(names, PlanIndex(online, work, leaf));
		else
			names = lappend(names, PlanPartitionKey(online, work, leaf));
	}
	return names;
}

/*
 * The name that the server would give a partition's index.  The index that it replaces may have
 * that name now, but is dropped first.
 */
static char *
PartitionIndexName(const Online *online, const ObjectWork *work, Oid leaf)
{
	ConstrType type = work->definition->type;
	List *columns = type == CONSTR_PRIMARY ? NIL : work->definition->serverNames;
	const char *label = type == CONSTR_PRIMARY ? "pkey" : type == CONSTR_UNIQUE ? "key" : "idx";
	char *usual = makeObjectName(get_rel_name(leaf),
								 columns != NIL ? StringsJoin(columns, "_") : NULL, label);

	if (work->replaces != NULL && OidIsValid(work->replaces->indexOid) &&
		list_member_oid(RelationFamily(work->replaces->indexOid),
						get_relname_relid(usual, get_rel_namespace(leaf))))
		return usual;
	return AlterationChooseNameFor(online->alteration, get_rel_name(leaf), get_rel_namespace(leaf),
								   columns, label);
}

/* Give a finished index its real name, or make it the key. */
static void
PlanIndexAdoption(const Online *online, Section section, const ObjectWork *work, Oid relid,
				  const char *index)
{
	const Definition *definition = work->definition;
	bool primary = definition->type == CONSTR_PRIMARY;
	Oid namespace = get_rel_namespace(relid);
	char *reason = psprintf("add %s", ObjectDescription(work->kind, work->name));
	const char *name = IsPartitioned(online) ? PartitionIndexName(online, work, relid) : work->name;

	PlanAlter(section,
			  TargetNamed(OBJECT_INDEX, get_relname_relid(index, namespace),
						  NameQualify(namespace, index)),
			  reason, CommandMake(COMMAND_RENAME_TO, NULL, name));
	if (work->kind != OBJECT_KIND_INDEX)
		PlanAlter(section, TargetOf(relid), reason,
				  CommandMake(primary ? COMMAND_PRIMARY_KEY_BY_INDEX : COMMAND_UNIQUE_BY_INDEX,
							  name, definition->deferral));
}

/* Give a partition's finished foreign key its real name. */
static void
PlanKeyAdoption(const Online *online, Section section, const ObjectWork *work, Oid leaf,
				const char *key)
{
	bool taken = HasConstraint(leaf, work->name) && work->replaces == NULL;

	PlanAlter(section, TargetOf(leaf), psprintf("add constraint %s", work->name),
			  CommandMake(COMMAND_RENAME_CONSTRAINT, key,
						  taken ? AlterationChooseName(online->alteration,
													   work->definition->keyNames, "fkey")
								: work->name));
}

/*
 * The table's foreign keys to itself that are yet to be dropped and that refer to this key.
 * They must be dropped before it.
 */
static List *
OwnKeysOn(const Online *online, const TableObject *key)
{
	List *keys = NIL;

	foreach_ptr(TableObject, other, OidIsValid(key->indexOid) ? online->standing : NIL)
		if (other->contype == CONSTRAINT_FOREIGN &&
			CatalogsConstraint(other->constraintOid)->conindid == key->indexOid)
			keys = lappend(keys, other);
	return keys;
}

/* Drop an object, after its dependents.  The caller puts those back. */
static void
PlanDrop(Online *online, Section section, const TableObject *object, Dependents *dependents)
{
	int down = list_length(dependents->objects);

	online->standing = list_delete_ptr(online->standing, unconstify(TableObject *, object));
	foreach_ptr(TableObject, key, OwnKeysOn(online, object))
	{
		PlanDrop(online, section, key, dependents);
		online->lostKey = true;
	}
	InTheWayOfObject(online->alteration, online->built, dependents, object);
	RebuildTakeDown(online->alteration->subject, section,
					list_copy_tail(dependents->objects, down));
	ObjectPlanDrop(section, object, false);
}

static void
PlanPutBack(const Online *online, Section section, const Dependents *dependents)
{
	if (dependents->objects != NIL)
		RebuildPutBack(online->alteration->subject, section, dependents->objects,
					   ColumnsFuture(online->alteration));
}

/*
 * The objects that must be dropped before this one is put in place: its predecessor, and
 * any that has its name.
 */
static List *
Displaced(const Online *online, const ObjectWork *work)
{
	List *objects = NIL;

	foreach_ptr(TableObject, object, online->standing)
		if (object == work->replaces || strcmp(object->name, work->name) == 0)
			objects = lappend(objects, object);
	return objects;
}

/*
 * Plan the quick part of building an object: drop what it displaces, and put it in force.
 * The names are those that PlanPreparation returned.
 */
static void
PlanSwap(Online *online, Section section, ObjectWork *work, List *names)
{
	const Definition *definition = work->definition;
	bool unproven = !DefinitionHasIndex(definition) && !definition->notValid &&
					!(definition->type == CONSTR_FOREIGN && IsPartitioned(online));
	Dependents dependents = {0};

	online->pending = list_delete_ptr(online->pending, work);
	online->built = lappend(online->built, work);
	foreach_ptr(TableObject, object, Displaced(online, work))
		if (list_member_ptr(online->standing, object))
			PlanDrop(online, section, object, &dependents);
	foreach_oid(leaf, names != NIL ? Leaves(online) : NIL)
	{
		char *name = list_nth(names, foreach_current_index(leaf));

		if (name != NULL && definition->indexSql != NULL)
			PlanIndexAdoption(online, section, work, leaf, name);
		else if (name != NULL)
			PlanKeyAdoption(online, section, work, leaf, name);
	}

	if (names != NIL && !IsPartitioned(online))
		ObjectPlanRestore(online->alteration, section, work);
	else
		ObjectPlanBuild(online->alteration, section, work,
						names != NIL ? OBJECT_BUILD_FROM_PARTITIONS
						: unproven	 ? OBJECT_BUILD_UNPROVEN
									 : OBJECT_BUILD_WHOLE);
	PlanPutBack(online, section, &dependents);
	if (unproven)
		online->unproven = lappend(online->unproven, work);
}

/*
 * In a batch that takes rules away, add every new check and foreign key that can be added
 * by then, so that no bad row gets in between batches.  A partitioned table takes no
 * foreign key NOT VALID, so there one is added, with a scan, only if the batch has dropped
 * a foreign key.
 */
static void
PlanSuccessors(Online *online, Section section)
{
	foreach_ptr(ObjectWork, work, list_copy(online->pending))
	{
		const Definition *definition = work->definition;

		if (DefinitionHasIndex(definition) || definition->awaitsKey ||
			(section.phase < PHASE_RELATIONS && !OnlineCanPrecedeCore(online->alteration, work)))
			continue;
		if (definition->type == CONSTR_FOREIGN &&
			((IsPartitioned(online) && !online->lostKey) ||
			 (definition->referencesItself &&
			  !InTheWayHasKey(online->alteration, online->built, definition->referencedColumns))))
			continue;
		PlanSwap(online, section, work, NIL);
	}
}

/* End a batch: validate what it has added NOT VALID, in steps of their own. */
static void
PlanProofs(Online *online)
{
	foreach_ptr(ObjectWork, work, online->unproven)
		ObjectPlanValidation(online->alteration, online->phase, TableOid(online), work->name,
							 work->definition);
	online->unproven = NIL;
	online->lostKey = false;
}

/* Prepare each of the objects, and then put them all in force in one batch. */
static void
PlanTogether(Online *online, List *works)
{
	Section section = Together(online);
	List *prepared = NIL;

	foreach_ptr(ObjectWork, work, works)
		prepared = lappend(prepared, PlanPreparation(online, work));
	foreach_ptr(ObjectWork, work, works)
		PlanSwap(online, section, work, list_nth(prepared, foreach_current_index(work)));
	if (online->lostKey)
		PlanSuccessors(online, section);
	PlanProofs(online);
}

/*
 * Build the objects.  First come those that displace no rule, one by one.  The others share
 * one batch, because it may take several new rules together to cover an old one.
 */
static void
PlanObjects(Online *online, List *works)
{
	List *displacing = NIL;

	foreach_ptr(ObjectWork, work, works)
	{
		bool displaces = false;

		foreach_ptr(TableObject, object, Displaced(online, work))
			displaces |= OnlineRefusesRows(object);
		if (displaces)
			displacing = lappend(displacing, work);
		else if (list_member_ptr(online->pending, work))
			PlanTogether(online, list_make1(work));
	}
	PlanTogether(online, displacing);
}

/*
 * Make NOT NULL, before the core, the columns of a new identity or an early primary key,
 * which need that.  Any other column must wait for its new default; return those
 * ColumnWorks.
 */
static List *
PlanEarlyNotNull(Online *online, List *earlyIndexes)
{
	List *late = NIL;

	foreach_ptr(ColumnWork, work, online->alteration->columns)
	{
		bool early;

		if (work->change->actual == NULL || !online->alteration->hasRows ||
			!ColumnBecomesNotNull(work))
			continue;
		early = work->change->final->identity != '\0';
		if (early && online->alteration->subject->plan->coreFirst)
			continue;
		work->notNullApart = true;
		foreach_ptr(ObjectWork, index, earlyIndexes)
			early |= index->kind == OBJECT_KIND_PRIMARY_KEY &&
					 list_member_ptr(index->definition->fields, work->change->final);
		if (!early)
		{
			late = lappend(late, work);
			continue;
		}
		PlanNotNullCheck(online, Apart(online), work);
		PlanNotNull(online, work);
	}
	return late;
}

/* Refuse a core that rewrites the table, and return whether the core has any step. */
static bool
CheckCore(const Alteration *alteration)
{
	bool found = alteration->subject->plan->coreFirst;

	foreach_ptr(Step, step, alteration->subject->plan->steps)
	{
		if (step->batch != alteration->coreBatch)
			continue;
		found = true;
		if (step->rewrite && !alteration->options->copies)
			SubjectRefuse(
				alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("this rewrites the table, which cannot be done online: %s", step->reason),
				"No script can do that, but CALL reconcile.migrate_online can. Make that change first.");
	}
	return found;
}

/* Decide which of the standing objects the core drops, and return them. */
static List *
DecideCoreDrops(Online *online, Alteration *alteration)
{
	List *drops = NIL;

	foreach_ptr(TableObject, object, online->standing)
	{
		if (OnlineIsInTheWay(alteration, online->pending, object))
			drops = list_append_unique_ptr(list_concat_unique_ptr(drops, OwnKeysOn(online, object)),
										   object);
		else if (OnlineOutlastsRetype(alteration, online->pending, object))
			alteration->outlasting = lappend(alteration->outlasting, object);
	}
	foreach_ptr(TableObject, object, drops)
		online->lostKey |= object->contype == CONSTRAINT_FOREIGN;
	online->standing = list_difference_ptr(online->standing, drops);
	return drops;
}

/*
 * Plan the core.  It may drop rules or widen columns, so the new rules are added NOT VALID
 * in the same batch, and validated after it.
 */
static void
PlanCore(Online *online, List *drops, List *notNull)
{
	const Alteration *alteration = online->alteration;
	Section rules = AlterationSection(alteration, PHASE_NEW_RULES);
	bool changes;

	AlterPlanCore(alteration, drops, online->built);
	changes = CheckCore(alteration);
	foreach_ptr(ColumnWork, work, changes ? notNull : NIL)
		PlanNotNullCheck(online, rules, work);
	if (changes)
		PlanSuccessors(online, rules);

	online->phase = PHASE_LATE_OBJECTS;
	PlanProofs(online);
	foreach_ptr(ColumnWork, work, notNull)
	{
		if (!changes)
			PlanNotNullCheck(online, Apart(online), work);
		PlanNotNull(online, work);
	}
}

/* Drop an object that nothing replaces: concurrently, if it is a plain index without dependents. */
static void
PlanLoneDrop(Online *online, const TableObject *object)
{
	Section section = Together(online);
	Dependents dependents = {0};

	InTheWayOfObject(online->alteration, online->built, &dependents, object);
	if (object->kind == OBJECT_KIND_INDEX && dependents.objects == NIL &&
		OwnKeysOn(online, object) == NIL && get_rel_relkind(object->indexOid) == RELKIND_INDEX)
	{
		ObjectPlanDrop(Apart(online), object, true);
		online->standing = list_delete_ptr(online->standing, unconstify(TableObject *, object));
		return;
	}
	dependents = (Dependents){0};
	PlanDrop(online, section, object, &dependents);
	PlanPutBack(online, section, &dependents);
}

/* Add the steps of an online plan, in the place of AlterPlan. */
void
OnlinePlan(Alteration *alteration)
{
	Online online = {.alteration = alteration,
					 .leftovers = list_copy(alteration->comparison->leftovers),
					 .standing = list_copy(alteration->drops),
					 .pending = list_copy(alteration->builds)};
	List *early = NIL;
	List *late = NIL;
	List *notNull;

	/* An incoming foreign key can only be put back on a key that is built by then. */
	foreach_ptr(ObjectWork, work, alteration->builds)
	{
		if (OnlinePrecedesCore(alteration, work))
			early = lappend(early, work);
		else if (DefinitionHasIndex(work->definition))
			late = lappend(late, work);
	}
	online.phase = PHASE_EARLY_NOT_NULL;
	notNull = PlanEarlyNotNull(&online, early);
	online.phase = PHASE_EARLY_INDEXES;
	PlanObjects(&online, early);
	PlanCore(&online, DecideCoreDrops(&online, alteration), notNull);

	/* A new foreign key may need one of the indexes. */
	PlanObjects(&online, late);
	online.phase = PHASE_LATE_KEYS;
	PlanObjects(&online, list_copy(online.pending));
	Assert(online.pending == NIL && online.unproven == NIL);
	ObjectsPlanValidations(alteration);
	online.phase = PHASE_LATE_DROPS;
	while (online.standing != NIL)
		PlanLoneDrop(&online, linitial(online.standing));

	/* Which leftovers no step reuses is known only here, but their phase drops them first. */
	online.phase = alteration->subject->plan->coreFirst ? PHASE_LATE_DROPS : PHASE_LEFTOVERS;
	foreach_ptr(TableObject, object, online.leftovers)
		PlanLoneDrop(&online, object);
}
