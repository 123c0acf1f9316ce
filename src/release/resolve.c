/*
 * resolve.c
 *		Pairing a blueprint's entries with the objects that exist, and finding those that are extra.
 *
 * Only names are looked up, and nothing is locked or changed.  The schemas need not exist yet.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "release/resolve.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_objects.h"
#include "schema/privileges.h"
#include "schema/routine.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/role.h"

static bool
ListsSchema(const Blueprint *blueprint, const char *name)
{
	foreach_ptr(Entry, entry, blueprint->entries)
		if (entry->kind == ENTRY_SCHEMA && !entry->absent && strcmp(entry->name, name) == 0)
			return true;
	return false;
}

/*
 * The schemas of the search_path that will exist.  A relative blueprint makes the first one if it
 * is missing; otherwise a new tenant's tables would go into the next.
 */
static List *
FuturePath(const Blueprint *blueprint)
{
	bool relative = ListsSchema(blueprint, CURRENT_SCHEMA_NAME);
	List *names;
	List *path = NIL;

	SplitIdentifierString(pstrdup(namespace_search_path), ',', &names);
	foreach_ptr(char, written, names)
	{
		bool user = strcmp(written, "$user") == 0;
		char *name = user ? GetUserNameFromId(GetUserId(), false) : written;

		if (name[0] != '\0' && !IsReservedName(name) &&
			(OidIsValid(get_namespace_oid(name, true)) || ListsSchema(blueprint, name) ||
			 (relative && path == NIL && !user)))
			path = lappend(path, name);
	}
	return path;
}

/* The schema in which a bare name is created. */
static char *
CurrentSchema(const Release *release, const Entry *entry)
{
	if (release->path == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("the name at %s has no schema, and the search_path has none",
					   PlaceText(entry->place)),
				errhint("Set the search_path, or put the schema before the name."));
	return linitial(release->path);
}

/* A Release in which nothing has been looked up but the schemas' names. */
Release *
ReleaseCreate(const Blueprint *blueprint, MigrationOptions options)
{
	Release *release = palloc0(sizeof(Release));
	int size = list_length(blueprint->entries);

	release->blueprint = blueprint;
	release->options = options;
	release->byAddress = StringMapCreate(size);
	release->byName = StringMapCreate(size);
	release->named = StringMapCreate(0);
	release->neighbors = (Neighbors){StringMapCreate(0), StringMapCreate(0)};
	release->path = FuturePath(blueprint);
	foreach_ptr(Entry, entry, blueprint->entries)
		if (entry->kind == ENTRY_SCHEMA)
			release->schemas =
				lappend(release->schemas, strcmp(entry->name, CURRENT_SCHEMA_NAME) == 0
											  ? CurrentSchema(release, entry)
											  : entry->name);
	return release;
}

static ReleaseItem *
NewItem(const Release *release, const Entry *entry)
{
	ReleaseItem *item = palloc0(sizeof(ReleaseItem));

	item->kind = entry->kind;
	item->entry = entry;
	item->old.classId = CatalogOfKind(entry->kind);
	item->options = release->options;
	return item;
}

static void
MarkExtra(Release *release, const ObjectAddress *object, bool absent)
{
	ReleaseItem *item = ItemOf(release, object);

	item->inScope = item->extra = item->entry == NULL;
	item->doomed = item->extra && (absent || release->options.policy == MIGRATION_STRICT);
}

static bool
IsUnmanaged(const Release *release, const char *schema, const char *name)
{
	return ItemNameMatches(release->blueprint->shared->unmanaged, schema, name);
}

/* The same for an entry, of which the user is then told. */
static bool
IsSkipped(Release *release, const ReleaseItem *item)
{
	if (!IsUnmanaged(release, item->schema, item->name))
		return false;
	release->skipped = lappend(release->skipped, item->sql);
	return true;
}

NORETURN static void
RefuseTwice(const ReleaseItem *item, const ReleaseItem *other)
{
	PlaceError(item->entry->place,
			   psprintf("%s is also at %s", item->sql, PlacePath(other->entry->place)),
			   "Rename or remove one of the two.");
}

/*
 * A schema's name is taken as it is written, so "Public" would be created beside public.  That is
 * more likely a slip.
 */
static void
RefuseLookAlike(const Release *release, const Entry *entry)
{
	List *names;

	if (SplitIdentifierString(pstrdup(entry->name), ',', &names) && list_length(names) == 1 &&
		OidIsValid(get_namespace_oid(linitial(names), true)) &&
		!StringsContain(release->schemas, linitial(names)))
		PlaceError(entry->place,
				   psprintf("schema \"%s\" does not exist, but \"%s\" does", entry->name,
							(char *) linitial(names)),
				   "Write the name as it is. If both are meant, create the new one first.");
}

/* Pair the entries of "schemas" and "extensions". */
void
ResolveSchemas(Release *release)
{
	foreach_ptr(Entry, entry, release->blueprint->entries)
	{
		ReleaseItem *item = NewItem(release, entry);

		if (entry->kind > ENTRY_EXTENSION)
			continue;
		item->name = entry->kind == ENTRY_SCHEMA
						 ? list_nth(release->schemas, foreach_current_index(entry))
						 : entry->name;
		item->sql = pstrdup(quote_identifier(item->name));
		NameCheckLength(item->name);
		if (item->name[0] == '"')
			PlaceError(entry->place, "the name has double quotes",
					   "Write the name of a schema or extension as it is.");
		item->old.objectId = entry->kind == ENTRY_SCHEMA ? get_namespace_oid(item->name, true)
														 : get_extension_oid(item->name, true);
		if (entry->kind == ENTRY_SCHEMA &&
			(IsReservedName(item->name) || strcmp(item->name, "reconcile") == 0 ||
			 strcmp(item->name, "information_schema") == 0))
			PlaceError(entry->place, psprintf("schema \"%s\" is not an application's", item->name),
					   "Leave it out.");
		if (entry->kind == ENTRY_SCHEMA && !entry->absent && !ItemExists(item))
			RefuseLookAlike(release, entry);
		foreach_ptr(ReleaseItem, other, release->items)
			if (other->entry != NULL && other->kind == item->kind &&
				strcmp(other->name, item->name) == 0)
				RefuseTwice(item, other);
		if ((ItemExists(item) && CatalogIsOurs(&item->old)) ||
			(entry->kind == ENTRY_EXTENSION && IsSkipped(release, item)))
			continue;
		if (!entry->absent)
			ItemRegister(release, item);
		else if (ItemExists(item))
			MarkExtra(release, &item->old, true);
	}
}

/* The relation, or else the type, that has this name.  Its OID is invalid if there is none. */
static ObjectAddress
Holder(const char *schema, const char *name)
{
	Oid namespace = get_namespace_oid(schema, true);
	Oid relid = get_relname_relid(name, namespace);
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
							   ObjectIdGetDatum(namespace));

	if (OidIsValid(relid) && get_rel_relkind(relid) != RELKIND_COMPOSITE_TYPE)
		return (ObjectAddress){RelationRelationId, relid, 0};

	/* The server moves an array type out of the way by itself. */
	return (ObjectAddress){TypeRelationId,
						   OidIsValid(type) && !type_is_array(type) ? type : InvalidOid, 0};
}

/*
 * The schemas in which a name may exist.  A bare name is not looked for in a schema that the
 * blueprint does not manage, so that one tenant's missing table is never taken for a shared one.
 */
static List *
Candidates(const Release *release, const Entry *entry, List *name)
{
	List *schemas;
	char *schema;
	char *bare;

	DeconstructQualifiedName(name, &schema, &bare);
	if (schema != NULL)
		return list_make1(schema);
	schemas = list_make1(CurrentSchema(release, entry));
	foreach_ptr(char, other, list_copy_tail(release->path, 1))
		if (release->schemas == NIL || StringsContain(release->schemas, other))
			schemas = lappend(schemas, other);
	return schemas;
}

static bool
ExistsIn(const Entry *entry, const char *schema, const char *name)
{
	bool exists = OidIsValid(Holder(schema, name).objectId);

	foreach_ptr(char, former, entry->renamedFrom)
		exists |= OidIsValid(Holder(schema, strVal(llast(NameParse(former)))).objectId);
	return exists;
}

static void
RefuseReserved(const ReleaseItem *item)
{
	if (IsReservedName(item->schema))
		PlaceError(item->entry->place,
				   psprintf("schema \"%s\" is not an application's", item->schema),
				   "Put the object into a schema of your own.");
}

/* Give the item of a relation or type its schema and name. */
static void
GiveName(const Release *release, ReleaseItem *item)
{
	List *name = NameParse(item->entry->name);
	List *schemas = Candidates(release, item->entry, name);

	item->name = strVal(llast(name));
	foreach_ptr(char, schema, list_length(schemas) > 1 ? schemas : NIL)
		if (item->schema == NULL && ExistsIn(item->entry, schema, item->name))
			item->schema = schema;
	if (item->schema == NULL)
		item->schema = linitial(schemas);
	item->sql = quote_qualified_identifier(item->schema, item->name);
	if (release->contractOptions == NIL)
		RefuseReserved(item);
}

/* Can the item become what its entry asks for?  A type can be replaced by one of another kind. */
static bool
Fits(const Release *release, const ReleaseItem *item, const ObjectAddress *object)
{
	EntryKind kind = CatalogKindOf(object);
	char relkind =
		(char) (object->classId == RelationRelationId ? get_rel_relkind(object->objectId) : '\0');

	if (item->kind == ENTRY_TABLE)
		return kind == ENTRY_TABLE || relkind == RELKIND_FOREIGN_TABLE ||
			   (release->contractOptions != NIL && relkind != '\0');
	if (item->kind == ENTRY_VIEW && !item->entry->absent)
		return relkind == item->entry->parts->relkind;
	return kind == item->kind || (EntryIsType(kind) && EntryIsType(item->kind));
}

/* Once the rename is done, the former name may be another entry's. */
static void
PairWithFormer(const Release *release, ReleaseItem *item, const char *former)
{
	List *name = NameParse(former);
	char *bare = strVal(llast(name));
	ObjectAddress holder = Holder(
		list_length(name) > 1 ? strVal(list_nth(name, list_length(name) - 2)) : item->schema, bare);
	const ReleaseItem *other = ItemListed(release, item->schema, bare, false);

	/* A bare name would be found on the search_path, even if the new one is in another schema. */
	foreach_ptr(char, schema,
				list_length(name) == 1 && !ItemExists(item) && release->path != NIL
					? Candidates(release, item->entry, name)
					: NIL)
		if (!OidIsValid(holder.objectId) && ItemListed(release, schema, bare, false) == NULL)
			holder = Holder(schema, bare);
	if (!OidIsValid(holder.objectId) || holder.objectId == item->old.objectId)
		return;
	if (CatalogsNamespace(holder.classId, holder.objectId) != get_namespace_oid(item->schema, true))
		ItemRefuse(item, "rename", ERRCODE_FEATURE_NOT_SUPPORTED,
				   psprintf("%s is in another schema", former),
				   "Move it first, with ALTER ... SET SCHEMA.");
	if (other != NULL && (ItemExists(item) || !Fits(release, item, &holder)))
		return;
	if (other != NULL && Fits(release, other, &holder))
		ItemRefuse(
			item, "rename", ERRCODE_DUPLICATE_OBJECT,
			psprintf("the blueprint also lists %s, which exists", former),
			"Rename it in one release, and use its name again in the next. If it is to stay as it is, remove \"renamedFrom\".");
	if (ItemExists(item) || ItemAt(release, holder.classId, holder.objectId) != NULL ||
		!Fits(release, item, &holder))
		ItemRefuse(item, "rename", ERRCODE_DUPLICATE_OBJECT,
				   ItemExists(item) ? psprintf("both it and %s exist", former)
				   : !Fits(release, item, &holder)
					   ? psprintf("%s is of another kind", former)
					   : psprintf("another entry is renamed from %s too", former),
				   "Drop one of them, or remove \"renamedFrom\".");
	if (holder.classId == RelationRelationId && get_rel_relispartition(holder.objectId))
		ItemRefuse(
			item, "rename", ERRCODE_FEATURE_NOT_SUPPORTED, psprintf("%s is a partition", former),
			"List it under its present name, which detaches it, and rename it in the next release.");
	item->old = holder;
	item->formerName = bare;
}

/*
 * A view that becomes materialized, or stops being so, is a new object.  It must not lose its
 * owner or grants unnoticed.
 */
static void
RequireAccessStated(const Release *release, const ReleaseItem *item, Oid old)
{
	Oid owner = CatalogsOwner(RelationRelationId, old);

	if (!item->entry->parts->fittings.manages[FITTING_GRANTS] &&
		PrivilegesOfRelation(old, CatalogColumns(old)->fields) != NIL)
		ItemRefuse(
			item, "create", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
			psprintf("the grants on %s would be lost", CatalogsDescribe(RelationRelationId, old)),
			"State the \"grants\" that it is to have.");
	if (owner != GetUserId() && !release->options.preview)
		ItemRefuse(
			item, "create", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
			psprintf("%s would get another owner", CatalogsDescribe(RelationRelationId, old)),
			psprintf("Deploy this after SET ROLE %s, or drop it first.", RoleSql(owner)));
}

/* Something of another kind has the item's name, and must go. */
static void
Displace(Release *release, const ReleaseItem *item, const ObjectAddress *holder)
{
	ReleaseItem *other = ItemAt(release, holder->classId, holder->objectId);

	if (other != NULL && other->formerName != NULL)
		return;
	if (release->options.policy != MIGRATION_STRICT ||
		!BlueprintManages(release->blueprint, CatalogKindOf(holder)) || CatalogIsPart(holder))
		ItemRefuse(item, "create", ERRCODE_DUPLICATE_OBJECT,
				   psprintf("%s has its name", CatalogsDescribe(holder->classId, holder->objectId)),
				   "Choose another name, or let the policy STRICT drop the other.");
	if (item->kind == ENTRY_VIEW && CatalogKindOf(holder) == ENTRY_VIEW && release->plan != NULL)
		RequireAccessStated(release, item, holder->objectId);
	MarkExtra(release, holder, false);
}

static void
NameItem(Release *release, const Entry *entry, List **tableOptions)
{
	ReleaseItem *item = NewItem(release, entry);
	ReleaseItem *other;

	GiveName(release, item);
	if (entry->kind == ENTRY_TABLE && *tableOptions != NIL)
	{
		item->options = *(MigrationOptions *) linitial(*tableOptions);
		*tableOptions = list_delete_first(*tableOptions);
	}
	else if (entry->kind == ENTRY_TABLE && entry->parts->policiesJson != NULL)
		MigrationOptionsOverride(&item->options, &entry->parts->policies, release->policy,
								 release->strategy);
	else if (entry->implied && release->contractOptions != NIL)
		item->options = ((ReleaseItem *) llast(release->items))->options;
	other = ItemListed(release, item->schema, item->name, false);
	if (other != NULL && !entry->implied)
		RefuseTwice(item, other);
	if (other != NULL && other->entry->implied &&
		!StringsSame(JsonText(JsonGet(entry->place->value, "fields")),
					 JsonText(JsonGet(other->entry->place->value, "fields"))))
		PlaceError(entry->place,
				   psprintf("type %s is spelled out with other fields at %s", item->sql,
							PlacePath(other->entry->place)),
				   "List the type once under \"types\", and give only its name in the tables.");

	/* A struct may also spell out a table's row type. */
	if (other == NULL && !IsSkipped(release, item) &&
		!(entry->implied && Holder(item->schema, item->name).classId == RelationRelationId))
		ItemRegister(release, item);
}

/* Pair the entries of types, sequences, tables and views. */
void
ResolveRelationsAndTypes(Release *release)
{
	List *tableOptions = list_copy(release->contractOptions);
	int first = list_length(release->items);
	List *items;

	foreach_ptr(Entry, entry, release->blueprint->entries)
		if (entry->kind > ENTRY_EXTENSION && entry->kind != ENTRY_FUNCTION && !entry->absent)
			NameItem(release, entry, &tableOptions);
	items = list_copy_tail(release->items, first);
	foreach_ptr(ReleaseItem, item, items)
	{
		ObjectAddress holder = Holder(item->schema, item->name);

		if (OidIsValid(holder.objectId) && Fits(release, item, &holder))
			item->old = holder;
		foreach_ptr(char, former, item->entry->renamedFrom)
			PairWithFormer(release, item, former);
		ItemPair(release, item, item->old.objectId);
	}
	foreach_ptr(ReleaseItem, item, items)
	{
		ObjectAddress holder = Holder(item->schema, item->name);

		if (!OidIsValid(holder.objectId) || holder.objectId == item->old.objectId)
			continue;
		Displace(release, item, &holder);
		item->displaced = ItemAt(release, holder.classId, holder.objectId);
	}
}

static void
FindFunction(Release *release, ReleaseItem *item)
{
	Routine routine = RoutineParse(item->entry->definition);
	List *types = RoutineInputTypes(&routine);

	foreach_ptr(char, schema, Candidates(release, item->entry, *routine.name))
		if (!ItemExists(item))
			item->old.objectId = RoutineFind(get_namespace_oid(schema, true), item->name, types);
}

/* The function's name and arguments as they are written, until the server can print them. */
static void
NameFunction(const Release *release, ReleaseItem *item)
{
	Routine routine = RoutineParse(item->entry->definition);
	List *types = NIL;

	item->name = strVal(llast(*routine.name));
	item->schema = linitial(Candidates(release, item->entry, *routine.name));
	foreach_node(FunctionParameter, input, RoutineInputs(&routine))
		types = lappend(types, TypeNameToString(input->argType));
	item->sql = psprintf("%s(%s)", quote_qualified_identifier(item->schema, item->name),
						 StringsJoin(types, ","));
}

static void
ResolveFunction(Release *release, const Entry *entry)
{
	ReleaseItem *item = NewItem(release, entry);

	AT_PLACE(PlaceInvalid(entry->place), "Write one whole CREATE statement.",
			 NameFunction(release, item));

	RefuseReserved(item);

	/* An error means that a type of its arguments is missing, and then so is the function. */
	ItemTry(release, item, FindFunction, false);
	if (ItemExists(item))
	{
		item->schema = get_namespace_name(get_func_namespace(item->old.objectId));
		item->sql = CatalogsName(ProcedureRelationId, item->old.objectId);
	}
	foreach_ptr(ReleaseItem, other, ItemsNamed(release, item->name))
		if (other->kind == ENTRY_FUNCTION && other->entry != NULL &&
			strcmp(other->sql, item->sql) == 0)
			RefuseTwice(item, other);
	if (!IsSkipped(release, item))
		ItemRegister(release, item);
}

static void
FindSignature(Release *release, ReleaseItem *item)
{
	DropStmt *statement =
		(DropStmt *) DefinitionParseAfter("DROP ROUTINE", item->entry->name, T_DropStmt);
	ObjectWithArgs *function = linitial(statement->objects);

	item->name = strVal(llast(function->objname));
	foreach_ptr(char, schema, Candidates(release, item->entry, function->objname))
	{
		function->objname = list_make2(makeString(schema), makeString(item->name));
		if (!ItemExists(item) && OidIsValid(get_namespace_oid(schema, true)))
			item->old.objectId = LookupFuncWithArgs(OBJECT_ROUTINE, function, true);
	}
}

static void
ResolveAbsent(Release *release, const Entry *entry)
{
	ReleaseItem *item = NewItem(release, entry);

	if (entry->kind != ENTRY_FUNCTION)
	{
		GiveName(release, item);
		item->old = Holder(item->schema, item->name);
		if (ItemExists(item) && !Fits(release, item, &item->old) &&
			ItemAt(release, item->old.classId, item->old.objectId) == NULL)
			PlaceError(entry->place,
					   psprintf("that is the name of %s",
								CatalogsDescribe(item->old.classId, item->old.objectId)),
					   "Put the entry into the list for that kind.");
	}
	else
	{
		ErrorData *error;

		if (entry->name == NULL)
			NameFunction(release, item);
		error = ItemTry(release, item, entry->name != NULL ? FindSignature : FindFunction, false);
		if (error != NULL && (error->sqlerrcode == ERRCODE_SYNTAX_ERROR ||
							  error->sqlerrcode == ERRCODE_AMBIGUOUS_FUNCTION))
			ErrorThrowAt(error, PlaceInvalid(entry->place), "Write a name such as \"f(integer)\".");
	}
	if (ItemExists(item) && !CatalogIsPart(&item->old) &&
		ItemAt(release, item->old.classId, item->old.objectId) == NULL)
	{
		item->schema = get_namespace_name(CatalogsNamespace(item->old.classId, item->old.objectId));
		item->sql = CatalogsName(item->old.classId, item->old.objectId);
		if (!IsSkipped(release, item))
			MarkExtra(release, &item->old, true);
	}
}

/* Note the names of a table's partitions.  A table that is to become one is not extra. */
static void
ClaimPartitions(Release *release, ReleaseItem *table, const Schema *parts, const char *schema)
{
	foreach_ptr(Schema, partition, parts->partitions)
	{
		RangeVar *name = makeRangeVarFromNameList(NameParse(partition->name));
		const char *own = name->schemaname != NULL ? name->schemaname : schema;
		ObjectAddress holder = Holder(own, name->relname);
		const ReleaseItem *other = ItemListed(release, own, name->relname, false);

		if (other != NULL && release->contractOptions == NIL)
			ItemRefuse(other, "plan", ERRCODE_DUPLICATE_OBJECT,
					   psprintf("it is also a partition of %s", table->sql),
					   "List it in one place only.");
		ItemProvides(release, table, name->relname);
		if (OidIsValid(holder.objectId) && CatalogKindOf(&holder) == ENTRY_TABLE &&
			!get_rel_relispartition(holder.objectId))
			ItemOf(release, &holder)->inScope = true;
		ClaimPartitions(release, table, partition, own);
	}
}

static void
FindExtras(Release *release, const char *schema)
{
	Oid namespace = get_namespace_oid(schema, true);

	foreach_ptr(ObjectAddress, object, OidIsValid(namespace) ? CatalogContents(namespace) : NIL)
	{
		EntryKind kind;

		CHECK_FOR_INTERRUPTS();
		if (ItemAt(release, object->classId, object->objectId) != NULL || CatalogIsOurs(object) ||
			CatalogIsPart(object))
			continue;
		kind = CatalogKindOf(object);
		if (kind == ENTRY_OTHER)
			release->unheld =
				lappend(release->unheld, CatalogsDescribe(object->classId, object->objectId));
		else if (BlueprintManages(release->blueprint, kind) &&
				 !IsUnmanaged(release, schema, CatalogsBareName(object->classId, object->objectId)))
			MarkExtra(release, object, false);
	}
}

/*
 * Pair the functions, whose arguments may name what has just been renamed, and find what is extra.
 */
void
ResolveTheRest(Release *release)
{
	foreach_ptr(Entry, entry, release->blueprint->entries)
		if (entry->kind == ENTRY_FUNCTION && !entry->absent)
			ResolveFunction(release, entry);
	foreach_ptr(ReleaseItem, item, list_copy(release->items))
		if (item->kind == ENTRY_TABLE && item->entry != NULL)
			ClaimPartitions(release, item, item->entry->parts, item->schema);
	foreach_ptr(Entry, entry, release->blueprint->entries)
		if (entry->kind > ENTRY_EXTENSION && entry->absent)
			ResolveAbsent(release, entry);
	foreach_ptr(char, schema, release->schemas)
		FindExtras(release, schema);
}
