/*
 * merge.c
 *		Merging an incoming schema into a base.
 *
 * Each step returns the base's own node if it changes nothing, and else a new
 * one.  The base is never changed; the incoming tree is used up.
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

/* Choose between two types of which at least one is a primitive. */
static DataType *
ChooseType(const Merger *merger, DataType *base, DataType *incoming, const PathStep *step)
{
	SqlType from = MergeSqlType(base, step);
	SqlType to = MergeSqlType(incoming, step);
	SqlType common;
	CommonChoice choice = CommonType(from, to, (CommonRule){0}, &common);
	bool baseHolds = choice == COMMON_FIRST;
	CastKind kind = CastClassify(from, to);

	/* Of two that hold each other the base stays, but plain jsonb holds more than a form in it. */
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

/* The innermost type of a column, which its collation and format are about. */
static SqlType
ValueType(const DataType *type, const PathStep *step)
{
	return SqlTypeBase(MergeSqlType(MergeLivesInJson(type) ? type : TypeInnermost(type), step));
}

/* The field stays a serial or an identity, or stays none, whatever the incoming one is. */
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

/* Where one of the base's keys does not suit the new type, the incoming field's takes its place. */
static void
RefitKeys(Field *field, const Field *base, const Field *incoming, const PathStep *step)
{
	SqlType from;
	SqlType to;
	bool otherCategory;

	if (field->collation == NULL && field->format == NULL && field->defaultSql == NULL)
		return;
	from = ValueType(base->type, step);
	to = ValueType(field->type, step);
	otherCategory = TypeCategory(from.oid) != TypeCategory(to.oid);
	if (!type_is_collatable(to.oid))
		field->collation = NULL;
	if (field->format != NULL && (otherCategory || !MergeWidens(from, to)))
		field->format = incoming->format;
	if (field->defaultSql != NULL && otherCategory && !MergeWidens(from, to))
		field->defaultSql = incoming->defaultSql;
}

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

/* A new field forgets the former names that the base uses for other fields. */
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

static List *
Match(const Merger *merger, List *actual, List *requested, const PathStep *step)
{
	List *pairs = NIL;

	AT_PLACE(step != NULL ? MergePlace(step) : "cannot merge the fields", NULL,
			 pairs = MatchFields(actual, requested, merger->caseSensitive, NULL));
	return pairs;
}

/*
 * FieldPairs with the base's fields as the actual ones.  An incoming field may
 * be older than the base, and still have a name that the base has renamed.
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
	if (incomingForm != incoming)
		foreach_ptr(ExplodedField, entry, ExplodeType(incomingForm))
			entry->field->id = PENDING_ID;
	merged = MergeNested(merger, baseForm, incomingForm, step);
	return merged == baseForm ? base : merged;
}

/* The incoming ids belong to another numbering. */
static void
PrepareIncoming(List *exploded, bool caseSensitive, const char *context)
{
	ExplodeRefuseDuplicates(exploded, caseSensitive, context);
	foreach_ptr(ExplodedField, entry, exploded)
		entry->field->id = PENDING_ID;
}

/* The result is the base itself if nothing changes. */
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

/* Likewise for two types on their own. */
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
