/*
 * compare_types.c
 *		A migration policy applied to a column's type, and inside composite types.
 *
 * This is part of the first pass of compare_columns.c.  Both sides are bound, but a
 * requested composite type need not exist yet, and then it has no OID.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compare/compare_types.h"
#include "compat.h"
#include "convert/supply.h"
#include "schema/catalog_columns.h"
#include "types/common.h"

/*
 * Can the column keep its type?  A struct without a name matches any composite type, as it
 * matches any jsonb.
 */
static bool
SameStorage(const FieldDiff *diff)
{
	return diff->cast == CAST_IDENTICAL ||
		   (diff->descends && TypeInnermost(diff->requested->type)->name == NULL);
}

/*
 * Choose the final type where the actual and the requested one differ.  STRICT takes the
 * requested one.  RELAXED takes one that holds the values of both, or returns NULL.
 */
static DataType *
ChooseType(const Comparison *comparison, const FieldDiff *diff)
{
	DataType *actual = diff->actual->type;
	DataType *requested = diff->requested->type;
	SqlType common;
	CommonChoice choice;

	if (comparison->strict)
		return requested;

	/*
	 * CommonType cannot look into structs, nor at a type that does not exist yet.  For
	 * those, go by the cast that the FieldDiff has found.
	 */
	if (diff->descends || TypeIsUncreated(requested))
		choice = CastIsSafe(diff->cast) ? COMMON_SECOND : COMMON_NONE;
	else
		choice = CommonType(actual->sql, requested->sql,
							(CommonRule){.textHolds = true, .invents = true}, &common);
	if (choice == COMMON_EITHER || choice == COMMON_FIRST)
		return actual;
	if (choice == COMMON_SECOND || (choice == COMMON_NONE && CastIsSafe(diff->cast)))
		return requested;
	if (choice == COMMON_THIRD)
		return CatalogType(common);
	return FieldIsComputed(diff->requested) ? requested : NULL;
}

/* ChooseType, with a note for the user if the actual type stays. */
static DataType *
SettleType(Comparison *comparison, const FieldDiff *diff)
{
	DataType *chosen = ChooseType(comparison, diff);

	if (chosen == diff->actual->type)
		comparison->unmet =
			lappend(comparison->unmet, psprintf("\"%s\" stays %s instead of %s", diff->path,
												TypeSql(chosen), TypeSql(diff->requested->type)));
	return chosen;
}

/* Report a difference of type, and set the change's final type, cast, retyped and unresolved. */
void
CompareColumnType(Comparison *comparison, ColumnChange *change, const FieldDiff *diff)
{
	DataType *actual = diff->actual->type;
	DataType *requested = diff->requested->type;
	DataType *chosen;

	if (SameStorage(diff))
	{
		if (diff->descends)
			CompareComposites(comparison, actual, requested, diff->path);
		return;
	}

	chosen = SettleType(comparison, diff);
	CompareReportField(comparison, diff, "type", chosen != actual);
	if (chosen == actual)
		return;
	change->retyped = true;
	change->unresolved = chosen == NULL;
	if (chosen == NULL || chosen == requested)
	{
		change->cast = diff->cast;
		change->final->type = requested;
		CompareComposites(comparison, NULL, requested, diff->path);
	}
	else
	{
		change->cast = CAST_WIDENING;
		change->final->type = chosen;
	}
}

/* Report a difference inside a composite type and, if it is required, note the change. */
static void
Decide(Comparison *comparison, const DataType *composite, const FieldDiff *diff, const char *change,
	   bool required)
{
	const char *name = (diff->actual != NULL ? diff->actual : diff->requested)->name;
	AttributeChange *attribute;

	CompareReportField(comparison, diff, change, required);
	if (!required)
		return;

	/* Several columns may have this type, but it must be changed only once. */
	foreach_ptr(AttributeChange, other, comparison->attributes)
		if (other->composite->sql.oid == composite->sql.oid && strcmp(other->change, change) == 0 &&
			strcmp(
				(other->diff->actual != NULL ? other->diff->actual : other->diff->requested)->name,
				name) == 0)
			return;
	attribute = palloc(sizeof(AttributeChange));
	*attribute = (AttributeChange){composite, diff, change};
	comparison->attributes = lappend(comparison->attributes, attribute);
}

/* An attribute has no nullability or default, so those keys are not compared. */
static void
CompareAttribute(Comparison *comparison, const DataType *composite, const FieldDiff *diff)
{
	const Field *actual = diff->actual;
	const Field *requested = diff->requested;

	if (requested == NULL)
	{
		Decide(comparison, composite, diff, "extra", comparison->strict);
		return;
	}
	if (actual == NULL)
	{
		CompareComposites(comparison, NULL, requested->type, diff->path);
		Decide(comparison, composite, diff, "missing", true);
		return;
	}

	if (!SameStorage(diff))
		Decide(comparison, composite, diff, "type", SettleType(comparison, diff) != actual->type);
	else if (diff->descends)
		CompareComposites(comparison, actual->type, requested->type, diff->path);
	else if (actual->collationOid != requested->collationOid)
		Decide(comparison, composite, diff, "collation",
			   comparison->strict || requested->collation != NULL);
	if (diff->renamed)
		Decide(comparison, composite, diff, "renamed", true);
	if (!DescriptionsSame(actual->description, requested->description))
		Decide(comparison, composite, diff, "description",
			   comparison->strict || requested->description != NULL);
}

/* Note a composite type to create, after the new types that its fields need. */
static void
NoteNewType(Comparison *comparison, const DataType *type, const char *path)
{
	foreach_ptr(DataType, other, comparison->newTypes)
		if (strcmp(other->name, type->name) == 0)
			return;
	foreach_ptr(Field, field, type->fields)
		CompareComposites(comparison, NULL, field->type, PathAppend(path, field->name));
	comparison->newTypes = lappend(comparison->newTypes, unconstify(DataType *, type));
}

/*
 * Compare the composite type inside a requested type, if it has one, with the existing
 * type.  If existing is NULL, compare with the type that has the requested name, or note
 * that it must be created.
 */
void
CompareComposites(Comparison *comparison, const DataType *existing, const DataType *requested,
				  const char *path)
{
	const DataType *wanted = TypeInnermost(requested);
	const DataType *composite;

	check_stack_depth();
	if (wanted->kind != TYPE_STRUCT || (existing == NULL && TypeLivesInJson(requested)))
		return;
	path = DiffMemberPath(requested, path);
	if (existing == NULL && TypeIsUncreated(wanted))
	{
		NoteNewType(comparison, wanted, path);
		return;
	}

	composite = existing != NULL ? TypeInnermost(existing) : CatalogType(wanted->sql);
	foreach_ptr(FieldDiff, member,
				DiffFields(composite->fields, wanted->fields,
						   NameRuleOf(comparison->requested->caseSensitive), path))
		CompareAttribute(comparison, composite, member);
}
