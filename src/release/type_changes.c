/*
 * type_changes.c
 *		A migration policy applied to an enum, a domain, a composite type or a sequence.
 *
 * Where the server cannot change a type in place, the item is marked as replaced: a new type takes
 * its name, and the columns are converted.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compare/compare_types.h"
#include "compat.h"
#include "release/type_changes.h"
#include "schema/bind.h"
#include "schema/blueprint_write.h"
#include "schema/catalog_blueprint.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_objects.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/json.h"

/*
 * Is a former name also the new name of another label?  Then nothing would tell which renames are
 * done.
 */
static bool
IsChained(const Entry *entry, const RenamedLabel *renamed)
{
	foreach_ptr(RenamedLabel, other, entry->renamedLabels)
		if (strcmp(other->label, renamed->former) == 0)
			return true;
	return false;
}

/*
 * The entry's RenamedLabels whose former names are among these labels, and whose new ones are not.
 */
List *
LabelsToRename(const Entry *entry, List *labels)
{
	List *due = NIL;

	foreach_ptr(RenamedLabel, renamed, entry->renamedLabels)
	{
		if (!StringsContain(labels, renamed->former) ||
			strcmp(renamed->former, renamed->label) == 0)
			continue;
		if (IsChained(entry, renamed))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot rename label \"%s\": another label is renamed to that",
					   renamed->former),
				errhint(
					"Rename them in releases of their own, and remove each entry of \"renamedLabels\" once it is done."));
		if (!StringsContain(labels, renamed->label))
			due = lappend(due, renamed);
		else if (!StringsContain(entry->labels, renamed->former))
			ereport(
				ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("cannot rename label \"%s\" to \"%s\": both exist", renamed->former,
					   renamed->label),
				errhint(
					"To merge them, remove \"renamedLabels\", and give each column a \"using\" that maps one to the other."));
	}
	return due;
}

/* Those of the labels that the others have too. */
static List *
Common(List *labels, List *others)
{
	List *common = NIL;

	foreach_ptr(char, label, labels)
		if (StringsContain(others, label))
			common = lappend(common, label);
	return common;
}

static void
ReportLabel(const ReleaseItem *item, const char *label, const char *change, const char *actual,
			const char *requested, bool required)
{
	CompareReport(item->comparison, (Difference){"label", label, change, JsonOfString(actual),
												 JsonOfString(requested), required});
}

static void
CompareEnum(ReleaseItem *item)
{
	bool strict = item->comparison->strict;
	List *actual = CatalogLabels(item->old.objectId);
	List *requested = item->entry->labels;
	ListCell *cell;

	foreach_ptr(RenamedLabel, renamed, LabelsToRename(item->entry, actual))
	{
		ReportLabel(item, renamed->label, "renamed", renamed->former, renamed->label, true);
		foreach(cell, actual)
			if (strcmp(lfirst(cell), renamed->former) == 0)
				lfirst(cell) = renamed->label;
	}
	foreach_ptr(char, label, requested)
		if (!StringsContain(actual, label))
			ReportLabel(item, label, "missing", NULL, label, true);
	foreach_ptr(char, label, actual)
	{
		if (StringsContain(requested, label))
			continue;
		ReportLabel(item, label, "extra", label, NULL, strict);
		item->replaced |= strict;
	}
	if (compareJsonbContainers(&JsonOfStrings(Common(actual, requested))->root,
							   &JsonOfStrings(Common(requested, actual))->root) != 0)
	{
		ItemReport(item, "labels", JsonOfStrings(actual), JsonOfStrings(requested), strict);
		item->replaced |= strict;
	}
}

/*
 * Take out of the list, and return, the actual check that has the requested one's name, condition
 * or both.
 */
static DomainCheck *
TakeCheck(const Domain *domain, List **actuals, const DomainCheck *requested, bool byName,
		  bool byCondition)
{
	foreach_ptr(DomainCheck, actual, *actuals)
	{
		if ((byName && !StringsSame(actual->name, requested->name)) ||
			(byCondition &&
			 (actual->notValid ||
			  !DomainSameExpression(domain, actual->condition, requested->condition, true))))
			continue;
		*actuals = list_delete_ptr(*actuals, actual);
		return actual;
	}
	return NULL;
}

static void
CompareChecks(const ReleaseItem *item, const Domain *actual, DomainChanges *changes)
{
	List *actuals = list_copy(actual->checks);
	List *unpaired = NIL;

	foreach_ptr(DomainCheck, check, changes->requested->checks)
		if (TakeCheck(actual, &actuals, check, true, true) == NULL)
			unpaired = lappend(unpaired, check);
	foreach_ptr(DomainCheck, check, unpaired)
	{
		DomainCheck *named = TakeCheck(actual, &actuals, check, true, false);
		DomainCheck *equal = named == NULL ? TakeCheck(actual, &actuals, check, false, true) : NULL;

		if (equal != NULL && check->name == NULL)
			continue;
		CompareReport(
			item->comparison,
			(Difference){"constraint", check->name != NULL ? check->name : check->condition,
						 equal != NULL	 ? "renamed"
						 : named != NULL ? "definition"
										 : "missing",
						 JsonOfString(equal != NULL	  ? equal->name
									  : named != NULL ? named->condition
													  : NULL),
						 JsonOfString(equal != NULL ? check->name : check->condition), true});
		if (named != NULL)
			changes->dropped = lappend(changes->dropped, named);
		if (equal != NULL)
			changes->renamed = lappend(changes->renamed, list_make2(equal, check));
		else
			changes->added = lappend(changes->added, check);
	}
	foreach_ptr(DomainCheck, check, actuals)
	{
		CompareReport(item->comparison,
					  (Difference){"constraint", check->name, "extra",
								   JsonOfString(check->condition), NULL, item->comparison->strict});
		if (item->comparison->strict)
			changes->dropped = lappend(changes->dropped, check);
	}
}

/*
 * The pg_depend rows of the stored columns that have the type, or a domain over it.  *nested is
 * set if one holds it inside an array or a composite type, where the server cannot check a new
 * rule.
 */
List *
TypeColumns(Oid type, bool *nested)
{
	List *columns = NIL;

	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		char relkind = (char) (dependent->classid == RelationRelationId && dependent->objsubid > 0
								   ? get_rel_relkind(dependent->objid)
								   : '\0');
		Oid outer = dependent->classid == TypeRelationId ? dependent->objid
					: relkind == RELKIND_COMPOSITE_TYPE	 ? get_rel_type_id(dependent->objid)
														 : InvalidOid;

		if (relkind == RELKIND_RELATION || relkind == RELKIND_MATVIEW ||
			relkind == RELKIND_PARTITIONED_TABLE)
			columns = lappend(columns, dependent);
		else if (OidIsValid(outer) && get_typtype(outer) == TYPTYPE_DOMAIN)
			columns = list_concat(columns, TypeColumns(outer, nested));
		else if (OidIsValid(outer))
			*nested |= TypeColumns(outer, nested) != NIL;
	}
	return columns;
}

/* Compare a domain.  RELAXED takes no rule away. */
DomainChanges
DomainCompare(ReleaseItem *item)
{
	bool strict = item->comparison->strict;
	Domain *actual = DomainOf(item->old.objectId);
	Domain *requested = DomainParse(item->entry->definition, true);
	DomainChanges changes = {requested};
	bool nested = false;

	if (!SqlTypeSame(actual->base, requested->base) || actual->collation != requested->collation)
	{
		ItemReport(item, "definition", JsonOfString(DomainSql(actual)),
				   JsonOfString(item->entry->definition), true);
		item->replaced = true;
		return changes;
	}
	if (!DomainSameExpression(actual, actual->defaultSql, requested->defaultSql, false))
	{
		changes.changesDefault = strict || requested->defaultSql != NULL;
		ItemReport(item, "default", JsonOfString(actual->defaultSql),
				   JsonOfString(requested->defaultSql), changes.changesDefault);
	}
	if (actual->notNull != requested->notNull)
	{
		changes.changesNotNull = strict || requested->notNull;
		ItemReport(item, "nullable", JsonOfBool(!actual->notNull), JsonOfBool(!requested->notNull),
				   changes.changesNotNull);
	}
	CompareChecks(item, actual, &changes);
	if (changes.added != NIL || (changes.changesNotNull && requested->notNull))
		TypeColumns(item->old.objectId, &nested);
	item->replaced |= nested;
	return changes;
}

/* The entry of a composite type as a bound struct. */
DataType *
CompositeRequested(const Release *release, const ReleaseItem *item)
{
	DataType *type = TypeMakeStruct(EntryReadParts(release->blueprint, item->entry)->fields);

	type->name = item->sql;
	BindType(type, item->name);
	return type;
}

/*
 * Compare a composite type, and return its own AttributeChanges.  A struct inside it is an Item of
 * its own.
 */
List *
CompositeCompare(const Release *release, ReleaseItem *item)
{
	List *own = NIL;

	CompareComposites(item->comparison, CatalogType(SqlTypeOf(item->old.objectId)),
					  CompositeRequested(release, item), item->name);
	foreach_ptr(AttributeChange, attribute, item->comparison->attributes)
	{
		if (attribute->composite->sql.oid != item->old.objectId)
			continue;
		own = lappend(own, attribute);
		item->replaced |=
			strcmp(attribute->change, "type") == 0 || strcmp(attribute->change, "collation") == 0;
	}
	return own;
}

/* Compare an existing type of any kind with its entry. */
void
TypeCompare(const Release *release, ReleaseItem *item)
{
	if (CatalogKindOf(&item->old) != item->kind)
	{
		ItemReport(item, "definition",
				   BlueprintWriteEntry(CatalogEntry(CatalogKindOf(&item->old), item->old.objectId)),
				   JsonbValueToJsonb(item->entry->place->value), true);
		item->replaced = true;
	}
	else if (item->kind == ENTRY_ENUM)
		CompareEnum(item);
	else if (item->kind == ENTRY_DOMAIN)
		DomainCompare(item);
	else
		CompositeCompare(release, item);
}

static Oid
RequestedType(const ReleaseItem *item)
{
	const char *name = item->entry->sequence->type;
	SqlType type = name != NULL ? SqlTypeResolve(name) : SqlTypeOf(INT8OID);

	if (!SqlTypeIsInteger(type))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a sequence cannot be of type %s", name),
				errhint("Use smallint, integer or bigint."));
	return type.oid;
}

/*
 * Compare a sequence, which may be missing.  Return its type and options as SQL if it is to be
 * created or changed, and otherwise NULL.  Under RELAXED, the options that the entry does not
 * state stay as they are.
 */
char *
SequenceCompare(const ReleaseItem *item)
{
	bool exists = ItemExists(item);
	bool keeps = exists && !item->comparison->strict;
	Oid had = exists ? SequenceType(item->old.objectId) : InvalidOid;
	Oid type = keeps && item->entry->sequence->type == NULL ? had : RequestedType(item);
	const SequenceOptions *actual = exists ? SequenceRead(item->old.objectId, had) : NULL;
	SequenceOptions stated = *item->entry->sequence;
	SequenceOptions *final;
	bool changes = type != had;

	for (int i = 0; keeps && i < NUM_SEQUENCE_OPTIONS; i++)
	{
		stated.values[i] = stated.given[i] ? stated.values[i] : actual->values[i];
		stated.given[i] |= actual->given[i];
	}
	final = SequenceComplete(&stated, type);
	if (SequenceContradiction(final, type) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the sequence is not possible: %s", SequenceContradiction(final, type)),
				errhint("Correct its options."));
	if (!exists)
		return psprintf("%s%s", SqlTypeName(SqlTypeOf(type)), SequenceOptionsSql(final, false));
	changes |= memcmp(actual->values, final->values, sizeof(actual->values)) != 0;
	if (changes || memcmp(actual->values, SequenceComplete(item->entry->sequence, type)->values,
						  sizeof(actual->values)) != 0)
		ItemReport(item, "options",
				   BlueprintWriteEntry(CatalogEntry(ENTRY_SEQUENCE, item->old.objectId)),
				   JsonbValueToJsonb(item->entry->place->value), changes);
	return changes ? psprintf("%s%s", SqlTypeName(SqlTypeOf(type)), SequenceOptionsSql(final, true))
				   : NULL;
}
