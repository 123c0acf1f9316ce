/*
 * mapping.c
 *		Reading a Mapping off the plain plan, and refusing the plans that an online rewrite cannot follow.
 *
 * The values are the plan's own USING expressions, so both ways of migrating convert and guard alike.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "online/mapping.h"
#include "schema/catalog_columns.h"
#include "server/catalogs.h"
#include "server/query.h"
#include "server/role.h"

/* Refuse to rewrite the table that has this SQL name, before anything has started. */
NORETURN void
MappingRefuse(const char *table, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot rewrite %s online: %s", table, problem),
			errhint("Nothing was changed. reconcile.migrate can do it, under a lock."));
}

NORETURN static void
Refuse(const Alteration *alteration, const char *problem)
{
	MappingRefuse(alteration->comparison->table->sql, problem);
}

/* The USING expression that the plan has for a column; NULL if its values stay, or are only assigned. */
static const char *
UsingOf(const Alteration *alteration, const ColumnWork *work)
{
	foreach_ptr(Step, step, alteration->subject->plan->steps)
		foreach_ptr(Command, command, step->commands)
			if (command->kind == COMMAND_SET_TYPE && command->field == work->change->final)
				return command->text;
	return NULL;
}

/* Are two of the column's values equal afterwards just if they were before? */
static bool
KeepsIdentity(const Alteration *alteration, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	Oid from;
	Oid to;

	if (work->action != COLUMN_CONVERT)
		return work->action == COLUMN_KEEP;
	from = SqlTypeBase(change->actual->type->sql).oid;
	to = SqlTypeBase(change->final->type->sql).oid;
	return UsingOf(alteration, work) == NULL && CastIsSafe(change->cast) &&
		   change->actual->collationOid == change->final->collationOid &&
		   (from == to || (from == VARCHAROID && to == TEXTOID) ||
			(SqlTypeIsInteger(SqlTypeOf(from)) &&
			 (to == NUMERICOID || SqlTypeIsInteger(SqlTypeOf(to)))));
}

/* The ColumnWorks of a key by which a row can be found on both sides; NIL if this index is none. */
static List *
KeyOf(const Alteration *alteration, const TableObject *object)
{
	Form_pg_index index;
	HeapTuple tuple;
	const oidvector *collations;
	bool isnull;
	List *works = NIL;

	if (!OidIsValid(object->indexOid) || list_member_ptr(alteration->drops, object))
		return NIL;
	tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(object->indexOid));
	index = (Form_pg_index) GETSTRUCT(tuple);
	if (!index->indisunique || !heap_attisnull(tuple, Anum_pg_index_indpred, NULL) ||
		!heap_attisnull(tuple, Anum_pg_index_indexprs, NULL))
		return NIL;
	collations = (oidvector *) DatumGetPointer(
		CatalogsAttribute(IndexRelationId, tuple, Anum_pg_index_indcollation, &isnull));
	for (int i = 0; i < index->indnkeyatts; i++)
	{
		ColumnWork *work = AlterationColumn(
			alteration, get_attname(object->relid, index->indkey.values[i], false));

		if (!FieldIsNotNull(work->change->actual) || !KeepsIdentity(alteration, work) ||
			collations->values[i] != work->change->actual->collationOid ||
			!OidIsValid(lookup_type_cache(SqlTypeBase(work->change->actual->type->sql).oid,
										  TYPECACHE_EQ_OPR)
							->eq_opr))
			return NIL;
		works = list_append_unique_ptr(works, work);
	}
	return works;
}

/* The primary key if that will do, or else the first other key. */
static List *
ChooseKey(const Alteration *alteration)
{
	List *key = NIL;

	foreach_ptr(TableObject, object, alteration->comparison->actual->objects)
		if ((key == NIL || object->kind == OBJECT_KIND_PRIMARY_KEY) &&
			KeyOf(alteration, object) != NIL)
			key = KeyOf(alteration, object);
	if (key == NIL)
		Refuse(
			alteration,
			"it has no primary key, or unique key over NOT NULL columns, that stays or only widens");
	return key;
}

static void
CheckTable(const Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;
	Oid relid = comparison->table->relid;

	if (list_length(alteration->subject->family) > 1 || has_superclass(relid) ||
		comparison->actual->relkind != RELKIND_RELATION)
		Refuse(alteration, "it has or is a partition or a child table");
	if (CatalogsClass(relid)->relam != HEAP_TABLE_AM_OID ||
		get_rel_persistence(relid) == RELPERSISTENCE_TEMP)
		Refuse(alteration, "it is temporary, or has an access method of its own");
	if (pg_class_aclcheck(relid, RoleOwning(relid), ACL_SELECT) != ACLCHECK_OK ||
		object_aclcheck(NamespaceRelationId, comparison->table->namespace, RoleOwning(relid),
						ACL_CREATE) != ACLCHECK_OK)
		Refuse(alteration, "its owner may not read it, or may not create a table in its schema");
	if (comparison->fittings.changes[FITTING_UNLOGGED])
		Refuse(alteration, "it becomes logged or unlogged");
	foreach_ptr(TableObject, object,
				list_concat_copy(comparison->actual->objects, comparison->leftovers))
		if (OidIsValid(object->indexOid) && !get_index_isvalid(object->indexOid))
			Refuse(alteration, psprintf("index %s is invalid", object->name));
}

/* A foreign key is checked again only after the swap, so its values must not change. */
static void
CheckForeignKey(const Alteration *alteration, const ColumnWork *work, Form_pg_constraint key)
{
	if (!KeepsIdentity(alteration, work))
		Refuse(alteration, psprintf("column \"%s\" gets other values, and foreign key %s needs it",
									work->change->path, NameStr(key->conname)));
	if (get_rel_relkind(key->conrelid) != RELKIND_RELATION ||
		get_rel_relkind(key->confrelid) != RELKIND_RELATION)
		Refuse(alteration, psprintf("foreign key %s has a partitioned table at one end",
									NameStr(key->conname)));
	if (!object_ownercheck(RelationRelationId, key->conrelid, GetUserId()))
		Refuse(alteration,
			   psprintf("foreign key %s must be checked again, and %s belongs to another role",
						NameStr(key->conname), RelationSql(key->conrelid)));
}

/* The default of a new column, or of its domain; NULL if it has none. */
static Node *
DefaultOf(const Field *field)
{
	return field->defaultSql != NULL ? ExpressionParse(NULL, field->defaultSql, TEXT_PRINTED,
													   EXPR_KIND_COLUMN_DEFAULT, field->type)
										   ->node
									 : get_typdefault(field->type->sql.oid);
}

static void
CheckColumn(const Alteration *alteration, const ColumnWork *work)
{
	const Field *final = work->change->final;

	if (final == NULL)
		return;
	if (final->virtual)
		Refuse(alteration, psprintf("column \"%s\" is virtual", work->change->path));
	if (work->action == COLUMN_ADD &&
		(FieldValueSource(final) == SOURCE_SERIAL || FieldValueSource(final) == SOURCE_IDENTITY))
		Refuse(alteration,
			   psprintf("column \"%s\" is numbered by a new sequence", work->change->path));

	/* ADD COLUMN computes a default such as now() once for all rows.  The batches would each get another. */
	if (work->action == COLUMN_ADD && contain_mutable_functions(DefaultOf(final)) &&
		!contain_volatile_functions(DefaultOf(final)))
		Refuse(
			alteration,
			psprintf(
				"the default of the new column \"%s\" depends on the time or the session, so that column needs a migration of its own",
				work->change->path));
	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
		if (dependent->classid == ConstraintRelationId &&
			CatalogsConstraint(dependent->objid)->contype == CONSTRAINT_FOREIGN &&
			!ObjectsDropped(alteration, dependent->classid, dependent->objid))
			CheckForeignKey(alteration, work, CatalogsConstraint(dependent->objid));
}

/* The plan will run on an empty table, so no step of it may need the rows, or make a type that the shadow needs. */
static void
CheckStep(const Alteration *alteration, const Step *step)
{
	if (step->kind == STEP_BACKFILL || step->kind == STEP_ADVANCE_SEQUENCE ||
		step->phase == PHASE_TYPES || step->phase == PHASE_FINISH_TYPES ||
		step->phase == PHASE_INHERIT)
		Refuse(alteration, psprintf("its plan has the step \"%s\"", step->reason));
}

/* A function that reads tables would see them change between batches, and with the owner's rights. */
static void
CheckFunction(const Alteration *alteration, Oid function)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(CatalogsRow(ProcedureRelationId, function));

	if (form->provolatile != PROVOLATILE_IMMUTABLE && form->prolang != ClanguageId)
		Refuse(alteration, psprintf("a new value needs %s, which is not immutable",
									CatalogsDescribe(ProcedureRelationId, function)));
}

/* The condition that a column equals the log's copy of this one of the key, by its type's own operator. */
static char *
MatchSql(const char *table, const char *column, const Field *key)
{
	Oid equals = lookup_type_cache(SqlTypeBase(key->type->sql).oid, TYPECACHE_EQ_OPR)->eq_opr;

	return psprintf(
		"%s.%s OPERATOR(%s.%s) log.%s", table, quote_identifier(column),
		quote_identifier(get_namespace_name(CatalogsNamespace(OperatorRelationId, equals))),
		get_opname(equals), quote_identifier(key->name));
}

static bool
NoteFunction(Oid function, void *mapping)
{
	if (function >= FirstNormalObjectId)
		((Mapping *) mapping)->functions =
			list_append_unique_oid(((Mapping *) mapping)->functions, function);
	return false;
}

static void
NoteType(Oid type, Mapping *mapping)
{
	check_stack_depth();
	if (type_is_enum(type) || get_typtype(type) == TYPTYPE_DOMAIN)
		mapping->types = list_append_unique_oid(mapping->types, type);
	if (get_typtype(type) == TYPTYPE_DOMAIN)
		NoteType(((Form_pg_type) GETSTRUCT(CatalogsRow(TypeRelationId, type)))->typbasetype,
				 mapping);
	else if (type_is_array(type))
		NoteType(get_element_type(type), mapping);
	else if (OidIsValid(get_typ_typrelid(type)))
		foreach_ptr(Field, field, CatalogColumns(get_typ_typrelid(type))->fields)
			NoteType(field->type->sql.oid, mapping);
}

/* A tree walker that fills in the Mapping's functions and types. */
static bool
NoteUses(Node *node, void *mapping)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, CoerceViaIO) || IsA(node, FuncExpr))
		NoteType(exprType(node), mapping);
	check_functions_in_node(node, NoteFunction, mapping);
	return expression_tree_walker(node, NoteUses, mapping);
}

/* The bare name of the table's shadow or log, which stand in the table's schema. */
char *
MappingHelperName(Oid relid, const char *purpose)
{
	return psprintf(TEMPORARY_PREFIX "%s_%u", purpose, relid);
}

/* The Mapping for a plain plan that rewrites its table.  It raises an error if that cannot be done online. */
Mapping *
MappingOf(const Alteration *alteration)
{
	const NamedRelation *table = alteration->comparison->table;
	Mapping *mapping = palloc0(sizeof(Mapping));
	List *columns = NIL;
	List *values = NIL;
	List *converted = NIL;
	List *oldKey = NIL;
	List *inTable = NIL;
	List *inShadow = NIL;

	CheckTable(alteration);
	foreach_ptr(Step, step, alteration->subject->plan->steps)
		CheckStep(alteration, step);
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		CheckColumn(alteration, work);
		if (work->action != COLUMN_KEEP && work->action != COLUMN_DROP)
			NoteType(work->change->final->type->sql.oid, mapping);
		if (work->action == COLUMN_ADD)
			NoteUses(DefaultOf(work->change->final), mapping);
		if (work->action != COLUMN_KEEP && work->action != COLUMN_CONVERT &&
			work->action != COLUMN_FILL)
			continue;
		columns = lappend(columns, work->change->final->name);
		values = lappend(values, pstrdup(UsingOf(alteration, work) != NULL
											 ? UsingOf(alteration, work)
											 : FieldSql(work->change->final)));
		if (work->action != COLUMN_KEEP)
			converted = lappend(converted, llast(values));
	}
	mapping->relid = table->relid;
	mapping->table = table->sql;
	mapping->shadow = NameQualify(table->namespace, MappingHelperName(table->relid, "shadow"));
	mapping->log = NameQualify(table->namespace, MappingHelperName(table->relid, "log"));
	foreach_ptr(ColumnWork, work, ChooseKey(alteration))
	{
		mapping->key = lappend(mapping->key, work->change->actual);
		oldKey = lappend(oldKey, work->change->actual->name);
		inTable = lappend(
			inTable, MatchSql(mapping->table, work->change->actual->name, work->change->actual));
		inShadow = lappend(
			inShadow, MatchSql(mapping->shadow, work->change->final->name, work->change->actual));
	}

	mapping->columns = StringsQuoteNames(columns);
	mapping->values = StringsJoin(values, ", ");
	mapping->oldKey = StringsQuoteNames(oldKey);
	mapping->loggedInTable = psprintf("EXISTS (SELECT FROM %s log WHERE %s)", mapping->log,
									  StringsJoin(inTable, " AND "));
	mapping->loggedInShadow = psprintf("EXISTS (SELECT FROM %s log WHERE %s)", mapping->log,
									   StringsJoin(inShadow, " AND "));
	foreach_node(
		TargetEntry, value,
		QueryAnalyze(psprintf("SELECT %s FROM %s", StringsJoin(converted, ", "), mapping->table))
			->targetList)
		NoteUses((Node *) value->expr, mapping);
	foreach_oid(function, mapping->functions)
		CheckFunction(alteration, function);
	return mapping;
}
