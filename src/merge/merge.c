/*
 * merge.c
 *		Merging an incoming schema into a base.
 *
 * Both trees are unbound, and DocumentRead has limited their depth.  Type names are looked up
 * under the caller's search_path, and only where the two sides differ.
 *
 * Each function returns the base's own node if the merge changes nothing in it, and otherwise
 * another node, so callers detect a change by comparing pointers.  The base is never changed.
 * The incoming tree is changed, and parts of it go into the result.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/match.h"
#include "merge/merge.h"
#include "merge/merge_keys.h"
#include "merge/merge_types.h"
#include "schema/explode.h"
#include "schema/names.h"
#include "server/errors.h"
#include "types/common.h"
#include "types/lattice.h"

#define SAME_TYPE_HINT "Give both the same type, or one of them another name."

typedef struct Merger
{
	MergeOptions options;
	bool caseSensitive;
} Merger;

static DataType *MergeType(const Merger *merger, DataType *base, DataType *incoming,
						   const PathStep *step);

/* Choose between two types of which at least one is a primitive, or raise an error. */
static DataType *
ChooseType(const Merger *merger, DataType *base, DataType *incoming, const PathStep *step)
{
	SqlType from = MergeSqlType(base, step);
	SqlType to = MergeSqlType(incoming, step);
	SqlType common;
	CommonChoice choice = CommonType(from, to, (CommonRule){0}, &common);
	bool baseHolds = choice == COMMON_FIRST;
	CastKind kind = CastClassify(from, to);

	/*
	 * If each type holds the other, the base stays.  The exception is a nested type that lives
	 * in jsonb: its column is jsonb too, but plain jsonb allows more values, so that wins.
	 */
	if (choice == COMMON_EITHER)
		return MergeLivesInJson(base) ? incoming : base;
	if (choice == COMMON_SECOND)
		return incoming;
	if (baseHolds && merger->options.keepWider)
		return base;
	if (kind == CAST_IMPOSSIBLE && !baseHolds)
		MergeRefuse(base, incoming, step, "There is no cast to the incoming type.", SAME_TYPE_HINT);
	if (kind == CAST_IMPOSSIBLE || !merger->options.allowExplicitCast)
		MergeRefuse(
			base, incoming, step,
			psprintf("The cast to the incoming type is %s, not a widening.", CastKindName(kind)),
			baseHolds ? "Pass keep_wider => true to keep the base's type."
					  : "Pass allow_explicit_cast => true to take the incoming type.");
	return incoming;
}

/* Return the innermost type of a column, which is what its collation and format apply to. */
static SqlType
ValueType(const DataType *type, const PathStep *step)
{
	return SqlTypeBase(MergeSqlType(MergeLivesInJson(type) ? type : TypeInnermost(type), step));
}

/*
 * After a change of type, keep the field a serial or an identity if the base is one, and keep
 * it from becoming a serial if the base is not.  A sequence needs an integer type.
 */
static void
KeepSequence(Field *field, const Field *base, const PathStep *step)
{
	SqlType type;

	field->type = MergeWithoutSerial(field->type);
	if (!MergeIsSerial(base->type) && base->identity == '\0')
		return;
	type = MergeSqlType(field->type, step);
	if (!SqlTypeIsInteger(type))
		MergeRefuse(base->type, field->type, step,
					"The base's field has a sequence, which needs an integer type.",
					"Make it a plain integer in the base schema first.");
	if (MergeIsSerial(base->type))
		field->type = TypeMakePrimitive(SqlTypeSerialName(type.oid));
}

/*
 * After a change of type, drop a collation that the new type cannot take.  Replace a format or
 * a default that may no longer suit it by the incoming field's, or by none.
 */
static void
RefitKeys(Field *field, const Field *base, const Field *incoming, const PathStep *step)
{
	SqlType from;
	SqlType to;
	bool otherCategory;

	if (field->collation == NULL && field->format == NIL && field->defaultSql == NULL)
		return;
	from = ValueType(base->type, step);
	to = ValueType(field->type, step);
	otherCategory = TypeCategory(from.oid) != TypeCategory(to.oid);
	if (!type_is_collatable(to.oid))
		field->collation = NULL;
	if (field->format != NIL && (otherCategory || !MergeWidens(from, to)))
		field->format = incoming->format;
	if (field->defaultSql != NULL && otherCategory && !MergeWidens(from, to))
		field->defaultSql = incoming->defaultSql;
}

/* Merge two paired fields.  The type of a field with onlyNull gives way to the other's. */
static Field *
MergeField(const Merger *merger, Field *base, const Field *incoming, bool renamed,
		   const PathStep *parent)
{
	PathStep step = {parent, base->name};
	bool typed = base->onlyNull && !incoming->onlyNull;
	DataType *type = incoming->onlyNull ? base->type
					 : typed			? incoming->type
										: MergeType(merger, base->type, incoming->type, &step);
	Field *field;

	if (type == base->type && !renamed)
		return base;
	field = FieldCopy(base);
	field->onlyNull &= !typed;
	if (renamed)
	{
		field->name = incoming->name;
		field->renamedFrom = MergeFormerNames(
			field->name, lcons(base->name, list_copy(base->renamedFrom)), incoming->renamedFrom);
	}
	if (type != base->type)
	{
		field->type = type;
		KeepSequence(field, base, &step);
		RefitKeys(field, base, incoming, &step);
	}
	return field;
}

/*
 * Prepare an incoming field that the base lacks.  It becomes nullable, since the base's rows
 * have no value for it, and loses the former names that are names of the base's fields.
 */
static Field *
NewField(Field *field, FieldIndex *base)
{
	List *formerNames = NIL;

	foreach_ptr(char, former, field->renamedFrom)
		if (FieldIndexCandidates(base, former) == NIL)
			formerNames = lappend(formerNames, former);
	field->renamedFrom = formerNames;
	MergeMakeNullable(field);
	return field;
}

/* MatchFields, with the place added to its errors.  AT_PLACE throws each of them again. */
static List *
Match(const Merger *merger, List *actual, List *requested, const PathStep *step)
{
	List *pairs = NIL;

	AT_PLACE(step != NULL ? MergePlace(step) : "cannot merge the fields", NULL,
			 pairs = MatchFields(actual, requested, NameRuleOf(merger->caseSensitive), NULL));
	return pairs;
}

/*
 * Return a FieldPair for each incoming field, with the base's field, if any, as the actual one.
 * An incoming field may be older than the base, and still have a name that the base has
 * renamed.  So the fields that are left over are matched again the other way round, by the
 * base's renamedFrom.
 */
static List *
PairFields(const Merger *merger, List *base, List *incoming, const PathStep *step)
{
	List *pairs = NIL;
	List *renamedInBase = NIL;
	List *onlyIncoming = NIL;
	List *added = NIL;
	List *oldNames = NIL;

	foreach_ptr(FieldPair, pair, Match(merger, base, incoming, step))
	{
		if (pair->actual == NULL)
			onlyIncoming = lappend(onlyIncoming, pair->requested);
		else if (pair->requested != NULL)
			pairs = lappend(pairs, pair);
		else if (pair->actual->renamedFrom != NIL)
			renamedInBase = lappend(renamedInBase, pair->actual);
	}
	if (onlyIncoming == NIL)
		return pairs;
	foreach_ptr(FieldPair, pair, Match(merger, onlyIncoming, renamedInBase, step))
	{
		/* Swap the sides back.  This is no rename, since the base's newer name stays. */
		*pair = (FieldPair){.actual = pair->requested, .requested = pair->actual};
		if (pair->requested == NULL)
			continue;
		pairs = lappend(pairs, pair);
		if (pair->actual == NULL)
			added = lappend(added, pair->requested);
		else
			oldNames = lappend(oldNames, pair->requested->name);
	}
	MergeRefuseOldNames(added, oldNames);
	return pairs;
}

/* Return the base's fields, merged and in their order, followed by the new ones. */
static List *
MergeFields(const Merger *merger, List *base, List *incoming, const PathStep *step)
{
	FieldIndex *index = FieldIndexCreate(base, merger->caseSensitive);
	List *merged = list_copy(base);
	bool changed = false;

	foreach_ptr(FieldPair, pair, PairFields(merger, base, incoming, step))
	{
		Field *field;

		CHECK_FOR_INTERRUPTS();
		if (pair->actual == NULL)
		{
			merged = lappend(merged, NewField(pair->requested, index));
			changed = true;
			continue;
		}
		field = MergeField(merger, pair->actual, pair->requested, pair->renamed, step);
		if (field != pair->actual)
		{
			lfirst(list_nth_cell(merged, FieldIndexPosition(index, pair->actual))) = field;
			changed = true;
		}
	}
	return changed ? merged : base;
}

/* Merge two structs, two arrays or two maps. */
static DataType *
MergeNested(const Merger *merger, DataType *base, DataType *incoming, const PathStep *step)
{
	PathStep keyStep = {step, "key"};
	PathStep elementStep = {step, base->kind == TYPE_MAP ? "value" : "element"};
	DataType *type = palloc(sizeof(DataType));

	Assert(base->kind == incoming->kind && base->kind != TYPE_PRIMITIVE);
	*type = *base;
	type->spelling = NULL;
	if (base->kind == TYPE_STRUCT)
	{
		type->fields = MergeFields(merger, base->fields, incoming->fields, step);
		return type->fields == base->fields ? base : type;
	}
	if (base->kind == TYPE_MAP)
		type->key = MergeType(merger, base->key, incoming->key, &keyStep);
	type->element = MergeType(merger, base->element, incoming->element, &elementStep);
	if (type->key == base->key && type->element == base->element)
		return base;

	/* An array that lives in jsonb does not move to jsonb[] because its elements became jsonb. */
	if (MergeLivesInJson(base) && type->element->kind == TYPE_PRIMITIVE &&
		type->kind == TYPE_ARRAY && SqlTypeIsJson(MergeSqlType(type->element, &elementStep)))
		return type->element;
	return type->key == incoming->key && type->element == incoming->element ? incoming : type;
}

static DataType *
MergeType(const Merger *merger, DataType *base, DataType *incoming, const PathStep *step)
{
	DataType *baseForm;
	DataType *incomingForm;
	DataType *merged;

	check_stack_depth();
	if (base->kind == TYPE_PRIMITIVE && incoming->kind == TYPE_PRIMITIVE)
		return strcmp(base->name, incoming->name) == 0 ? base
													   : ChooseType(merger, base, incoming, step);

	baseForm = MergeExpand(base, step);
	incomingForm = MergeExpand(incoming, step);
	if (baseForm->kind == TYPE_PRIMITIVE || incomingForm->kind == TYPE_PRIMITIVE)
		return ChooseType(merger, base, incoming, step);
	if (baseForm->kind != incomingForm->kind)
		MergeRefuse(base, incoming, step, "A struct, an array or a map merges with its own kind.",
					SAME_TYPE_HINT);

	/* Fields that come from the catalog's composite type need ids, like any incoming field. */
	if (incomingForm != incoming)
		foreach_ptr(ExplodedField, entry, ExplodeType(incomingForm))
			entry->field->id = PENDING_ID;
	merged = MergeNested(merger, baseForm, incomingForm, step);
	return merged == baseForm ? base : merged;
}

/* Refuse duplicate names, and mark the incoming ids to be replaced: they are not the base's. */
static void
PrepareIncoming(List *exploded, bool caseSensitive, const char *context)
{
	ExplodeRefuseDuplicates(exploded, caseSensitive, context);
	foreach_ptr(ExplodedField, entry, exploded)
		entry->field->id = PENDING_ID;
}

/* Merge incoming, which is used up, into base.  Return base itself if nothing changes. */
Schema *
MergeSchemas(Schema *base, Schema *incoming, MergeOptions options)
{
	Merger merger = {options, base->caseSensitive || incoming->caseSensitive};
	List *exploded = ExplodeFields(base->fields);
	Schema *merged = SchemaMake(NIL);

	ExplodeRefuseDuplicates(exploded, base->caseSensitive, "in the base schema");
	PrepareIncoming(ExplodeFields(incoming->fields), incoming->caseSensitive,
					"in the incoming schema");
	*merged = *base;
	merged->fields = MergeFields(&merger, base->fields, incoming->fields, NULL);
	if (merged->fields == base->fields)
		return base;

	merged->caseSensitive |= incoming->caseSensitive && FieldsNeedCase(merged->fields);
	MergeFollowNames(merged, base);
	merged->highestFieldId =
		MergeNumberFields(merged->fields, MergeHighestId(exploded, base->highestFieldId));
	if (base->version != NO_ID)
		merged->version = MergeNextNumber(base->version, "version");
	return merged;
}

/* Like MergeSchemas, for two types on their own.  Names match without regard to case. */
DataType *
MergeTypes(DataType *base, DataType *incoming, MergeOptions options)
{
	Merger merger = {options, false};
	List *exploded = ExplodeType(base);
	int highest = MergeHighestId(exploded, NO_ID);
	DataType *merged;

	ExplodeRefuseDuplicates(exploded, false, "in the base type");
	PrepareIncoming(ExplodeType(incoming), false, "in the incoming type");
	merged = MergeType(&merger, base, incoming, NULL);
	MergeNumberType(merged, &highest);
	return merged;
}
