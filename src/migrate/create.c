/*
 * create.c
 *		The steps that create a table, in place of nothing or of the old one.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"

/* What a replaced table keeps in its CREATE TABLE. */
typedef struct TableClauses
{
	bool unlogged;
	const char *partitionBy;
	TextSource partitionSource;
	const char *storage;
} TableClauses;

/*
 * Keys and constraints get statements of their own: CREATE TABLE would fold a
 * UNIQUE into an equal primary key, and ignore NOT VALID.
 */
static void
PlanTable(Alteration *alteration, const TableClauses *clauses)
{
	MigrationPlan *plan = alteration->plan;
	const Comparison *comparison = plan->comparison;
	const char *partitioning = "";
	List *columns = NIL;
	Step *step;

	CompositesPlan(plan);
	SequencesPlanBefore(alteration);
	foreach_ptr(ColumnWork, work, alteration->columns)
		columns = lappend(columns, ColumnDefinition(work));
	if (clauses->partitionBy != NULL)
		partitioning = psprintf(" PARTITION BY %s",
								DefinitionOfPartitioning(comparison->after, clauses->partitionBy,
														 clauses->partitionSource)
									->sql.data);
	plan->hasRows = clauses->partitionBy == NULL;
	step = PlanAdd(plan, "create the table",
				   psprintf("CREATE %sTABLE %s (%s)%s%s", clauses->unlogged ? "UNLOGGED " : "",
							comparison->table->sql, StringsJoin(columns, ", "), partitioning,
							clauses->storage));

	/* The new table holds finished values, as one that was migrated by this document does. */
	foreach_ptr(ColumnChange, change, comparison->columns)
		if (FieldIsComputed(change->requested))
			StepRemembers(plan, step, change);

	SequencesPlanAfter(alteration);
	ColumnsPlanDescriptions(alteration);
	foreach_ptr(ObjectWork, work, alteration->builds)
		ObjectPlanBuild(plan, work);
	CompositesPlanLate(plan);
}

/* The plan's comparison is one with nothing. */
void
CreatePlan(MigrationPlan *plan)
{
	Alteration *alteration = AlterationCreate(plan);

	ObjectsDecide(alteration);
	PlanTable(alteration,
			  &(TableClauses){false, plan->comparison->requested->partitionBy, TEXT_REQUESTED, ""});
}

static void
CheckReplaceable(MigrationPlan *plan)
{
	const Comparison *comparison = plan->comparison;
	const Schema *actual = comparison->actual;

	if (plan->options->online)
		PlanRefuse(plan, ERRCODE_FEATURE_NOT_SUPPORTED, "a table cannot be replaced online",
				   "Plan without online => true.");
	if (actual->relkind == RELKIND_FOREIGN_TABLE ||
		OidIsValid(CatalogsClass(actual->relid)->reloftype) || has_superclass(actual->relid) ||
		(actual->relkind == RELKIND_RELATION && list_length(plan->family) > 1))
		PlanRefuse(
			plan, ERRCODE_WRONG_OBJECT_TYPE,
			"a foreign or typed table, a partition and a table with inheritance cannot be replaced",
			"Use the strategy ALTER.");

	/* DROP TABLE takes a table out of its subscription without a word: pg_depend has no row for it. */
	foreach_oid(member, plan->family)
		foreach_ptr(HeapTupleData, tuple,
					CatalogsScan(SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId,
								 Anum_pg_subscription_rel_srrelid, member))
			PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("replacing it would take %s out of subscription %s",
								RelationSql(member),
								get_subscription_name(
									((Form_pg_subscription_rel) GETSTRUCT(tuple))->srsubid, false)),
					   "Use the strategy ALTER, or take the table out of the subscription first.");
	foreach_ptr(Field, field, actual->fields)
		SequenceRequireUnshared(plan, field);
	foreach_ptr(Field, field, actual->fields)
		if (CompareIsUnmanaged(comparison, field->name))
			PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("replacing it would drop the unmanaged column \"%s\"", field->name),
					   "Take the name out of \"unmanaged\", or use the strategy ALTER.");
}

/* What the document does not manage comes along; return what no longer fits. */
static List *
CarryObjects(Alteration *alteration, const Comparison *old)
{
	List *losses = NIL;

	foreach_ptr(TableObject, object, old->keptObjects)
	{
		bool unmanaged = CompareIsUnmanaged(old, object->name);

		ErrorData *error;
		Definition *definition;

		if (!unmanaged && old->requested->managesObjects[object->kind])
			continue;
		definition = DiffReparse(alteration->comparison->after, object, &error);
		if (definition != NULL)
			ObjectsAddBuild(alteration, object->kind, object->name, definition, object);
		else if (unmanaged)
			PlanRefuse(alteration->plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("replacing it would drop the unmanaged %s",
								ObjectDescription(object->kind, object->name)),
					   "Take the name out of \"unmanaged\", or use the strategy ALTER.");
		else
			losses = lappend(losses, ObjectDescription(object->kind, object->name));
	}
	return losses;
}

/* Let what is created under an old name take over from the old object or sequence. */
static void
LinkSuccessors(Alteration *alteration, const Comparison *old)
{
	foreach_ptr(ObjectWork, work, alteration->builds)
		foreach_ptr(TableObject, object, old->actual->objects)
			if (object->kind == work->kind && strcmp(object->name, work->name) == 0)
				ObjectsSucceed(alteration, work, object);
	foreach_ptr(Field, field, old->actual->fields)
	{
		ColumnWork *work = AlterationColumn(alteration, field->name);
		ValueSource source = work != NULL ? FieldValueSource(work->change->final) : SOURCE_NONE;

		if (OidIsValid(field->sequenceOid) &&
			(source == SOURCE_SERIAL || source == SOURCE_IDENTITY))
		{
			work->sequence = RelationSql(field->sequenceOid);
			work->oldSequence = field->sequenceOid;
		}
	}
}

/*
 * The new table is created under the old column names, which its dependents
 * use, and renamed at the end.  A field's attnum is that of the old column.
 */
static Schema *
UnderOldNames(const Comparison *old)
{
	Schema *schema = palloc(sizeof(Schema));

	*schema = *old->requested;
	schema->fields = NIL;
	foreach_ptr(ColumnChange, change, old->columns)
	{
		Field *field = change->requested != NULL ? FieldCopy(change->requested) : NULL;

		if (field == NULL)
			continue;
		if (change->actual != NULL && strcmp(change->actual->name, field->name) != 0)
			field->currentName = change->actual->name;
		field->attnum = change->actual != NULL ? change->actual->attnum : InvalidAttrNumber;

		/* A default that spells out the column's own sequence asks for a serial. */
		if (field->defaultSql != NULL && change->final->type->serial)
		{
			field->type = change->final->type;
			field->defaultSql = NULL;
		}
		schema->fields = lappend(schema->fields, field);
	}
	if (!schema->managesDescription)
		schema->description = old->actual->description;
	return schema;
}

static TableClauses
OldClauses(const Comparison *old, HeapTuple tuple)
{
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	bool managed = old->requested->managesPartitioning;
	TableClauses clauses = {false, (managed ? old->requested : old->actual)->partitionBy,
							managed ? TEXT_REQUESTED : TEXT_PRINTED, ""};

	clauses.unlogged =
		clauses.partitionBy == NULL && form->relpersistence == RELPERSISTENCE_UNLOGGED;
	if (clauses.partitionBy == NULL)
		clauses.storage =
			psprintf("%s%s",
					 OidIsValid(form->relam) && form->relam != HEAP_TABLE_AM_OID
						 ? psprintf(" USING %s", quote_identifier(get_am_name(form->relam)))
						 : "",
					 AttributesWithClause(form->oid));
	if (OidIsValid(form->reltablespace))
		clauses.storage = psprintf("%s TABLESPACE %s", clauses.storage,
								   quote_identifier(get_tablespace_name(form->reltablespace)));
	return clauses;
}

static void
PlanAccess(MigrationPlan *plan, Form_pg_class form)
{
	AttributesPlanOwner(plan, form->oid, "TABLE");
	AttributesPlanGrants(plan, form->oid);
	foreach_ptr(Field, field, plan->comparison->requested->fields)
		if (field->attnum != InvalidAttrNumber)
			AttributesPlanColumn(plan, form->oid, field->attnum, FieldCurrentName(field),
								 field->type->sql.oid);
	if (form->relrowsecurity)
		PlanAlter(plan, "keep row security", "ENABLE ROW LEVEL SECURITY");
	if (form->relforcerowsecurity)
		PlanAlter(plan, "keep row security", "FORCE ROW LEVEL SECURITY");
	if (form->relreplident == REPLICA_IDENTITY_FULL ||
		form->relreplident == REPLICA_IDENTITY_NOTHING)
		PlanAlter(plan, "keep the replica identity",
				  form->relreplident == REPLICA_IDENTITY_FULL ? "REPLICA IDENTITY FULL"
															  : "REPLICA IDENTITY NOTHING");
}

/* Nothing that stays may read a column that the new table lacks. */
static void
CheckLostColumns(Alteration *alteration, const Comparison *old)
{
	foreach_ptr(Field, field, old->actual->fields)
	{
		if (AlterationColumn(alteration, field->name) == NULL)
			DependentsRefuseReaders(alteration->plan, field);
	}
}

/* Drop the table with its rows, and create it as requested; keep all else, or refuse. */
void
ReplacePlan(MigrationPlan *plan, const char *reason)
{
	Comparison *old = plan->comparison;
	HeapTuple tuple = CatalogsRow(RelationRelationId, old->table->relid);
	TableClauses clauses = OldClauses(old, tuple);
	Dependents dependents = {0};
	Alteration *alteration;
	List *losses;
	Step *drop;

	CheckReplaceable(plan);
	plan->replaces = true;
	DependentsOfTable(plan, &dependents);
	RebuildPlanDrops(plan, &dependents);
	drop = PlanAdd(plan, "", psprintf("DROP TABLE %s", old->table->sql));
	drop->drops = drop->destructive = true;

	plan->comparison = CompareWithNothing(old->table, UnderOldNames(old));
	alteration = AlterationCreate(plan);
	CheckLostColumns(alteration, old);
	ObjectsDecide(alteration);
	losses = lcons("its rows", CarryObjects(alteration, old));
	foreach_oid(partition, list_copy_tail(plan->family, 1))
		losses = lappend(losses, psprintf("partition %s", RelationSql(partition)));
	drop->reason =
		psprintf("drop the table with %s, because %s", StringsJoin(losses, ", "), reason);

	LinkSuccessors(alteration, old);
	PlanTable(alteration, &clauses);
	PlanAccess(plan, (Form_pg_class) GETSTRUCT(tuple));
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (OidIsValid(work->oldSequence))
			AttributesPlanGrants(plan, work->oldSequence);
	RebuildPlanCreates(plan, &dependents);
	AlterationPlanColumnRenames(alteration);
}
