/*
 * catalog_objects.c
 *		Which objects a schema has, and of what kinds.
 *
 * The objects are found through pg_depend, and are not locked.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_event_trigger.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteSupport.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/catalog_objects.h"
#include "schema/names.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/strings.h"

/* The catalog that has the objects of this kind. */
Oid
CatalogOfKind(EntryKind kind)
{
	return kind == ENTRY_SCHEMA		 ? NamespaceRelationId
		   : kind == ENTRY_EXTENSION ? ExtensionRelationId
		   : EntryIsType(kind)		 ? TypeRelationId
		   : kind == ENTRY_FUNCTION	 ? ProcedureRelationId
									 : RelationRelationId;
}

EntryKind
CatalogKindOf(const ObjectAddress *object)
{
	char kind;

	switch (object->classId)
	{
		case NamespaceRelationId:
			return ENTRY_SCHEMA;
		case ExtensionRelationId:
			return ENTRY_EXTENSION;
		case ProcedureRelationId:
			return ENTRY_FUNCTION;
		case TypeRelationId:
			kind = get_typtype(object->objectId);
			return kind == TYPTYPE_ENUM		? ENTRY_ENUM
				   : kind == TYPTYPE_DOMAIN ? ENTRY_DOMAIN
				   : kind == TYPTYPE_COMPOSITE &&
						   get_rel_relkind(get_typ_typrelid(object->objectId)) ==
							   RELKIND_COMPOSITE_TYPE
					   ? ENTRY_COMPOSITE
					   : ENTRY_OTHER;
		case RelationRelationId:
			kind = get_rel_relkind(object->objectId);
			return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ? ENTRY_TABLE
				   : kind == RELKIND_VIEW || kind == RELKIND_MATVIEW			 ? ENTRY_VIEW
				   : kind == RELKIND_SEQUENCE									 ? ENTRY_SEQUENCE
																				 : ENTRY_OTHER;
		default:
			return ENTRY_OTHER;
	}
}

/*
 * Is the object an extension's member, a partition, a column's sequence, or otherwise part of
 * another?
 */
bool
CatalogIsPart(const ObjectAddress *object)
{
	foreach_ptr(FormData_pg_depend, dependency,
				CatalogsDependencies(object->classId, object->objectId))
		if (dependency->objsubid == 0 &&
			(dependency->deptype == DEPENDENCY_EXTENSION ||
			 dependency->deptype == DEPENDENCY_INTERNAL ||
			 (dependency->deptype == DEPENDENCY_AUTO && object->classId == RelationRelationId)))
			return true;
	return false;
}

/* The ObjectAddresses of all that stands in a schema, parts included. */
List *
CatalogContents(Oid namespace)
{
	List *objects = NIL;

	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(NamespaceRelationId, namespace, 0))
		objects = lappend(objects, CatalogsAddress(dependent->classid, dependent->objid));
	return objects;
}

/*
 * Is it this extension, its watcher, or an extension that every database has?  No blueprint manages
 * those.
 */
bool
CatalogIsOurs(const ObjectAddress *object)
{
	if (object->classId == EventTriggerRelationId)
		return list_member_oid(
			CatalogsOwnFunctions("note_ddl"),
			((Form_pg_event_trigger) GETSTRUCT(CatalogsRow(object->classId, object->objectId)))
				->evtfoid);
	return object->classId == ExtensionRelationId &&
		   (object->objectId < FirstNormalObjectId ||
			strcmp(CatalogsBareName(object->classId, object->objectId), "reconcile") == 0);
}

/* The OIDs of the schemas that are neither the server's, nor ours, nor an extension's members. */
List *
CatalogUsersSchemas(void)
{
	Oid public = get_namespace_oid("public", true);
	List *schemas = OidIsValid(public) ? list_make1_oid(public) : NIL;

	foreach_ptr(HeapTupleData, tuple, CatalogsUsersRows(NamespaceRelationId))
	{
		Form_pg_namespace form = (Form_pg_namespace) GETSTRUCT(tuple);

		if (!IsReservedName(NameStr(form->nspname)) &&
			strcmp(NameStr(form->nspname), "reconcile") != 0 &&
			strcmp(NameStr(form->nspname), "information_schema") != 0 &&
			!CatalogIsPart(CatalogsAddress(NamespaceRelationId, form->oid)))
			schemas = list_append_unique_oid(schemas, form->oid);
	}
	return schemas;
}

/* The ObjectAddresses of the extensions, and of the users' objects that stand in no schema. */
List *
CatalogDatabaseObjects(void)
{
	static const Oid catalogs[] = {
		ExtensionRelationId,   CastRelationId,			EventTriggerRelationId,
		PublicationRelationId, ForeignServerRelationId, ForeignDataWrapperRelationId,
		LanguageRelationId,	   AccessMethodRelationId,	DefaultAclRelationId};
	List *objects = NIL;

	for (size_t i = 0; i < lengthof(catalogs); i++)
		foreach_ptr(HeapTupleData, tuple, CatalogsUsersRows(catalogs[i]))
			objects = lappend(objects, CatalogsAddress(catalogs[i], *(Oid *) GETSTRUCT(tuple)));
	return objects;
}

static int
CompareLabels(const ListCell *a, const ListCell *b)
{
	float4 first = ((Form_pg_enum) lfirst(a))->enumsortorder;
	float4 second = ((Form_pg_enum) lfirst(b))->enumsortorder;

	return (first > second) - (first < second);
}

/* An enum's rows, as FormData_pg_enum, in its order. */
List *
CatalogEnumRows(Oid type)
{
	List *rows = NIL;

	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(EnumRelationId, EnumTypIdLabelIndexId, Anum_pg_enum_enumtypid, type))
		rows = lappend(rows, GETSTRUCT(tuple));
	list_sort(rows, CompareLabels);
	return rows;
}

/* An enum's labels in order, as C strings; NIL for another type. */
List *
CatalogLabels(Oid type)
{
	List *labels = NIL;

	foreach_ptr(FormData_pg_enum, row, CatalogEnumRows(type))
		labels = lappend(labels, NameStr(row->enumlabel));
	return labels;
}

/* Append descriptions of what the columns of a table or partition have that no document can say. */
static List *
UnheldOfColumns(List *unheld, Oid relid)
{
	Schema *schema = CatalogSchema(relid);
	FieldIndex *parents =
		get_rel_relispartition(relid)
			? FieldIndexCreate(CatalogSchema(get_partition_parent(relid, true))->fields, true)
			: NULL;

	foreach_ptr(Field, field, schema->fields)
	{
		HeapTuple tuple = CatalogsColumn(relid, field->stored->attnum);
		Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(tuple);
		const Field *parent = parents != NULL ? FieldIndexExact(parents, field->name) : NULL;
		Oid sequence = SequenceOwnedBy(relid, form->attnum);
		bool isnull;
		Datum statistics =
			CatalogsAttribute(AttributeRelationId, tuple, Anum_pg_attribute_attstattarget, &isnull);

		if (form->attstorage != get_typstorage(form->atttypid) || form->attcompression != '\0' ||
			(!isnull && DatumGetInt16(statistics) >= 0))
			unheld = lappend(unheld, psprintf("the storage or statistics of column %s of %s",
											  field->name, RelationSql(relid)));
		if (parent != NULL &&
			(field->nullable != parent->nullable ||
			 !StringsSame(field->defaultSql, parent->defaultSql) || field->description != NULL))
			unheld = lappend(unheld, psprintf("what column %s of partition %s has of its own",
											  field->name, RelationSql(relid)));
		if (OidIsValid(sequence) && sequence != field->stored->sequenceOid)
			unheld = lappend(
				unheld, psprintf("sequence %s, which a column owns but does not use as a serial",
								 RelationSql(sequence)));
	}
	return unheld;
}

/* Descriptions of what a table or view has that no blueprint can hold. */
List *
CatalogUnheldParts(Oid relid)
{
	Form_pg_class form = CatalogsClass(relid);
	List *unheld = NIL;

	foreach_ptr(HeapTupleData, tuple,
				form->relhasrules ? CatalogsScan(RewriteRelationId, RewriteRelRulenameIndexId,
												 Anum_pg_rewrite_ev_class, relid)
								  : NIL)
		if (strcmp(NameStr(((Form_pg_rewrite) GETSTRUCT(tuple))->rulename), ViewSelectRuleName) !=
			0)
			unheld = lappend(unheld, CatalogsDescribe(RewriteRelationId,
													  ((Form_pg_rewrite) GETSTRUCT(tuple))->oid));
	if (OidIsValid(form->reltablespace))
		unheld = lappend(unheld, psprintf("the tablespace of %s", RelationSql(relid)));
	if (OidIsValid(form->reloftype))
		unheld = lappend(unheld, psprintf("the tie of %s to its type", RelationSql(relid)));
	return form->relkind == RELKIND_VIEW ? unheld : UnheldOfColumns(unheld, relid);
}
