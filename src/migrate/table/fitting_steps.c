/*
 * fitting_steps.c
 *		The steps that give a table its requested Fittings.
 *
 * The table may exist, or be created or replaced by the same plan.  A replaced one gets back all
 * that it had first, so the same changes apply to it.  "unlogged" is not here: it belongs to
 * CREATE TABLE, or to the one ALTER TABLE that may rewrite the table.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/grants.h"
#include "migrate/table/create.h"
#include "migrate/table/fitting_steps.h"
#include "migrate/table/object_steps.h"
#include "schema/attachment.h"
#include "server/catalogs.h"

static Target
AttachmentTarget(const Comparison *comparison, const Attachment *attachment)
{
	return TargetPart(ComparisonTarget(comparison),
					  attachment->kind == ATTACHMENT_TRIGGER ? OBJECT_TRIGGER : OBJECT_POLICY,
					  attachment->name);
}

/*
 * Drop the triggers and policies that go or are redefined, of the table and of its partitions.
 * This is decided before the columns' steps, which then neither rebuild them nor stop at them.
 */
void
FittingsPlanDrops(const Comparison *comparison, Section section)
{
	check_stack_depth();
	foreach_ptr(AttachmentChange, change, comparison->fittings.attachments)
	{
		const Attachment *actual = change->actual;
		Oid classId;

		if (actual == NULL || !change->redefined)
			continue;
		classId = actual->kind == ATTACHMENT_TRIGGER ? TriggerRelationId : PolicyRelationId;

		/* A release calls this for all its tables first. */
		if (PlanDiscards(section.plan, CatalogsAddress(classId, actual->oid)))
			continue;
		PlanDiscard(section.plan, classId, actual->oid);
		PlanAdd(section, STEP_DROP, AttachmentTarget(comparison, actual),
				psprintf("drop %s %s", AttachmentKindName(actual->kind), actual->name), NULL);
	}
	foreach_ptr(PartitionChange, partition, comparison->partitions)
		FittingsPlanDrops(partition->own, section);
}

static void
PlanAttachment(const Alteration *alteration, const AttachmentChange *change)
{
	Section section = AlterationSection(alteration, PHASE_NEW_RULES);
	const Attachment *final = change->final;
	const Attachment *kept = change->redefined ? NULL : change->actual;
	Target target = AttachmentTarget(alteration->comparison, final);
	int firing = kept != NULL && kept->firing != '\0' ? kept->firing : TRIGGER_FIRES_ON_ORIGIN;

	if (change->redefined)
		PlanAdd(section, final->kind == ATTACHMENT_TRIGGER ? STEP_RESTORE : STEP_CREATE_POLICY,
				target, psprintf("add %s %s", AttachmentKindName(final->kind), final->name),
				final->definition);
	if (final->firing != firing)
		AlterationAlter(alteration, PHASE_NEW_RULES,
						psprintf("%s trigger %s",
								 final->firing == TRIGGER_DISABLED ? "disable" : "enable",
								 final->name),
						CommandFiring(target, final->firing));
	if (!DescriptionsSame(kept != NULL ? kept->description : NULL, final->description))
		PlanComment(section, target, final->description);
}

/* Most options need only a weak lock; the server says which. */
static void
PlanOptions(const Alteration *alteration, CommandKind kind, List *options)
{
	List *names = NIL;

	foreach_node(DefElem, option, options)
		names = lappend(names, quote_qualified_identifier(option->defnamespace, option->defname));
	if (options != NIL)
		AlterationAlter(alteration, PHASE_NEW_RULES,
						psprintf("%s the option %s", kind == COMMAND_SET_OPTIONS ? "set" : "reset",
								 StringsJoin(names, ", ")),
						CommandMake(kind, NULL,
									kind == COMMAND_SET_OPTIONS
										? DefinitionOptionsSql(options)
										: psprintf("(%s)", StringsJoin(names, ", "))))
			->lock = AlterTableGetRelOptionsLockLevel(options);
}

/*
 * The identity is set once all indexes are built, and before an online plan drops the old one.  It
 * comes first where that helps: FULL lets a backfill be published, and leaving an index frees its
 * columns.
 */
static void
PlanReplicaIdentity(const Alteration *alteration, const Fittings *requested)
{
	char identity = requested->replicaIdentity;
	bool needsKey = identity == REPLICA_IDENTITY_INDEX ||
					(identity == REPLICA_IDENTITY_DEFAULT && alteration->options->online);
	bool early =
		alteration->comparison->actual != NULL && !alteration->subject->replaced && !needsKey &&
		(identity == REPLICA_IDENTITY_FULL ||
		 alteration->comparison->fittings.actual.replicaIdentity == REPLICA_IDENTITY_INDEX);

	AlterationAlter(alteration, early ? PHASE_PREPARE_TABLES : PHASE_VALIDATE,
					"set the replica identity",
					identity == REPLICA_IDENTITY_INDEX
						? CommandMake(COMMAND_REPLICA_INDEX, requested->replicaIndex, NULL)
						: CommandMake(COMMAND_REPLICA_IDENTITY, NULL,
									  identity == REPLICA_IDENTITY_FULL		 ? "FULL"
									  : identity == REPLICA_IDENTITY_NOTHING ? "NOTHING"
																			 : "DEFAULT"));
}

/*
 * Row security is turned off together with the dropping of policies, and on only when they all
 * exist, so that an online plan never refuses every row for a while.
 */
static void
PlanRowSecurity(const Alteration *alteration, RowSecurity actual, RowSecurity requested)
{
	const Comparison *comparison = alteration->comparison;
	bool forced =
		comparison->actual != NULL && CatalogsClass(comparison->table->relid)->relforcerowsecurity;

	if (requested == ROW_SECURITY_OFF)
		AlterationAlter(alteration, PHASE_NEW_RULES, "turn row security off",
						CommandMake(COMMAND_DISABLE_ROW_SECURITY, NULL, NULL));
	if (actual == ROW_SECURITY_OFF)
		AlterationAlter(alteration, PHASE_ROW_SECURITY, "turn row security on",
						CommandMake(COMMAND_ENABLE_ROW_SECURITY, NULL, NULL));
	if (forced != (requested == ROW_SECURITY_FORCED))
		AlterationAlter(
			alteration, PHASE_ROW_SECURITY,
			forced ? "exempt the owner from row security" : "force row security on the owner",
			CommandMake(forced ? COMMAND_NO_FORCE_ROW_SECURITY : COMMAND_FORCE_ROW_SECURITY, NULL,
						NULL));
}

/* A new parent needs the columns and checks under their final names, so it comes last. */
static void
PlanParents(const Alteration *alteration)
{
	const FittingChanges *changes = &alteration->comparison->fittings;

	foreach_oid(parent, changes->lostParents)
		AlterationAlter(alteration, PHASE_TAKE_DOWN,
						psprintf("stop inheriting from %s", RelationSql(parent)),
						CommandMake(COMMAND_NO_INHERIT, NULL, RelationSql(parent)));
	foreach_oid(parent, CreateInherits(alteration->comparison) ? NIL : changes->newParents)
	{
		if (!alteration->subject->preview)
			RelationRequireOwner(parent);
		StepLocks(AlterationAlter(alteration, PHASE_INHERIT,
								  psprintf("inherit from %s", RelationSql(parent)),
								  CommandMake(COMMAND_INHERIT, NULL, RelationSql(parent))),
				  parent, ShareUpdateExclusiveLock);
	}
}

/* Add the steps other than those of FittingsPlanDrops. */
void
FittingsPlan(const Alteration *alteration)
{
	const FittingChanges *changes = &alteration->comparison->fittings;
	const Fittings *requested = &alteration->comparison->requested->fittings;

	PlanOptions(alteration, COMMAND_RESET_OPTIONS, changes->resetOptions);
	PlanOptions(alteration, COMMAND_SET_OPTIONS, changes->setOptions);
	foreach_ptr(AttachmentChange, change, changes->attachments)
		if (change->final != NULL)
			PlanAttachment(alteration, change);
	if (changes->changes[FITTING_REPLICA_IDENTITY])
		PlanReplicaIdentity(alteration, requested);
	if (changes->changes[FITTING_ROW_SECURITY])
		PlanRowSecurity(alteration, changes->actual.rowSecurity, requested->rowSecurity);
	PlanParents(alteration);
	ObjectsPlanDescriptions(alteration);
	GrantsPlan(AlterationSection(alteration, PHASE_GRANTS), AlterationTarget(alteration),
			   &changes->grants);
}
