/*
 * compare_fittings.c
 *		A migration policy applied to a table's Fittings.
 *
 * RELAXED adds and changes what the document states, and takes nothing away.  The columns have been
 * compared, so definitions are read over the table as it will be.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compare/compare_fittings.h"
#include "compare/compare_grants.h"
#include "compat.h"
#include "schema/attachment.h"
#include "schema/catalog_fittings.h"
#include "schema/fittings_document.h"
#include "schema/privileges.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/role.h"

/* Report that one of the table's keys differs. */
static void
ReportKey(Comparison *comparison, FittingKey key, bool required)
{
	comparison->fittings.changes[key] = required;
	CompareReport(comparison,
				  (Difference){"table", comparison->table->sql, FittingsKeyName(key),
							   FittingsValue(&comparison->fittings.actual, key),
							   FittingsValue(&comparison->requested->fittings, key), required});
}

static void
ReportAttachment(Comparison *comparison, const Attachment *actual, const Attachment *requested,
				 const char *change, bool required)
{
	const Attachment *named = actual != NULL ? actual : requested;

	CompareReport(comparison,
				  (Difference){AttachmentKindName(named->kind), named->name, change,
							   actual != NULL ? FittingsAttachmentValue(actual) : NULL,
							   requested != NULL ? FittingsAttachmentValue(requested) : NULL,
							   required});
}

static void
ChangeAttachment(Comparison *comparison, AttachmentChange change)
{
	AttachmentChange *copy = palloc(sizeof(AttachmentChange));

	*copy = change;
	comparison->fittings.attachments = lappend(comparison->fittings.attachments, copy);
}

/* Compare the description and whether it is enabled.  Return whether either must change. */
static bool
CompareState(Comparison *comparison, const Attachment *actual, const Attachment *requested,
			 Attachment *final)
{
	char firing = (char) (actual->firing != '\0' ? actual->firing : TRIGGER_FIRES_ON_ORIGIN);
	bool refires = firing != final->firing && (comparison->strict || requested->firing != '\0');
	bool described = DescriptionsSame(actual->description, requested->description);
	bool redescribes = !described && (comparison->strict || requested->description != NULL);

	if (firing != final->firing)
		ReportAttachment(comparison, actual, requested, "enabled", refires);
	if (!described)
		ReportAttachment(comparison, actual, requested, "description", redescribes);
	if (!refires)
		final->firing = firing;
	if (!redescribes)
		final->description = actual->description;
	return refires || redescribes;
}

static void
CompareAttachment(Comparison *comparison, const Attachment *actual, const Attachment *requested)
{
	Attachment *final = palloc(sizeof(Attachment));
	bool redefined;

	*final = *requested;
	final->definition = requested->printed != NULL
							? requested->printed
							: AttachmentSql(comparison->after, requested, TEXT_REQUESTED);
	if (final->firing == '\0')
		final->firing = TRIGGER_FIRES_ON_ORIGIN;
	redefined = actual == NULL ||
				!(requested->printed != NULL ? requested->unchanged
											 : AttachmentsSame(comparison->after, actual, final));
	if (redefined)
		ReportAttachment(comparison, actual, requested, actual == NULL ? "missing" : "definition",
						 true);
	if ((actual != NULL && CompareState(comparison, actual, requested, final)) || redefined)
		ChangeAttachment(comparison, (AttachmentChange){actual, final, redefined});
}

static void
CompareAttachments(Comparison *comparison)
{
	List *actuals = comparison->fittings.actual.attachments;
	List *requests = comparison->requested->fittings.attachments;

	foreach_ptr(Attachment, requested, requests)
		if (comparison->actual == NULL || !CompareIsUnmanaged(comparison, requested->name))
			CompareAttachment(comparison, AttachmentFind(actuals, requested), requested);
	foreach_ptr(Attachment, actual, actuals)
	{
		if (AttachmentFind(requests, actual) != NULL ||
			CompareIsUnmanaged(comparison, actual->name))
			continue;
		ReportAttachment(comparison, actual, NULL, "extra", comparison->strict);
		if (comparison->strict)
			ChangeAttachment(comparison, (AttachmentChange){actual, NULL, true});
	}
}

/* The server stores an option as it was written, so "off" may stand for false, and 0.10 for 0.1. */
static bool
SameOptionValue(const char *a, const char *b)
{
	bool flags[2];
	double numbers[2];

	if (parse_bool(a, &flags[0]) && parse_bool(b, &flags[1]))
		return flags[0] == flags[1];
	if (parse_real(a, &numbers[0], 0, NULL) && parse_real(b, &numbers[1], 0, NULL))
		return numbers[0] == numbers[1];
	return pg_strcasecmp(a, b) == 0;
}

static DefElem *
FindOption(List *options, const DefElem *like)
{
	foreach_node(DefElem, option, options)
		if (strcmp(FittingsOptionName(option), FittingsOptionName(like)) == 0)
			return option;
	return NULL;
}

/* Have the server check the requested options, as it would in CREATE TABLE. */
static void
CheckOptions(List *options, char relkind)
{
	static char *namespaces[] = HEAP_RELOPT_NAMESPACES;

	if (relkind == RELKIND_VIEW)
	{
		(void) view_reloptions(transformRelOptions(0, options, NULL, NULL, false, false), true);
		return;
	}
	(void) heap_reloptions(RELKIND_RELATION,
						   transformRelOptions(0, options, NULL, (void *) namespaces, false, false),
						   true);
	(void) heap_reloptions(
		RELKIND_TOASTVALUE,
		transformRelOptions(0, options, "toast", (void *) namespaces, false, false), true);
}

static void
CompareOptions(Comparison *comparison)
{
	FittingChanges *changes = &comparison->fittings;
	List *requested = comparison->requested->fittings.options;
	bool differs = false;

	/*
	 * The server forgets the options of a TOAST table that does not exist, so they cannot be
	 * required.
	 */
	bool toasts = comparison->actual == NULL || comparison->required ||
				  OidIsValid(CatalogsClass(comparison->table->relid)->reltoastrelid);

	AT_PLACE("invalid \"options\"",
			 comparison->requested->relkind == RELKIND_VIEW
				 ? "Use the options of CREATE VIEW, with values that it takes."
				 : "Use the storage parameters of CREATE TABLE, with values that it takes.",
			 CheckOptions(requested, comparison->requested->relkind));
	foreach_node(DefElem, option, requested)
	{
		DefElem *actual = FindOption(changes->actual.options, option);

		if (actual != NULL && SameOptionValue(defGetString(actual), defGetString(option)))
			continue;
		differs = true;
		if (toasts || option->defnamespace == NULL)
			changes->setOptions = lappend(changes->setOptions, option);
	}
	foreach_node(DefElem, option, changes->actual.options)
	{
		if (FindOption(requested, option) != NULL)
			continue;
		differs = true;
		if (comparison->strict)
			changes->resetOptions = lappend(changes->resetOptions, option);
	}
	if (differs)
		ReportKey(comparison, FITTING_OPTIONS,
				  changes->setOptions != NIL || changes->resetOptions != NIL);
}

/* The OIDs of the requested parents. */
static List *
RequestedParents(const Comparison *comparison)
{
	List *parents = NIL;

	foreach_ptr(char, name, comparison->requested->fittings.parents)
		parents =
			list_append_unique_oid(parents, RelationFind(name, AccessShareLock, false)->relid);
	return parents;
}

/*
 * What a table has only from a parent that it leaves becomes its own, and so can be changed in the
 * same migration.  Mark it so, before the columns and constraints are compared.
 */
void
CompareLeaveParents(const Comparison *comparison)
{
	List *kept;

	if (!comparison->strict || !comparison->requested->fittings.manages[FITTING_INHERITS] ||
		CatalogParents(comparison->table->relid) == NIL)
		return;
	kept = CatalogParents(comparison->table->relid);
	kept = list_difference_oid(kept, list_difference_oid(kept, RequestedParents(comparison)));
	foreach_ptr(Field, field, comparison->actual->fields)
	{
		field->stored->inherited = false;
		foreach_oid(parent, kept)
			field->stored->inherited |= get_attnum(parent, field->name) != InvalidAttrNumber;
	}
	foreach_ptr(TableObject, object, comparison->actual->objects)
	{
		bool inherited = false;

		foreach_oid(parent, kept)
			inherited |= OidIsValid(get_relation_constraint_oid(parent, object->name, true));
		object->inherited &= inherited;
	}
}

/* The order of the parents does not count, since ALTER TABLE has no way to change it. */
static void
CompareParents(Comparison *comparison)
{
	FittingChanges *changes = &comparison->fittings;
	List *actual = comparison->actual != NULL ? CatalogParents(comparison->table->relid) : NIL;
	List *requested = RequestedParents(comparison);
	List *extra = list_difference_oid(actual, requested);

	changes->newParents = list_difference_oid(requested, actual);
	changes->lostParents = comparison->strict ? extra : NIL;
	if (extra != NIL || changes->newParents != NIL)
		ReportKey(comparison, FITTING_INHERITS,
				  changes->newParents != NIL || changes->lostParents != NIL);
}

/* A new table belongs to the caller, and starts with that role's default privileges. */
static void
CompareTableGrants(Comparison *comparison)
{
	FieldIndex *columns = comparison->after->columns;
	Oid relid = comparison->table->relid;
	Oid owner = comparison->actual != NULL ? RoleOwning(relid) : GetUserId();
	List *actual =
		comparison->actual != NULL
			? PrivilegesOfRelation(relid, columns->fields)
			: PrivilegesOfAcl(
				  NIL, get_user_default_acl(OBJECT_TABLE, owner, comparison->table->namespace),
				  owner, NULL);

	comparison->fittings.grants =
		CompareGrants(comparison, actual,
					  PrivilegesRequested(comparison->requested->fittings.grants, owner,
										  ACL_ALL_RIGHTS_RELATION, columns));
}

/* Fill in the Comparison's fittings. */
void
CompareFittings(Comparison *comparison)
{
	const Fittings *requested = &comparison->requested->fittings;
	const Fittings *actual = &comparison->fittings.actual;
	const bool *manages = requested->manages;

	if (memchr(manages, true, NUM_FITTING_KEYS) == NULL)
		return;
	comparison->fittings.actual = CatalogFittings(
		comparison->actual != NULL ? comparison->table->relid : InvalidOid, manages);
	if (manages[FITTING_OPTIONS])
		CompareOptions(comparison);
	if (manages[FITTING_UNLOGGED] && actual->unlogged != requested->unlogged)
		ReportKey(comparison, FITTING_UNLOGGED, true);
	if (manages[FITTING_INHERITS])
		CompareParents(comparison);
	if (manages[FITTING_REPLICA_IDENTITY] &&
		(actual->replicaIdentity != requested->replicaIdentity ||
		 !StringsSame(actual->replicaIndex, requested->replicaIndex)))
		ReportKey(comparison, FITTING_REPLICA_IDENTITY, true);
	CompareAttachments(comparison);
	if (manages[FITTING_ROW_SECURITY] && actual->rowSecurity != requested->rowSecurity)
		ReportKey(comparison, FITTING_ROW_SECURITY, true);
	if (manages[FITTING_GRANTS])
		CompareTableGrants(comparison);
}
