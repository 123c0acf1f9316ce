/*
 * blueprint_write.c
 *		From a Blueprint to a JSON document.
 *
 * The entries are from catalog_blueprint.c, so they have only the keys that are to be written.
 */
#include "postgres.h"

#include "compat.h"
#include "schema/blueprint_write.h"
#include "schema/document_write.h"
#include "server/json.h"

static void
WriteViewFields(JsonBuilder *json, List *fields)
{
	JsonBeginArray(json, "fields");
	foreach_ptr(Field, field, fields)
	{
		JsonBeginObject(json, NULL);
		JsonAddString(json, "name", field->name);
		if (field->description != NULL)
			JsonAddString(json, "description", field->description);
		if (field->defaultSql != NULL)
			JsonAddString(json, "default", field->defaultSql);
		JsonEndObject(json);
	}
	JsonEndArray(json);
}

static void
WriteOwnKeys(JsonBuilder *json, const Entry *entry)
{
	if (entry->schema != NULL)
		JsonAddString(json, "schema", entry->schema);
	if (entry->kind == ENTRY_ENUM)
		JsonAddStrings(json, "labels", entry->labels);
	if (entry->renamedLabels != NIL)
	{
		JsonBeginObject(json, "renamedLabels");
		foreach_ptr(RenamedLabel, renamed, entry->renamedLabels)
			JsonAddString(json, renamed->label, renamed->former);
		JsonEndObject(json);
	}
	if (entry->definition != NULL)
		JsonAddString(json, entry->kind == ENTRY_VIEW ? "query" : "definition", entry->definition);
	if (entry->sequence != NULL)
		DocumentWriteSequenceOptions(json, entry->sequence);
	if (entry->materialized)
		JsonAddBool(json, "materialized", true);
	if (entry->kind == ENTRY_TABLE || entry->kind == ENTRY_COMPOSITE)
		DocumentWriteFields(json, entry->parts->fields);
	else if (entry->parts->fields != NIL)
		WriteViewFields(json, entry->parts->fields);
	if (entry->renamedFrom != NIL)
		JsonAddString(json, "renamedFrom", linitial(entry->renamedFrom));
}

static void
WriteEntry(JsonBuilder *json, const Entry *entry)
{
	if (entry->kind == ENTRY_SCHEMA && !entry->absent && !entry->parts->managesDescription &&
		!entry->parts->fittings.manages[FITTING_GRANTS])
	{
		JsonAddString(json, NULL, entry->name);
		return;
	}
	JsonBeginObject(json, NULL);
	if (entry->kind != ENTRY_FUNCTION || entry->absent)
		JsonAddString(json, "name", entry->name);
	if (entry->absent)
		JsonAddBool(json, "absent", true);
	else
	{
		WriteOwnKeys(json, entry);
		DocumentWriteParts(json, entry->parts);
	}
	JsonEndObject(json);
}

/* One entry from the catalog, as a Difference shows it. */
Jsonb *
BlueprintWriteEntry(const Entry *entry)
{
	JsonBuilder json = {0};

	WriteEntry(&json, entry);
	return JsonFinish(&json);
}

static int
CompareEntries(const ListCell *a, const ListCell *b)
{
	return strcmp(((Entry *) lfirst(a))->name, ((Entry *) lfirst(b))->name);
}

static void
WriteComplete(JsonBuilder *json, const Blueprint *blueprint)
{
	if (blueprint->ignored == NIL)
	{
		JsonAddBool(json, "complete", true);
		return;
	}
	JsonBeginObject(json, "complete");
	foreach_ptr(char, key, blueprint->ignored)
		JsonAddBool(json, key, false);
	JsonEndObject(json);
}

/* Write a complete blueprint.  Each list is sorted by name, and left out if it is empty. */
Jsonb *
BlueprintWrite(const Blueprint *blueprint)
{
	List *entries = list_copy(blueprint->entries);
	JsonBuilder json = {0};

	list_sort(entries, CompareEntries);
	JsonBeginObject(&json, NULL);
	WriteComplete(&json, blueprint);
	for (EntryKind kind = 0; kind < ENTRY_OTHER; kind++)
	{
		bool begun = false;

		foreach_ptr(Entry, entry, kind == ENTRY_DOMAIN || kind == ENTRY_COMPOSITE ? NIL : entries)
		{
			if (strcmp(EntryListKey(entry->kind), EntryListKey(kind)) != 0)
				continue;
			if (!begun)
				JsonBeginArray(&json, EntryListKey(kind));
			begun = true;
			WriteEntry(&json, entry);
		}
		if (begun)
			JsonEndArray(&json);
	}
	DocumentWriteParts(&json, blueprint->shared);
	JsonEndObject(&json);
	return JsonFinish(&json);
}
