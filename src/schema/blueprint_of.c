/*
 * blueprint_of.c
 *		The blueprint of some schemas, as they are.
 *
 * Each object is read in a subtransaction that is rolled back, which releases its locks.  So any
 * number of tables fit into the lock table, and no migration waits for the whole of this.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/blueprint_of.h"
#include "schema/catalog_blueprint.h"
#include "schema/catalog_objects.h"
#include "schema/relative.h"
#include "server/catalogs.h"
#include "server/rehearsal.h"
#include "server/relation.h"
#include "server/strings.h"

typedef struct Reading
{
	const ObjectAddress *object;
	bool notices;
	Entry *entry;
	List *unheld;
} Reading;

static void
Read(void *arg)
{
	Reading *reading = arg;
	EntryKind kind = CatalogKindOf(reading->object);
	Oid oid = reading->object->objectId;

	if (kind == ENTRY_OTHER)
	{
		reading->unheld = list_make1(CatalogsDescribe(reading->object->classId, oid));
		return;
	}
	reading->entry = CatalogEntry(kind, oid);
	foreach_oid(member, reading->notices && (kind == ENTRY_TABLE || kind == ENTRY_VIEW)
							? RelationFamily(oid)
							: NIL)
		if (member == oid || get_rel_relispartition(member))
			reading->unheld = list_concat(reading->unheld, CatalogUnheldParts(member));
}

/* CatalogEntry, without keeping a lock. */
Entry *
BlueprintEntryOf(const ObjectAddress *object)
{
	Reading reading = {object};

	RehearsalRun(Read, &reading);
	return reading.entry;
}

/* Refuse an object whose bare name would mean one of the server's own. */
static void
RefuseHidden(const ObjectAddress *object)
{
	char *name = CatalogsBareName(object->classId, object->objectId);
	bool hidden =
		object->classId == ProcedureRelationId
			? SearchSysCacheExists3(PROCNAMEARGSNSP, CStringGetDatum(name),
									PointerGetDatum(&((Form_pg_proc) GETSTRUCT(CatalogsRow(
														  ProcedureRelationId, object->objectId)))
														 ->proargtypes),
									ObjectIdGetDatum(PG_CATALOG_NAMESPACE))
		: object->classId == TypeRelationId
			? SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name),
									ObjectIdGetDatum(PG_CATALOG_NAMESPACE))
			: object->classId == RelationRelationId &&
				  OidIsValid(get_relname_relid(name, PG_CATALOG_NAMESPACE));

	if (hidden)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("without its schema, the name of %s would mean the one in pg_catalog",
					   CatalogsDescribe(object->classId, object->objectId)),
				errhint("Rename it, or call blueprint_of without relative => true."));
}

static void
AddObject(Blueprint *blueprint, const ObjectAddress *object, const char *relative, List **unheld)
{
	Reading reading = {object, true};

	if (CatalogIsOurs(object) || CatalogIsPart(object))
		return;
	RehearsalRun(Read, &reading);
	*unheld = list_concat(*unheld, reading.unheld);
	if (reading.entry == NULL)
		return;
	blueprint->entries = lappend(blueprint->entries, reading.entry);
	if (relative == NULL)
		return;
	RefuseHidden(object);
	if (RelativeEntry(reading.entry, relative))
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("the text of function %s names the schema \"%s\"", reading.entry->name,
				   relative),
			errhint(
				"Every tenant's copy would use that schema. Take the name out of the function."));
}

/* The blueprint of the schemas with these names or, if all is set, of the users' whole database. */
Blueprint *
BlueprintOf(List *names, bool all, bool relative)
{
	Blueprint *blueprint = BlueprintMake();
	List *schemas = all ? CatalogUsersSchemas() : NIL;
	List *objects = NIL;
	List *unheld = NIL;

	foreach_ptr(char, name, names)
		schemas = list_append_unique_oid(schemas, get_namespace_oid(name, false));
	if (relative && list_length(schemas) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a relative blueprint is of exactly one schema"),
				errhint("Name it, as in blueprint_of('{tenant_1}', relative => true)."));
	foreach_oid(namespace, schemas)
		objects = list_concat(lappend(objects, CatalogsAddress(NamespaceRelationId, namespace)),
							  CatalogContents(namespace));
	foreach_ptr(ObjectAddress, object, all && !relative ? CatalogDatabaseObjects() : NIL)
		if (!CatalogsListed(objects, object))
			objects = lappend(objects, object);
	foreach_ptr(ObjectAddress, object, objects)
		AddObject(blueprint, object, relative ? get_namespace_name(linitial_oid(schemas)) : NULL,
				  &unheld);
	StringsSort(unheld);
	foreach_ptr(char, description, unheld)
		ereport(NOTICE, errmsg("the blueprint does not hold %s", description));
	return blueprint;
}
