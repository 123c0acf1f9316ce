/*
 * catalog_blueprint.c
 *		The entries of a Blueprint, from the catalog.
 *
 * An entry is for a complete blueprint, so it leaves out every key that has its default.  All its
 * SQL is qualified, and its types are unbound names.  A relation that is read stays locked for
 * reading.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/catalog_blueprint.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_fittings.h"
#include "schema/catalog_objects.h"
#include "schema/domain.h"
#include "schema/fittings_document.h"
#include "schema/names.h"
#include "schema/privileges.h"
#include "schema/routine.h"
#include "schema/sequence.h"
#include "schema/view_query.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/session.h"
#include "server/strings.h"

static void
SetDescription(Schema *parts, char *description)
{
	parts->description = description;
	parts->managesDescription = description != NULL;
}

static bool
SameGrants(List *a, List *b)
{
	Fittings first = {.grants = a};
	Fittings second = {.grants = b};

	return compareJsonbContainers(&FittingsValue(&first, FITTING_GRANTS)->root,
								  &FittingsValue(&second, FITTING_GRANTS)->root) == 0;
}

/* The kind of object that the server's privileges know this one as. */
ObjectType
CatalogPrivilegeType(EntryKind kind)
{
	return kind == ENTRY_SCHEMA		? OBJECT_SCHEMA
		   : kind == ENTRY_SEQUENCE ? OBJECT_SEQUENCE
		   : kind == ENTRY_FUNCTION ? OBJECT_FUNCTION
									: OBJECT_TYPE;
}

/* The description and grants of what is no table, view or extension. */
static Schema *
ReadAccess(EntryKind kind, Oid oid)
{
	Owned object = {CatalogOfKind(kind), oid, CatalogPrivilegeType(kind)};
	Schema *parts = SchemaMake(NIL);

	SetDescription(parts, GetComment(oid, object.classId, 0));
	parts->fittings.grants =
		PrivilegesAsSortedGrants(PrivilegesOfObject(&object, CatalogsOwner(object.classId, oid)));
	parts->fittings.manages[FITTING_GRANTS] =
		!SameGrants(parts->fittings.grants, EntryUsualGrants(kind));
	return parts;
}

/* Leave out what the schema public has in every new database. */
static void
ThinPublic(Schema *parts)
{
	Grant usage = {"public", list_make1("USAGE")};

	parts->managesDescription = !StringsSame(parts->description, "standard public schema");
	parts->fittings.manages[FITTING_GRANTS] =
		!SameGrants(parts->fittings.grants, list_make1(&usage));
}

/* Add to the options of a column's sequence what else that has of its own. */
static void
ReadSequenceParts(const Schema *table, Field *field)
{
	Oid sequence = field->stored->sequenceOid;
	Schema *parts = ReadAccess(ENTRY_SEQUENCE, sequence);

	if (strcmp(get_rel_name(sequence),
			   makeObjectName(get_rel_name(table->relid), field->name, "seq")) != 0)
		parts->name = get_rel_name(sequence);
	if (SequenceType(sequence) != field->type->sql.oid)
		field->sequence->type = SqlTypeName(SqlTypeOf(SequenceType(sequence)));
	if (parts->name != NULL || parts->managesDescription ||
		parts->fittings.manages[FITTING_GRANTS] || field->sequence->type != NULL)
		field->sequence->parts = parts;
}

static void
ThinField(const Schema *owner, Field *field)
{
	bool serial = field->type->serial;

	if (OidIsValid(field->stored->sequenceOid))
		ReadSequenceParts(owner, field);
	if (field->nullable == (serial || field->identity != '\0' ? NULLABLE_NO : NULLABLE_YES))
		field->nullable = NULLABLE_UNSTATED;
	if (serial)
		field->defaultSql = NULL;
	field->type = TypeMakePrimitive(serial ? SqlTypeSerialName(field->type->sql.oid)
										   : SqlTypeName(field->type->sql));
}

/* Does a child's column say nothing that its parents do not? */
static bool
IsOnlyInherited(Oid relid, const Field *field)
{
	if (((Form_pg_attribute) GETSTRUCT(CatalogsColumn(relid, field->stored->attnum)))->attislocal ||
		field->description != NULL)
		return false;
	foreach_oid(parent, CatalogParents(relid))
	{
		const Field *parents =
			FieldIndexExact(FieldIndexCreate(CatalogSchema(parent)->fields, true), field->name);

		if (parents != NULL && parents->nullable == field->nullable &&
			StringsSame(parents->defaultSql, field->defaultSql))
			return true;
	}
	return false;
}

static void
ThinObjects(Schema *schema, const char *table)
{
	List *objects = NIL;

	memset(schema->managesObjects, false, sizeof(schema->managesObjects));
	foreach_ptr(TableObject, object, schema->objects)
	{
		if (object->inherited && object->contype == CONSTRAINT_CHECK &&
			!CatalogsConstraint(object->constraintOid)->conislocal)
			continue;
		object->description = CatalogObjectDescription(object);
		if (object->kind == OBJECT_KIND_PRIMARY_KEY &&
			strcmp(object->name, makeObjectName(table, NULL, "pkey")) == 0)
			object->name = NULL;
		schema->managesObjects[object->kind] = true;
		objects = lappend(objects, object);
	}
	schema->objects = objects;
}

static int
ComparePartitions(const ListCell *a, const ListCell *b)
{
	return strcmp(((Schema *) lfirst(a))->name, ((Schema *) lfirst(b))->name);
}

/* Leave out the keys that have their defaults, from a table, view or partition. */
static void
ThinParts(Schema *schema, const char *name)
{
	Fittings *fittings = &schema->fittings;
	bool *manages = fittings->manages;

	check_stack_depth();
	ThinObjects(schema, name);
	SetDescription(schema, schema->description);
	schema->managesPartitioning = schema->partitionBy != NULL;
	schema->managesPartitions = schema->partitions != NIL;
	manages[FITTING_TRIGGERS] = manages[FITTING_ROW_POLICIES] = false;
	foreach_ptr(Attachment, attachment, fittings->attachments)
		manages[attachment->kind == ATTACHMENT_TRIGGER ? FITTING_TRIGGERS : FITTING_ROW_POLICIES] =
			true;
	manages[FITTING_ROW_SECURITY] = fittings->rowSecurity != ROW_SECURITY_OFF;
	manages[FITTING_GRANTS] = fittings->grants != NIL;
	manages[FITTING_OPTIONS] = fittings->options != NIL;
	manages[FITTING_REPLICA_IDENTITY] = fittings->replicaIdentity != REPLICA_IDENTITY_DEFAULT &&
										schema->relkind != RELKIND_VIEW &&
										schema->relkind != RELKIND_MATVIEW;
	manages[FITTING_UNLOGGED] = fittings->unlogged;
	manages[FITTING_INHERITS] = fittings->parents != NIL;
	list_sort(schema->partitions, ComparePartitions);
	foreach_ptr(Schema, partition, schema->partitions)
		ThinParts(partition, strVal(llast(NameParse(partition->name))));
}

static Schema *
ReadRelation(EntryKind kind, Oid relid)
{
	Schema *schema = CatalogSchema(relid);
	Schema *everything = SchemaMake(NIL);
	List *fields = NIL;

	memset(everything->fittings.manages, true, sizeof(everything->fittings.manages));
	everything->managesPartitions = everything->managesDescription = everything->describesParts =
		true;
	CatalogExtend(schema, everything);
	ThinParts(schema, get_rel_name(relid));
	foreach_ptr(Field, field, schema->fields)
	{
		if (kind == ENTRY_VIEW ? field->description == NULL && field->defaultSql == NULL
							   : field->stored->inherited && IsOnlyInherited(relid, field))
			continue;
		ThinField(schema, field);
		fields = lappend(fields, field);
	}
	schema->fields = fields;
	schema->caseSensitive &= kind == ENTRY_TABLE;
	return schema;
}

static void
ReadDefinition(Entry *entry, Oid oid)
{
	switch (entry->kind)
	{
		case ENTRY_SCHEMA:
			if (strcmp(entry->name, "public") == 0)
				ThinPublic(entry->parts);
			break;
		case ENTRY_EXTENSION:
			entry->schema = get_namespace_name(CatalogsNamespace(ExtensionRelationId, oid));
			break;
		case ENTRY_ENUM:
			entry->labels = CatalogLabels(oid);
			break;
		case ENTRY_DOMAIN:
			entry->definition = DomainSql(DomainOf(oid));
			break;
		case ENTRY_COMPOSITE:
			entry->parts->fields = CatalogType(SqlTypeOf(oid))->fields;
			foreach_ptr(Field, field, entry->parts->fields)
				ThinField(NULL, field);
			break;
		case ENTRY_SEQUENCE:
			entry->sequence = SequenceRead(oid, SequenceType(oid));
			entry->sequence->type =
				SequenceType(oid) != INT8OID ? SqlTypeName(SqlTypeOf(SequenceType(oid))) : NULL;
			break;
		case ENTRY_FUNCTION:
			entry->definition = RoutineDefinitionOf(oid);
			break;
		case ENTRY_VIEW:
			entry->definition = ViewQueryOf(oid);
			entry->materialized = get_rel_relkind(oid) == RELKIND_MATVIEW;
			break;
		default:
			break;
	}
}

/* The entry for an existing object of this kind.  A function's name has its arguments' types. */
Entry *
CatalogEntry(EntryKind kind, Oid oid)
{
	Entry *entry = palloc0(sizeof(Entry));
	int level = SessionPinPrinting();

	CHECK_FOR_INTERRUPTS();
	entry->kind = kind;
	entry->name = kind <= ENTRY_EXTENSION ? CatalogsBareName(CatalogOfKind(kind), oid)
										  : CatalogsName(CatalogOfKind(kind), oid);
	entry->parts = kind == ENTRY_TABLE || kind == ENTRY_VIEW ? ReadRelation(kind, oid)
				   : kind == ENTRY_EXTENSION				 ? SchemaMake(NIL)
															 : ReadAccess(kind, oid);
	ReadDefinition(entry, oid);
	SessionUnpin(level);
	return entry;
}
