/*
 * type_steps.c
 *		The steps that create and change enums, domains, composite types and sequences.
 *
 * These run in the rehearsal, in the release's order.  What a step creates or adds is rehearsed at
 * once, for the entries that come after it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "plan/print.h"
#include "release/order.h"
#include "release/stand_in.h"
#include "release/type_changes.h"
#include "release/type_steps.h"
#include "schema/catalog_objects.h"
#include "schema/domain.h"
#include "server/rehearsal.h"

static Section
Creating(const Release *release, const ReleaseItem *item)
{
	return ItemSection(release, item, OrderPhase(item));
}

/* Add the step that creates the item, and rehearse it. */
static void
Create(Release *release, ReleaseItem *item, StepKind kind, const char *text, List *commands)
{
	Step *step =
		StepMake(kind, item->target,
				 psprintf("create the %s%s", EntryWord(item->kind), item->replaced ? " anew" : ""),
				 commands);

	step->text = text;
	RehearsalCreateBySql(StepSql(PlanAddStep(Creating(release, item), step)));
}

/*
 * The quoted name that an existing label has when new labels are added.  That is its former one
 * if the renames come later.
 */
static char *
PresentLabel(const ReleaseItem *item, char *label)
{
	foreach_ptr(RenamedLabel, renamed, item->labelsRenamedLate ? item->renamedLabels : NIL)
		if (strcmp(renamed->label, label) == 0)
			return quote_literal_cstr(renamed->former);
	return quote_literal_cstr(label);
}

/* The sort order for a label that stands right after or before another. */
static float4
OrderBeside(Oid type, const char *label, bool after)
{
	List *rows = CatalogEnumRows(type);

	foreach_ptr(FormData_pg_enum, row, rows)
	{
		int other = foreach_current_index(row) + (after ? 1 : -1);

		if (strcmp(NameStr(row->enumlabel), label) != 0)
			continue;
		if (other < 0 || other >= list_length(rows))
			return row->enumsortorder + (after ? 1.0F : -1.0F);
		return (row->enumsortorder + ((Form_pg_enum) list_nth(rows, other))->enumsortorder) / 2;
	}
	return 1;
}

/*
 * Add each missing label before the next one that exists, or else at the end.  The rehearsal is
 * left out if no other entry could use the label, so that such a plan can be made in a read-only
 * transaction.
 */
static void
AddLabels(Release *release, const ReleaseItem *item)
{
	Oid type = item->old.objectId;
	List *actual = CatalogLabels(type);
	List *requested = item->entry->labels;
	Target target = item->target;

	target.sql = quote_qualified_identifier(
		item->schema, item->formerName != NULL ? item->formerName : item->name);
	foreach_ptr(char, label, requested)
	{
		char *next = NULL;

		if (StringsContain(actual, label))
			continue;
		foreach_ptr(char, later, list_copy_tail(requested, foreach_current_index(label)))
			next = next == NULL && StringsContain(actual, later) ? later : next;
		PlanAlter(ItemSection(release, item, PHASE_LABELS), target, psprintf("add label %s", label),
				  CommandMake(COMMAND_ADD_LABEL, NULL,
							  next != NULL ? psprintf("%s BEFORE %s", quote_literal_cstr(label),
													  PresentLabel(item, next))
										   : quote_literal_cstr(label)));
		release->newLabels = lappend(release->newLabels, label);
		if (list_length(release->order) > 1)
			RehearsalAddLabel(type, label,
							  CatalogLabels(type) == NIL
								  ? 1
								  : OrderBeside(type,
												next != NULL ? next : llast(CatalogLabels(type)),
												next == NULL));
	}
}

static void
PlanEnum(Release *release, ReleaseItem *item, bool created)
{
	List *literals = NIL;

	if (!created)
	{
		AddLabels(release, item);
		return;
	}
	foreach_ptr(char, label, item->entry->labels)
		literals = lappend(literals, quote_literal_cstr(label));
	Create(release, item, STEP_CREATE_ENUM, StringsJoin(literals, ", "), NIL);
}

static void
PlanAttribute(Release *release, const ReleaseItem *item, const AttributeChange *attribute)
{
	const FieldDiff *diff = attribute->diff;
	const Field *requested = diff->requested;
	Section section = Creating(release, item);

	if (requested == NULL)
	{
		Step *step = PlanAlter(ItemSection(release, item, PHASE_FINISH_TYPES), item->target,
							   psprintf("drop field %s", diff->actual->name),
							   CommandOnField(COMMAND_DROP_ATTRIBUTE, diff->actual, NULL));

		step->drops = step->destructive = true;
		return;
	}
	if (diff->actual == NULL)
	{
		PlanAlter(section, item->target, psprintf("add field %s", requested->name),
				  CommandOnField(COMMAND_ADD_ATTRIBUTE, requested, NULL));
		RehearsalAddAttribute(item->target.relid, requested->name, requested->type->sql.oid,
							  requested->type->sql.typmod, requested->collationOid);
	}
	if (diff->actual != NULL || requested->description != NULL)
		PlanComment(section,
					TargetPart(item->target, OBJECT_COLUMN,
							   (diff->actual != NULL ? diff->actual : requested)->name),
					requested->description);
}

static void
CreateComposite(Release *release, ReleaseItem *item)
{
	List *fields = CompositeRequested(release, item)->fields;
	List *attributes = NIL;

	foreach_ptr(Field, field, fields)
		attributes = lappend(attributes, CommandOnField(COMMAND_ADD_ATTRIBUTE, field, NULL));
	Create(release, item, STEP_CREATE_TYPE, NULL, attributes);
	foreach_ptr(Field, field, fields)
		if (field->description != NULL)
			PlanComment(Creating(release, item),
						TargetPart(item->target, OBJECT_COLUMN, field->name), field->description);

	/* Converting to the new type leaves out the fields that it lacks. */
	foreach_ptr(AttributeChange, attribute, item->comparison->attributes)
	{
		Step *step = llast(release->plan->steps);

		if (attribute->composite->sql.oid != item->old.objectId ||
			attribute->diff->requested != NULL)
			continue;
		step->reason =
			psprintf("%s, and drop field %s", step->reason, attribute->diff->actual->name);
		step->drops = step->destructive = true;
	}
}

/* Count a column's values that break a new rule of their domain. */
static void
InspectRule(Release *release, const ReleaseItem *item, const FormData_pg_depend *column,
			const char *condition)
{
	char *name = get_attname(column->objid, (AttrNumber) column->objsubid, false);

	ItemAddFindings(
		release, item,
		PreflightCount(
			psprintf("%s.%s", RelationSql(column->objid), name),
			condition != NULL ? "violates the check" : "would be NULL", "value",
			psprintf("(SELECT %s::%s AS value FROM ONLY %s) t WHERE %s", quote_identifier(name),
					 SqlTypeName(DomainOf(item->old.objectId)->base), RelationSql(column->objid),
					 condition != NULL ? psprintf("NOT (%s)", condition)
									   : "value IS NOT DISTINCT FROM NULL")));
}

/*
 * Add a rule to a domain.  The server reads every column that has it, under a lock that stops
 * writers.  The condition is NULL for NOT NULL.
 */
static void
AddRule(Release *release, const ReleaseItem *item, const char *reason, Command *command,
		const char *condition)
{
	Step *step =
		PlanAlter(ItemSection(release, item, PHASE_FINISH_CHILDREN), item->target, reason, command);
	bool nested = false;

	foreach_ptr(FormData_pg_depend, column,
				ItemExists(item) && !item->replaced ? TypeColumns(item->old.objectId, &nested)
													: NIL)
	{
		if (get_rel_relkind(column->objid) == RELKIND_PARTITIONED_TABLE)
			continue;
		StepLocks(step, column->objid, ShareLock);
		StepScans(step, column->objid);
		if (release->preflight)
			InspectRule(release, item, column, condition);
	}
}

static void
PlanDomainChanges(Release *release, const ReleaseItem *item, const DomainChanges *changes)
{
	const Domain *requested = changes->requested;
	Section first = ItemSection(release, item, PHASE_TAKE_DOWN);

	foreach_ptr(DomainCheck, check, changes->dropped)
		PlanAlter(first, item->target, psprintf("drop constraint %s", check->name),
				  CommandMake(COMMAND_DROP_CONSTRAINT, check->name, NULL));
	foreach_ptr(List, pair, changes->renamed)
	{
		const char *from = ((DomainCheck *) linitial(pair))->name;
		const char *to = ((DomainCheck *) lsecond(pair))->name;

		PlanAlter(first, item->target, psprintf("rename constraint %s to %s", from, to),
				  CommandMake(COMMAND_RENAME_CONSTRAINT, from, to));
	}
	if (changes->changesDefault)
		PlanAlter(item->waits ? ItemSection(release, item, PHASE_FINISH_CHILDREN)
							  : Creating(release, item),
				  item->target, "change the default",
				  CommandMake(COMMAND_DOMAIN_RULE, NULL,
							  requested->defaultSql != NULL
								  ? psprintf("SET DEFAULT %s", requested->defaultSql)
								  : "DROP DEFAULT"));
	if (changes->changesNotNull && !requested->notNull)
		PlanAlter(first, item->target, "allow NULL",
				  CommandMake(COMMAND_DOMAIN_RULE, NULL, "DROP NOT NULL"));
	else if (changes->changesNotNull)
		AddRule(release, item, "forbid NULL",
				CommandMake(COMMAND_DOMAIN_RULE, NULL, "SET NOT NULL"), NULL);
	foreach_ptr(DomainCheck, check, changes->added)
		AddRule(release, item,
				check->name != NULL ? psprintf("add constraint %s", check->name) : "add a check",
				check->name != NULL ? CommandMake(COMMAND_ADD_CONSTRAINT, check->name,
												  psprintf("CHECK (%s)", check->condition))
									: CommandMake(COMMAND_DOMAIN_RULE, NULL,
												  psprintf("ADD CHECK (%s)", check->condition)),
				check->condition);
}

/* Is the domain to have another base type?  That may be one that has just been replaced. */
static bool
HasNewBase(const ReleaseItem *item)
{
	Domain *actual = DomainOf(item->old.objectId);
	Domain *requested = DomainParse(item->entry->definition, false);

	return !SqlTypeSame(actual->base, requested->base) || actual->collation != requested->collation;
}

/*
 * Compare a type again, now that those before it have their future shapes.  Return its
 * AttributeChanges.
 */
static List *
Reconsider(Release *release, ReleaseItem *item)
{
	ItemBeginComparison(release, item);
	if (item->kind == ENTRY_COMPOSITE && CatalogKindOf(&item->old) == ENTRY_COMPOSITE)
		return CompositeCompare(release, item);
	if (item->kind == ENTRY_DOMAIN && CatalogKindOf(&item->old) == ENTRY_DOMAIN && item->waits)
		item->replaced |= HasNewBase(item);
	else
		TypeCompare(release, item);
	return NIL;
}

static void
PlanType(Release *release, ReleaseItem *item)
{
	List *attributes = ItemExists(item) ? Reconsider(release, item) : NIL;
	bool created = !ItemExists(item) || item->replaced;

	if (item->replaced && !item->comparison->strict)
		ItemRefuse(item, "change", ERRCODE_DATATYPE_MISMATCH,
				   "only a new type could be as requested",
				   "Use the policy STRICT, which converts the columns and checks each value.");
	if (item->replaced)
		StandInSetAside(release, item);
	item->target = created ? (Target){item->kind == ENTRY_DOMAIN ? OBJECT_DOMAIN : OBJECT_TYPE,
									  InvalidOid, item->sql, .plainType = true}
						   : TargetOfObject(TypeRelationId, item->old.objectId);
	if (item->kind == ENTRY_ENUM)
		PlanEnum(release, item, created);
	else if (item->kind == ENTRY_DOMAIN && created)
		Create(release, item, STEP_CREATE_DOMAIN,
			   DomainSql(DomainParse(item->entry->definition, !item->waits)), NIL);
	else if (item->kind == ENTRY_COMPOSITE && created)
		CreateComposite(release, item);
	foreach_ptr(AttributeChange, attribute, created ? NIL : attributes)
		PlanAttribute(release, item, attribute);
}

static void
PlanSequence(Release *release, ReleaseItem *item)
{
	char *options;

	ItemBeginComparison(release, item);
	options = SequenceCompare(item);
	item->target = TargetNamed(OBJECT_SEQUENCE, item->old.objectId, item->sql);
	if (!ItemExists(item))
		Create(release, item, STEP_CREATE_SEQUENCE, options, NIL);
	else if (options != NULL)
		PlanAlter(Creating(release, item), item->target, "change the sequence",
				  CommandMake(COMMAND_SEQUENCE_OPTIONS, NULL, options));
}

/* Add the steps for a type or sequence, but for those of TypeStepsFinishDomain. */
void
TypeStepsPlan(Release *release, ReleaseItem *item)
{
	if (item->kind == ENTRY_SEQUENCE)
		PlanSequence(release, item);
	else
		PlanType(release, item);
}

/* Add the steps for a domain's rules, once all the functions that they may call exist. */
void
TypeStepsFinishDomain(Release *release, ReleaseItem *item)
{
	DomainChanges changes = {0};

	if (ItemExists(item) && !item->replaced)
	{
		ItemBeginComparison(release, item);
		changes = DomainCompare(item);
		if (item->replaced)
			ItemRefuse(
				item, "change", ERRCODE_FEATURE_NOT_SUPPORTED,
				"it is stored inside an array or a composite type, and its new rule calls a function that needs it",
				"Create the function in an earlier release.");
	}
	else if (item->waits)
	{
		changes.requested = DomainParse(item->entry->definition, true);
		changes.changesDefault = changes.requested->defaultSql != NULL;
		changes.changesNotNull = changes.requested->notNull;
		changes.added = changes.requested->checks;
	}
	PlanDomainChanges(release, item, &changes);
}
