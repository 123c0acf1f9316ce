/*
 * merge_all.c
 *		One schema that holds many.
 *
 * Merging them two at a time would depend on their order: a later schema can
 * bring the type that holds two earlier ones, a rename, or caseSensitive.  So
 * the inputs are only tallied, by exact name, and all is decided at the end.
 * The tally grows with the distinct names, not with the number of schemas.
 *
 * The inputs are unbound, and DocumentRead has limited their depth.  The tally lives in the
 * context given to MergeAllBegin and copies all that it keeps, so an input need not outlive
 * MergeAllAdd.  Type names are looked up only at the end, under the caller's search_path.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"

#include "compat.h"
#include "merge/merge_all.h"
#include "merge/merge_keys.h"
#include "merge/merge_types.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/explode.h"
#include "schema/names.h"
#include "server/json.h"
#include "server/strings.h"
#include "types/common.h"

/* All the types that were seen at one path. */
typedef struct Variants
{
	List *primitives; /* their names, each once */
	int64 structs;	  /* how many were structs */
	char *structName; /* their composite type, if they all named the same */
	List *members;	  /* of the structs: Members, in the order first seen */
	StringMap *byName;
	struct Variants *element; /* of the arrays */
	struct Variants *key;	  /* of the maps */
	struct Variants *value;
} Variants;

/* All the fields of one name in the structs at one path. */
typedef struct Member
{
	char *name;
	int64 present; /* how many of the structs had the field */
	int64 notNull; /* in how many it was NOT NULL */
	Jsonb *keys;   /* those of OtherKeys on which all agree */
	List *formerNames;
	Variants types;
	Variants nullTypes;		  /* the types of those with onlyNull; used if all have it */
	int64 onlyNull;			  /* how many had onlyNull */
	struct Member *successor; /* the Member that it was renamed to, and added to */
} Member;

struct MergeTally
{
	MemoryContext context;
	Variants top;
	Jsonb *keys; /* the table-level keys on which all inputs agree */
	bool caseSensitive;
	int version;
	int highestFieldId;

	bool foldNames; /* match names in any case? Only in MergeAllSchema's copy */
	int memberCount;
	Size bytes;
};

static void AddVariants(MergeTally *tally, Variants *into, const Variants *from);
static Variants VariantsOf(const DataType *type);
static DataType *DecideType(MergeTally *tally, Variants *variants, const PathStep *step);

/* Begin an empty tally in a context that must last until its final use. */
MergeTally *
MergeAllBegin(MemoryContext context)
{
	MergeTally *tally = MemoryContextAllocZero(context, sizeof(MergeTally));

	tally->context = context;
	tally->version = NO_ID;
	tally->highestFieldId = NO_ID;
	return tally;
}

/*
 * Return the keys of a field that are kept only if all inputs agree on them.  They are written
 * as a field's document with a dummy name and type, so that FieldWithKeys can read them back.
 */
static Jsonb *
OtherKeys(const Field *field)
{
	Field rest = *field;

	rest.name = "_";
	rest.type = TypeMakePrimitive("_");
	rest.nullable = NULLABLE_UNSTATED;
	rest.renamedFrom = NIL;
	rest.onlyNull = false;
	return DocumentWriteField(&rest);
}

static Field *
FieldWithKeys(Jsonb *keys)
{
	JsonBuilder json = {0};

	JsonBeginArray(&json, NULL);
	JsonAddJsonb(&json, NULL, keys);
	JsonEndArray(&json);
	return linitial(DocumentRead(JsonFinish(&json))->fields);
}

/*
 * Return the tally of one struct.  For a table's columns, notNull says by position which are
 * NOT NULL, since a primary key or a sequence implies that; for nested fields it is NULL.  A
 * former name that is also the name of a field in this struct is ignored.
 */
static Variants
VariantsOfFields(List *fields, const bool *notNull)
{
	Variants variants = {.structs = 1};
	FieldIndex *index = NULL;

	foreach_ptr(Field, field, fields)
	{
		Member *member = palloc0(sizeof(Member));

		CHECK_FOR_INTERRUPTS();
		member->name = field->name;
		member->present = 1;
		member->notNull = notNull != NULL ? notNull[foreach_current_index(field)]
										  : field->nullable == NULLABLE_NO;
		member->keys = OtherKeys(field);
		member->onlyNull = field->onlyNull;
		*(field->onlyNull ? &member->nullTypes : &member->types) = VariantsOf(field->type);
		foreach_ptr(char, former, field->renamedFrom)
		{
			if (index == NULL)
				index = FieldIndexCreate(fields, false);
			if (FieldIndexCandidates(index, former) == NIL)
				member->formerNames = lappend(member->formerNames, former);
		}
		variants.members = lappend(variants.members, member);
	}
	return variants;
}

static Variants *
InnerVariants(const DataType *type)
{
	Variants *variants = palloc(sizeof(Variants));

	*variants = VariantsOf(type);
	return variants;
}

/*
 * Return the tally of one type.  It points into the type and has no index by name, so it can
 * only be passed to AddVariants as "from".
 */
static Variants
VariantsOf(const DataType *type)
{
	Variants variants;

	check_stack_depth();
	switch (type->kind)
	{
		case TYPE_STRUCT:
			variants = VariantsOfFields(type->fields, NULL);
			variants.structName = type->name;
			return variants;
		case TYPE_ARRAY:
			return (Variants){.element = InnerVariants(type->element)};
		case TYPE_MAP:
			return (Variants){.key = InnerVariants(type->key),
							  .value = InnerVariants(type->element)};
		default:
			return (Variants){.primitives = list_make1(type->name)};
	}
}

/* Copy data into the tally's context, and count it against the limit on a document's size. */
static void *
Keep(MergeTally *tally, const void *data, Size size)
{
	tally->bytes += size;
	SchemaCheckBytes(tally->bytes);
	return memcpy(MemoryContextAlloc(tally->context, size), data, size);
}

static char *
KeepString(MergeTally *tally, const char *string)
{
	return string != NULL ? Keep(tally, string, strlen(string) + 1) : NULL;
}

static void
AddNames(MergeTally *tally, List **names, List *more)
{
	foreach_ptr(char, name, more)
	{
		MemoryContext previous = MemoryContextSwitchTo(tally->context);

		CHECK_FOR_INTERRUPTS();
		if (!StringsContain(*names, name))
			*names = lappend(*names, KeepString(tally, name));
		MemoryContextSwitchTo(previous);
	}
}

static bool
SameJson(Jsonb *a, Jsonb *b)
{
	return datumIsEqual(PointerGetDatum(a), PointerGetDatum(b), false, -1);
}

/*
 * Reduce the object *kept to the keys that have the same value in "given".  If *kept is NULL,
 * it becomes a copy of "given".  The old object can be freed because JsonFinish has copied its
 * values.
 */
static void
Agree(MergeTally *tally, Jsonb **kept, Jsonb *given)
{
	JsonBuilder json = {0};

	if (*kept != NULL && SameJson(*kept, given))
		return;
	if (*kept != NULL)
	{
		JsonBeginObject(&json, NULL);
		foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(*kept)))
		{
			JsonbValue *other = getKeyJsonValueFromContainer(&given->root, member->key,
															 (int) strlen(member->key), NULL);

			if (other != NULL &&
				compareJsonbContainers(&JsonbValueToJsonb(other)->root,
									   &JsonbValueToJsonb(&member->value)->root) == 0)
				JsonAddValue(&json, member->key, other);
		}
		JsonEndObject(&json);
		given = JsonFinish(&json);
		tally->bytes -= VARSIZE(*kept);
		pfree(*kept);
	}
	*kept = Keep(tally, given, VARSIZE(given));
}

static Member *
FindMember(const MergeTally *tally, const Variants *variants, const char *name)
{
	if (variants->byName == NULL)
		return NULL;
	return StringMapGet(variants->byName, tally->foldNames ? NameFold(name) : name);
}

static Member *
NewMember(MergeTally *tally, Variants *variants, const char *name)
{
	MemoryContext previous = MemoryContextSwitchTo(tally->context);
	Member *member = palloc0(sizeof(Member));

	member->name = KeepString(tally, name);
	if (variants->byName == NULL)
		variants->byName = StringMapCreate(0);
	StringMapAdd(variants->byName, tally->foldNames ? NameFold(name) : member->name, member);
	variants->members = lappend(variants->members, member);
	tally->memberCount++;
	MemoryContextSwitchTo(previous);
	return member;
}

static void
AddMember(MergeTally *tally, Member *into, const Member *from)
{
	into->present += from->present;
	into->notNull += from->notNull;
	Agree(tally, &into->keys, from->keys);
	AddNames(tally, &into->formerNames, from->formerNames);
	AddVariants(tally, &into->types, &from->types);
	AddVariants(tally, &into->nullTypes, &from->nullTypes);
	into->onlyNull += from->onlyNull;
}

static void
AddInner(MergeTally *tally, Variants **into, const Variants *from)
{
	if (from == NULL)
		return;
	if (*into == NULL)
		*into = MemoryContextAllocZero(tally->context, sizeof(Variants));
	AddVariants(tally, *into, from);
}

/* Add one tally to another.  All that "into" keeps is copied into the tally's context. */
static void
AddVariants(MergeTally *tally, Variants *into, const Variants *from)
{
	check_stack_depth();
	AddNames(tally, &into->primitives, from->primitives);
	AddInner(tally, &into->element, from->element);
	AddInner(tally, &into->key, from->key);
	AddInner(tally, &into->value, from->value);
	if (from->structs == 0)
		return;

	if (into->structs == 0)
		into->structName = KeepString(tally, from->structName);
	else if (!StringsSame(into->structName, from->structName))
		into->structName = NULL;
	into->structs += from->structs;
	foreach_ptr(Member, member, from->members)
	{
		Member *known = FindMember(tally, into, member->name);

		CHECK_FOR_INTERRUPTS();
		AddMember(tally, known != NULL ? known : NewMember(tally, into, member->name), member);
	}
}

/* Add an unbound schema to the tally, which keeps no pointer into it. */
void
MergeAllAdd(MergeTally *tally, const Schema *schema)
{
	List *exploded = ExplodeFields(schema->fields);
	Schema rest = *schema;
	Variants variants;

	ExplodeRefuseDuplicates(exploded, schema->caseSensitive, "in the schema");
	variants = VariantsOfFields(schema->fields, ExplodeNotNull(schema));
	AddVariants(tally, &tally->top, &variants);
	SchemaCheckFieldCount(tally->memberCount);

	rest.fields = NIL;
	Agree(tally, &tally->keys, DocumentWrite(&rest));
	tally->caseSensitive |= schema->caseSensitive;
	tally->version = Max(tally->version, schema->version);
	tally->highestFieldId =
		MergeHighestId(exploded, Max(tally->highestFieldId, schema->highestFieldId));
}

static Member *
LastSuccessor(Member *member)
{
	while (member->successor != NULL)
		member = member->successor;
	return member;
}

/*
 * Where one Member's name is a former name of another, add the old Member to the new one, its
 * successor.  If the two names together occur more often than their struct does, some input had
 * both, so they are different fields and stay apart.  A name that is renamed to two fields is
 * an error.
 */
static void
FollowRenames(MergeTally *tally, Variants *variants, const PathStep *step)
{
	foreach_ptr(Member, member, variants->members)
	{
		foreach_ptr(char, former, member->formerNames)
		{
			Member *old = FindMember(tally, variants, former);
			Member *new = LastSuccessor(member);

			/* Both ends of a new link have no successor yet, so the links cannot form a cycle. */
			if (old == NULL || old == new || old->successor != NULL ||
				old->present + new->present > variants->structs)
				continue;
			AddMember(tally, new, old);
			old->successor = new;
		}
	}
	foreach_ptr(Member, member, variants->members)
	{
		foreach_ptr(char, former, member->formerNames)
		{
			Member *old = FindMember(tally, variants, former);

			if (old != NULL && old->successor != NULL &&
				LastSuccessor(old) != LastSuccessor(member))
				ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
						errmsg("%s: it is renamed to both \"%s\" and \"%s\"",
							   MergePlace(&(PathStep){step, old->name}), LastSuccessor(old)->name,
							   member->name),
						errhint("Keep one rename, and give the other field a \"using\"."));
		}
	}
}

/*
 * Choose the type of a field that has onlyNull in every input.  Sources give such a field
 * different types, and any of them will do, so take the first by name, whatever the order of
 * the inputs.
 */
static DataType *
DecideNullType(MergeTally *tally, Variants *variants, const PathStep *step)
{
	StringsSort(variants->primitives);
	return variants->primitives != NIL ? TypeMakePrimitive(linitial(variants->primitives))
									   : DecideType(tally, variants, step);
}

/* Turn the Members of the structs at one path into Fields.  This changes the tally. */
static List *
DecideFields(MergeTally *tally, Variants *variants, const PathStep *parent)
{
	List *fields = NIL;
	List *oldNames = NIL;

	FollowRenames(tally, variants, parent);
	foreach_ptr(Member, member, variants->members)
	{
		Field *field;

		if (member->successor != NULL)
		{
			oldNames = lappend(oldNames, member->name);
			continue;
		}
		field = FieldWithKeys(member->keys);
		field->name = member->name;
		field->onlyNull = member->onlyNull == member->present;
		field->type =
			field->onlyNull
				? DecideNullType(tally, &member->nullTypes, &(PathStep){parent, member->name})
				: DecideType(tally, &member->types, &(PathStep){parent, member->name});
		field->nullable = NULLABLE_NO;
		if (member->notNull < variants->structs)
			MergeMakeNullable(field);
		foreach_ptr(char, former, member->formerNames)
		{
			Member *old = FindMember(tally, variants, former);

			if (old == NULL || old->successor != NULL)
				field->renamedFrom = lappend(field->renamedFrom, former);
		}

		/*
		 * The inputs may agree on "sequence" or "virtual", but not on the key that it depends
		 * on.
		 */
		if (field->identity == '\0' && !MergeIsSerial(field->type))
			field->sequence = NULL;
		field->virtual &= field->generatedSql != NULL;
		fields = lappend(fields, field);
	}
	MergeRefuseOldNames(fields, oldNames);
	return fields;
}

/* Was any of the arrays one that lives in jsonb: of nameless structs, of maps or of arrays? */
static bool
HasArrayInJson(const Variants *variants)
{
	const Variants *element = variants->element;

	return element != NULL && ((element->structs > 0 && element->structName == NULL) ||
							   element->key != NULL || element->element != NULL);
}

/* An array that lives in jsonb does not move to jsonb[] because its elements became jsonb. */
static DataType *
DecideArray(MergeTally *tally, Variants *variants, const PathStep *step)
{
	bool inJson = HasArrayInJson(variants);
	DataType *element = DecideType(tally, variants->element, &(PathStep){step, "element"});

	return inJson && element->kind == TYPE_PRIMITIVE ? element : TypeMakeSpelledArray(element);
}

/* Add to the list one type for the structs, one for the arrays and one for the maps. */
static List *
DecideNested(MergeTally *tally, Variants *variants, const PathStep *step, List *types)
{
	DataType *type;

	if (variants->structs > 0)
	{
		type = TypeMakeStruct(DecideFields(tally, variants, step));
		type->name = variants->structName;
		types = lappend(types, type);
	}
	if (variants->element != NULL)
		types = lappend(types, DecideArray(tally, variants, step));
	if (variants->key != NULL)
	{
		type = DecideType(tally, variants->key, &(PathStep){step, "key"});
		type = TypeMakeMap(type, DecideType(tally, variants->value, &(PathStep){step, "value"}));
		types = lappend(types, type);
	}
	return types;
}

/* Can a column of the type "wide" hold every value of "narrow"? */
static bool
Holds(const DataType *wide, const DataType *narrow, const PathStep *step)
{
	/*
	 * The SQL types cannot decide these cases: all nested types that live in jsonb have the
	 * same one, and so have all named structs.  Such a type holds only itself.
	 */
	if (MergeLivesInJson(wide) || (wide->kind == TYPE_STRUCT && narrow->kind == TYPE_STRUCT))
		return wide == narrow;
	return MergeWidens(MergeSqlType(narrow, step), MergeSqlType(wide, step));
}

/* Return the type that holds the others, or else the narrowest that all widen to, or fail. */
static DataType *
TypeForAll(List *types, const PathStep *step)
{
	DataType *common = linitial(types);

	if (list_length(types) == 1)
		return common;
	foreach_ptr(DataType, type, types)
		if (Holds(type, common, step))
			common = type;
	foreach_ptr(DataType, type, types)
	{
		SqlType sql = {InvalidOid, -1};

		if (Holds(common, type, step))
			continue;
		if (MergeLivesInJson(common) ||
			CommonType(MergeSqlType(common, step), MergeSqlType(type, step),
					   (CommonRule){.invents = true}, &sql) == COMMON_NONE)
			MergeRefuse(common, type, step, "There is no type that both widen to.",
						"Give the field one type in all the schemas.");
		common = TypeMakePrimitive(SqlTypeName(sql));
	}
	return MergeWithoutSerial(common);
}

/*
 * Forget the nested types that live in jsonb.  The caller has found a primitive that holds any
 * jsonb, and so holds them all, even those that could not be merged with each other.
 */
static void
ForgetFormsInJson(Variants *variants)
{
	if (variants->structName == NULL)
		variants->structs = 0;
	if (HasArrayInJson(variants))
		variants->element = NULL;
	variants->key = NULL;
}

/*
 * Decide the one type for all that were seen at a path.  If some are nested, the name of a
 * composite or array type is expanded, to merge with them.  The names are sorted so that the
 * order of the inputs does not matter.
 */
static DataType *
DecideType(MergeTally *tally, Variants *variants, const PathStep *step)
{
	bool nested = variants->structs > 0 || variants->element != NULL || variants->key != NULL;
	List *types = NIL;

	check_stack_depth();
	StringsSort(variants->primitives);
	foreach_ptr(char, name, variants->primitives)
	{
		DataType *type = TypeMakePrimitive(name);

		if (nested)
			type = MergeExpand(type, step);
		if (type->kind == TYPE_PRIMITIVE)
			types = lappend(types, type);
		else
			AddVariants(tally, variants, InnerVariants(type));
	}
	foreach_ptr(DataType, type, types)
		if (nested && MergeWidens(SqlTypeOf(JSONBOID), MergeSqlType(type, step)))
			ForgetFormsInJson(variants);
	return TypeForAll(DecideNested(tally, variants, step, types), step);
}

/* Keep an id on the first field that has it.  The others get fresh ids, if any input had ids. */
static void
DecideIds(Schema *schema, int highest)
{
	StringMap *taken = StringMapCreate(0);

	foreach_ptr(ExplodedField, entry, ExplodeFields(schema->fields))
		if (entry->field->id == NO_ID ||
			StringMapAdd(taken, psprintf("%d", entry->field->id), entry) != NULL)
			entry->field->id = PENDING_ID;
	schema->highestFieldId = MergeNumberFields(schema->fields, highest);
}

/*
 * Return the schema that holds all those added so far, of which there must be at least one.
 * Deciding changes a tally, and a window aggregate may add more rows afterwards, so this works
 * on a copy in the current context.  Making the copy also joins the names that differ only in
 * case, unless an input was caseSensitive.
 */
Schema *
MergeAllSchema(const MergeTally *tally)
{
	MergeTally *copy = MergeAllBegin(CurrentMemoryContext);
	Schema *schema = DocumentRead(tally->keys);

	copy->foldNames = !tally->caseSensitive;
	AddVariants(copy, &copy->top, &tally->top);
	schema->fields = DecideFields(copy, &copy->top, NULL);
	schema->caseSensitive = tally->caseSensitive;
	schema->version = tally->version;
	DecideIds(schema, tally->highestFieldId);
	return schema;
}
