/*
 * blueprint.c
 *		From a JSON document to a Blueprint.
 *
 * As in document_read.c, only the form is checked.  The Blueprint points into the document.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "miscadmin.h"

#include "compat.h"
#include "schema/blueprint.h"
#include "schema/document_read.h"
#include "schema/fittings_document.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/relation.h"
#include "server/strings.h"

/* A list of a blueprint, and the keys of its entries. */
static const struct
{
	const char *key;
	const char *word;
	const char *entryKeys[16];
} kinds[] = {
#define COMMON_KEYS "name", "absent", "description"
#define TYPE_KEYS                                                                               \
	{                                                                                           \
		COMMON_KEYS, "grants", "renamedFrom", "labels", "renamedLabels", "definition", "fields" \
	}
	[ENTRY_SCHEMA] = {"schemas", "schema", {COMMON_KEYS, "grants"}},
	[ENTRY_EXTENSION] = {"extensions", "extension", {COMMON_KEYS, "schema"}},
	[ENTRY_ENUM] = {"types", "type", TYPE_KEYS},
	[ENTRY_DOMAIN] = {"types", "domain", TYPE_KEYS},
	[ENTRY_COMPOSITE] = {"types", "type", TYPE_KEYS},
	[ENTRY_SEQUENCE] = {"sequences",
						"sequence",
						{COMMON_KEYS, "grants", "renamedFrom", "type", SEQUENCE_KEYS}},
	[ENTRY_FUNCTION] = {"functions", "function", {COMMON_KEYS, "grants", "definition"}},
	[ENTRY_TABLE] = {"tables", "table"},
	[ENTRY_VIEW] = {"views",
					"view",
					{COMMON_KEYS, "grants", "renamedFrom", "query", "materialized", "options",
					 "indexes", "triggers", "fields", "source", "requested", "lateBinding"}},
};

#define LIST_KEYS "schemas", "extensions", "types", "sequences", "functions", "tables", "views"

/* The keys that "complete" has a say in. */
static const char *const completedKeys[] = {
	LIST_KEYS,	  "primaryKey",	 "indexes",	 "constraints", "partitionBy",
	"partitions", "description", "sequence", FITTING_KEYS,	NULL};

/* The key of the list that holds such entries. */
const char *
EntryListKey(EntryKind kind)
{
	return kinds[kind].key;
}

/* The kind as messages and diff_all call it. */
const char *
EntryWord(EntryKind kind)
{
	return kinds[kind].word;
}

bool
EntryIsType(EntryKind kind)
{
	return kind == ENTRY_ENUM || kind == ENTRY_DOMAIN || kind == ENTRY_COMPOSITE;
}

/* Does an absent key stand for none? */
static bool
Completes(const Blueprint *blueprint, const char *key)
{
	return blueprint->complete && !StringsContain(blueprint->ignored, key);
}

/* Does the blueprint say which objects of this kind there are to be? */
bool
BlueprintManages(const Blueprint *blueprint, EntryKind kind)
{
	return kind != ENTRY_OTHER && (StringsContain(blueprint->keys, kinds[kind].key) ||
								   Completes(blueprint, kinds[kind].key));
}

/* Is the unbound field a serial or an identity? */
static bool
HasSequence(const Field *field)
{
	return field->identity != '\0' ||
		   (field->type->kind == TYPE_PRIMITIVE && OidIsValid(SqlTypeOfSerial(field->type->name)));
}

static void
CompleteSequence(const Blueprint *blueprint, Field *field)
{
	if (field->sequence == NULL)
		field->sequence = palloc0(sizeof(SequenceOptions));
	if (field->sequence->parts == NULL)
		field->sequence->parts = SchemaMake(NIL);
	field->sequence->usualName = true;
	field->sequence->parts->managesDescription |= Completes(blueprint, "description");
	field->sequence->parts->fittings.manages[FITTING_GRANTS] |= Completes(blueprint, "grants");
}

/* Let a table or partition of a complete blueprint manage the keys that it leaves out. */
static void
CompleteTable(const Blueprint *blueprint, Schema *table)
{
	static const char *const objectKeys[] = {"primaryKey", "indexes", "constraints"};
	TableObject *key = SchemaPrimaryKey(table);

	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++)
		table->managesObjects[kind] |= Completes(blueprint, objectKeys[kind]);
	if (!table->fittings.manages[FITTING_REPLICA_IDENTITY])
		table->fittings.replicaIdentity = REPLICA_IDENTITY_DEFAULT;
	for (int fitting = 0; fitting < NUM_FITTING_KEYS; fitting++)
		table->fittings.manages[fitting] |= Completes(blueprint, FittingsKeyName(fitting));
	table->managesPartitioning |= Completes(blueprint, "partitionBy");
	table->managesPartitions |= Completes(blueprint, "partitions");
	table->describesParts = Completes(blueprint, "description");
	table->managesDescription |= table->describesParts;
	if (key != NULL && key->name == NULL && Completes(blueprint, "primaryKey"))
		key->name = makeObjectName(strVal(llast(NameParse(table->name))), NULL, "pkey");
	foreach_ptr(Field, field, Completes(blueprint, "sequence") ? table->fields : NIL)
		if (HasSequence(field))
			CompleteSequence(blueprint, field);
	foreach_ptr(Schema, partition, table->partitions)
		CompleteTable(blueprint, partition);
}

/* The Grants that the server gives such an object by itself. */
List *
EntryUsualGrants(EntryKind kind)
{
	Grant *grant = palloc0(sizeof(Grant));

	*grant = (Grant){"public", list_make1(kind == ENTRY_FUNCTION ? "EXECUTE" : "USAGE")};
	return kind == ENTRY_FUNCTION || EntryIsType(kind) ? list_make1(grant) : NIL;
}

/*
 * Like CompleteTable, for an entry that is no table.  The server gives extensions and some schemas
 * descriptions and grants of their own, so those entries are left alone.
 */
static void
CompleteParts(const Blueprint *blueprint, const Entry *entry, Schema *parts)
{
	bool *manages = parts->fittings.manages;

	if (entry->kind == ENTRY_EXTENSION ||
		(entry->kind == ENTRY_SCHEMA &&
		 (strcmp(entry->name, "public") == 0 || strcmp(entry->name, CURRENT_SCHEMA_NAME) == 0)))
		return;
	parts->describesParts = Completes(blueprint, "description");
	parts->managesDescription |= parts->describesParts;
	if (!manages[FITTING_GRANTS])
		parts->fittings.grants = EntryUsualGrants(entry->kind);
	manages[FITTING_GRANTS] |= Completes(blueprint, "grants");
	if (entry->kind != ENTRY_VIEW)
		return;
	parts->managesObjects[OBJECT_KIND_INDEX] |= Completes(blueprint, "indexes");
	manages[FITTING_TRIGGERS] |= Completes(blueprint, "triggers");
	manages[FITTING_OPTIONS] |= Completes(blueprint, "options");
}

/* A view's columns have their types from its query, so its fields say only what else they have. */
static List *
ReadViewFields(const Place *place)
{
	static const char *const keys[] = {"name", "description", "default", NULL};
	List *fields = NIL;

	foreach_ptr(JsonMember, element, PlaceArray(place))
	{
		Place object = MEMBER_PLACE(place, element);
		Field *field = FieldMake("", TypeMakePrimitive(""));

		foreach_ptr(JsonMember, member, PlaceObject(&object))
		{
			Place at = MEMBER_PLACE(&object, member);
			char **values[] = {&field->name, &field->description, &field->defaultSql};
			int key = PlaceKey(&at, keys);

			if (at.value->type != jbvNull)
				*values[key] = PlaceScalar(&at);
		}
		PlaceRequired(&object, "name");
		fields = lappend(fields, field);
	}
	FieldsRefuseDuplicates(fields, true, psprintf("at %s", PlaceText(place)));
	return fields;
}

/*
 * Read the keys that a table's document has too.  Binding changes the result, so each use needs
 * its own.
 */
Schema *
EntryReadParts(const Blueprint *blueprint, const Entry *entry)
{
	static const char *const shared[] = {"description", "grants",	"options",
										 "indexes",		"triggers", "fields"};
	Schema *parts;

	if (entry->kind == ENTRY_TABLE && !entry->absent)
	{
		parts = DocumentReadAt(entry->place, entry->place->parent != NULL, true);
		CompleteTable(blueprint, parts);
		return parts;
	}
	parts = SchemaMake(NIL);
	foreach_ptr(JsonMember, member,
				JsonIsObject(entry->place->value) ? PlaceObject(entry->place) : NIL)
	{
		Place at = MEMBER_PLACE(entry->place, member);

		if (entry->kind == ENTRY_VIEW && strcmp(at.key, "fields") == 0)
			parts->fields = at.value->type != jbvNull ? ReadViewFields(&at) : NIL;
		else
			for (size_t i = 0; i < lengthof(shared); i++)
				if (strcmp(at.key, shared[i]) == 0)
					DocumentReadKey(parts, &at);
	}
	if (entry->kind == ENTRY_VIEW)
		parts->relkind = entry->materialized ? RELKIND_MATVIEW : RELKIND_VIEW;
	if (!entry->implied)
		CompleteParts(blueprint, entry, parts);
	return parts;
}

/* A label may be empty, but not longer than a name. */
static char *
ReadLabel(const Place *place)
{
	char *label = PlaceString(place);

	if (strlen(label) >= NAMEDATALEN)
		PlaceError(place, psprintf("the label is longer than %d bytes", NAMEDATALEN - 1),
				   "Use a shorter one.");
	return label;
}

static void
ReadLabels(Entry *entry, const Place *place)
{
	foreach_ptr(JsonMember, member, PlaceArray(place))
	{
		Place at = MEMBER_PLACE(place, member);

		if (StringsContain(entry->labels, ReadLabel(&at)))
			PlaceError(&at, psprintf("the label \"%s\" stands twice", ReadLabel(&at)),
					   "Remove one of the two.");
		entry->labels = lappend(entry->labels, ReadLabel(&at));
	}
}

static void
ReadRenamedLabels(Entry *entry, const Place *place)
{
	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		RenamedLabel *renamed = palloc(sizeof(RenamedLabel));

		*renamed = (RenamedLabel){member->key, ReadLabel(&at)};
		if (!StringsContain(entry->labels, renamed->label))
			PlaceError(&at, psprintf("\"%s\" is not among the \"labels\"", renamed->label),
					   "Write {\"the new label\": \"the former one\"}.");
		entry->renamedLabels = lappend(entry->renamedLabels, renamed);
	}
}

/*
 * Read a key that is not among the entry's parts.  jsonb has shorter keys first, so "labels" comes
 * before "renamedLabels".
 */
static void
ReadOwnKey(Entry *entry, const Place *at)
{
	const char *key = at->key;

	if (strcmp(key, "name") == 0)
		entry->name = PlaceName(at);
	else if (strcmp(key, "absent") == 0)
		entry->absent = PlaceBool(at);
	else if (strcmp(key, "renamedFrom") == 0)
		entry->renamedFrom = PlaceNames(at);
	else if (entry->kind == ENTRY_TABLE || strcmp(key, "description") == 0 ||
			 strcmp(key, "grants") == 0)
		return;
	else if (entry->kind == ENTRY_SEQUENCE && strcmp(key, "type") == 0)
		entry->sequence->type = PlaceName(at);
	else if (entry->kind == ENTRY_SEQUENCE)
		DocumentReadSequenceOption(entry->sequence, at);
	else if (strcmp(key, "schema") == 0)
		entry->schema = PlaceName(at);
	else if (strcmp(key, "labels") == 0)
		ReadLabels(entry, at);
	else if (strcmp(key, "renamedLabels") == 0)
		ReadRenamedLabels(entry, at);
	else if (strcmp(key, "definition") == 0 || strcmp(key, "query") == 0)
		entry->definition = PlaceName(at);
	else if (strcmp(key, "materialized") == 0)
		entry->materialized = PlaceBool(at);
	else if (strcmp(key, "source") == 0)
		entry->source = PlaceName(at);
	else if (strcmp(key, "requested") == 0)
		entry->requested = JsonbValueToJsonb(at->value);
	else if (strcmp(key, "lateBinding") == 0)
		entry->earlyBinding = !PlaceBool(at);
}

static EntryKind
TypeKindAt(const Place *place, bool absent)
{
	bool labels = JsonGet(place->value, "labels") != NULL;
	bool definition = JsonGet(place->value, "definition") != NULL;

	if (labels + definition + (JsonGet(place->value, "fields") != NULL) != 1 && !absent)
		PlaceError(
			place, "a type has one of \"labels\", \"definition\" and \"fields\"",
			"Give an enum \"labels\", a domain a \"definition\", and a composite type \"fields\".");
	return labels ? ENTRY_ENUM : definition ? ENTRY_DOMAIN : ENTRY_COMPOSITE;
}

/* Refuse an entry that lacks a key, or has some that do not go together. */
static void
CheckEntry(const Entry *entry)
{
	const Place *place = entry->place;

	if (entry->kind == ENTRY_FUNCTION &&
		(entry->name != NULL ? !entry->absent || entry->definition != NULL
							 : entry->definition == NULL))
		PlaceError(
			place, "a function has a \"definition\", and no \"name\"",
			"Write its whole CREATE statement. Only an absent one goes by a name, such as \"f(integer)\".");
	if (entry->kind != ENTRY_VIEW || entry->absent)
		return;
	if ((entry->definition != NULL) == (entry->source != NULL) ||
		(entry->source != NULL) != (entry->requested != NULL) ||
		(entry->source == NULL && JsonGet(place->value, "lateBinding") != NULL))
		PlaceError(place, "a view has either a \"query\", or a \"source\" and \"requested\"",
				   "Give exactly one of the two forms.");
	if (!entry->materialized && entry->parts->objects != NIL)
		PlaceError(place, "only a materialized view has indexes",
				   "Add \"materialized\": true, or remove \"indexes\".");
	if (entry->materialized && entry->parts->fittings.attachments != NIL)
		PlaceError(place, "a materialized view has no triggers", "Remove \"triggers\".");
}

/* The Places of a blueprint are kept, because its entries are read again. */
static Place *
Keep(Place place)
{
	Place *copy = palloc(sizeof(Place));

	*copy = place;
	return copy;
}

/*
 * Is it a table whose fields imply no other entry?  A struct that does has the key "kind", so it is
 * enough that those letters are nowhere in the entry.
 */
static bool
NeedsNoFields(const Entry *entry)
{
	const JsonbValue *value = entry->place->value;

	return entry->kind == ENTRY_TABLE && !entry->absent &&
		   memmem(value->val.binary.data, value->val.binary.len, "kind", strlen("kind")) == NULL;
}

/*
 * Read an entry.  A schema or extension may be just its name, and a function just its definition.
 */
static Entry *
ReadEntry(const Blueprint *blueprint, EntryKind kind, const Place *place)
{
	Entry *entry = palloc0(sizeof(Entry));
	bool bare =
		place->value->type == jbvString && (kind <= ENTRY_EXTENSION || kind == ENTRY_FUNCTION);

	CHECK_FOR_INTERRUPTS();
	entry->kind = kind;
	entry->place = place;
	entry->sequence = kind == ENTRY_SEQUENCE ? palloc0(sizeof(SequenceOptions)) : NULL;
	if (bare)
		*(kind == ENTRY_FUNCTION ? &entry->definition : &entry->name) = PlaceName(place);
	foreach_ptr(JsonMember, member, bare ? NIL : PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);

		if (kind != ENTRY_TABLE)
			PlaceKey(&at, kinds[kind].entryKeys);
		if (at.value->type != jbvNull)
			ReadOwnKey(entry, &at);
	}
	if (EntryIsType(kind))
		entry->kind = TypeKindAt(place, entry->absent);
	if (kind != ENTRY_FUNCTION && entry->name == NULL)
		PlaceRequired(place, "name");
	if (kind > ENTRY_EXTENSION && kind != ENTRY_FUNCTION)
		AT_PLACE(PlaceInvalid(place), NULL, NameParse(entry->name));
	entry->parts = blueprint->outline && NeedsNoFields(entry) ? DocumentReadAt(place, true, false)
															  : EntryReadParts(blueprint, entry);
	CheckEntry(entry);
	return entry;
}

/*
 * Add an implied entry for each struct with a name, anywhere in this value.  Several tables may
 * spell out one composite type, but it must be created or changed only once.
 */
static void
ImplyStructs(Blueprint *blueprint, const Place *place)
{
	JsonbValue *kind = JsonIsObject(place->value) ? JsonGet(place->value, "kind") : NULL;

	check_stack_depth();
	if (kind != NULL && JsonGet(place->value, "fields") != NULL &&
		JsonGet(place->value, "name") != NULL)
	{
		Entry *entry = palloc0(sizeof(Entry));

		*entry = (Entry){ENTRY_COMPOSITE, place, JsonText(JsonGet(place->value, "name")),
						 .implied = true};
		entry->parts = EntryReadParts(blueprint, entry);
		blueprint->entries = lappend(blueprint->entries, entry);
	}
	foreach_ptr(JsonMember, member,
				place->value->type == jbvBinary ? JsonMembers(place->value) : NIL)
		if (member->value.type == jbvBinary &&
			(member->key == NULL || strcmp(member->key, "fields") == 0 ||
			 strcmp(member->key, "columns") == 0 || strcmp(member->key, "type") == 0 ||
			 strcmp(member->key, "elementType") == 0))
			ImplyStructs(blueprint, Keep(MEMBER_PLACE(place, member)));
}

static bool
SpellsOutStruct(const Entry *entry)
{
	foreach_ptr(Field, field, entry->parts->fields)
		if (TypeInnermost(field->type)->kind == TYPE_STRUCT)
			return true;
	return false;
}

/* Add a table whose document stands on its own, as that of a contract does. */
Entry *
BlueprintAddTable(Blueprint *blueprint, const char *name, Jsonb *document)
{
	Entry *entry = palloc0(sizeof(Entry));

	*entry = (Entry){ENTRY_TABLE, Keep((Place){.value = JsonRoot(document)}), pstrdup(name)};
	entry->parts = EntryReadParts(blueprint, entry);
	blueprint->entries = lappend(blueprint->entries, entry);
	if (SpellsOutStruct(entry))
		ImplyStructs(blueprint, entry->place);
	return entry;
}

static void
ReadComplete(Blueprint *blueprint, const Place *place)
{
	blueprint->complete = JsonIsObject(place->value) || PlaceBool(place);
	foreach_ptr(JsonMember, member, JsonIsObject(place->value) ? PlaceObject(place) : NIL)
	{
		Place at = MEMBER_PLACE(place, member);

		PlaceKey(&at, completedKeys);
		if (!PlaceBool(&at))
			blueprint->ignored = lappend(blueprint->ignored, member->key);
	}
}

/* A blueprint without entries. */
Blueprint *
BlueprintMake(void)
{
	Blueprint *blueprint = palloc0(sizeof(Blueprint));

	blueprint->shared = SchemaMake(NIL);
	return blueprint;
}

/*
 * Read a blueprint.  An outline is only for ReleaseCompare, which reads each table again when it
 * gets to it.  So its tables may lack their fields, which are most of the work and the memory.
 */
Blueprint *
BlueprintRead(Jsonb *document, bool outline)
{
	static const char *const keys[] = {LIST_KEYS, "complete", "policies", "unmanaged",
									   "enforce", "$schema",  NULL};
	Blueprint *blueprint = BlueprintMake();
	const Place *top = Keep((Place){.value = JsonRoot(document)});

	blueprint->document = document;
	blueprint->outline = outline;
	foreach_ptr(JsonMember, member, PlaceObject(top))
	{
		Place at = MEMBER_PLACE(top, member);

		PlaceKey(&at, keys);
		if (at.value->type == jbvNull)
			continue;
		if (strcmp(at.key, "complete") == 0)
			ReadComplete(blueprint, &at);
		else if (strcmp(at.key, "policies") == 0 || strcmp(at.key, "unmanaged") == 0 ||
				 strcmp(at.key, "enforce") == 0 || at.key[0] == '$')
			DocumentReadKey(blueprint->shared, &at);
	}
	for (EntryKind kind = 0; kind < ENTRY_OTHER; kind++)
	{
		const Place *list =
			Keep((Place){top, kinds[kind].key, 0, JsonGet(top->value, kinds[kind].key)});

		if (list->value == NULL || StringsContain(blueprint->keys, list->key))
			continue;
		blueprint->keys = lappend(blueprint->keys, pstrdup(list->key));
		foreach_ptr(JsonMember, member, PlaceArray(list))
			blueprint->entries = lappend(
				blueprint->entries, ReadEntry(blueprint, kind, Keep(MEMBER_PLACE(list, member))));
	}
	foreach_ptr(Entry, entry, list_copy(blueprint->entries))
		if (SpellsOutStruct(entry))
			ImplyStructs(blueprint, entry->place);
	return blueprint;
}
