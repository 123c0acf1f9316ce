/*
 * preflight.c
 *		The rows that would stop a plan, or be lost by it.
 *
 * Each check is one query that counts rows.  Keys and constraints are checked on the "final
 * rows": a subquery that gives the rows as they will be after the migration, with NULL for
 * a value that does not convert.
 *
 * The migration has been planned but has not run, and its table is locked for reading.  The
 * queries run as the caller.  Apart from numbers and fixed words, they are put together
 * from quoted names, quoted literals and expressions that the server has printed, so a
 * document's own text never reaches them.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "convert/guard.h"
#include "diff/object_diff.h"
#include "migrate/table/columns.h"
#include "run/preflight.h"
#include "schema/bound.h"
#include "schema/neighbors.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/query.h"
#include "server/session.h"
#include "types/collation.h"

typedef struct Inspection
{
	const Alteration *alteration;
	Oid relid; /* of the table at hand, which may be a partition of the altered one */
	const char *table;
	List *unknown;	 /* final Fields whose values only the migration will give */
	List *values;	 /* select list of the final columns, except for the next */
	List *generated; /* select list of those to be generated; it reads the values */
	List *findings;
} Inspection;

/*
 * Count the rows of "FROM rows", and add a Finding if there are any.  The example is an SQL
 * expression; its least value as text is kept, so that the result is repeatable.
 */
static void
Count(Inspection *inspection, const char *path, const char *problem, const char *example,
	  const char *rows)
{
	QueryResult result =
		QueryRun(psprintf("SELECT count(*), min((%s)::text COLLATE \"C\") FROM %s", example, rows));
	Finding *finding = palloc(sizeof(Finding));

	*finding = (Finding){path, problem, pg_strtoint64(result.values[0]), result.values[1]};
	if (finding->rows > 0)
		inspection->findings = lappend(inspection->findings, finding);
}

/* The SQL for an example: the one value, or a row of several. */
static char *
Example(List *values)
{
	return list_length(values) == 1 ? linitial(values)
									: psprintf("ROW(%s)", StringsJoin(values, ", "));
}

/*
 * A FROM item with the final rows.  Partitions are always included.  Inheritance children
 * are optional, because checks apply to them but keys do not.
 */
static char *
FinalRows(const Inspection *inspection, const char *alias, bool withChildren)
{

	char *rows =
		psprintf("(SELECT %s FROM %s) %s", StringsJoin(inspection->values, ", "),
				 withChildren ? inspection->table : RelationOwnRows(inspection->relid), alias);

	if (inspection->generated == NIL)
		return rows;
	return psprintf("(SELECT *, %s FROM %s) %s", StringsJoin(inspection->generated, ", "), rows,
					alias);
}

/*
 * Like ConversionSql, but a bad value gives NULL.  It converts to a domain's base type,
 * because the domain might refuse that NULL.
 */
static char *
ValueOrNullSql(const Conversion *conversion, const char *value)
{
	Conversion lenient = *conversion;

	lenient.nullOnError = true;
	lenient.to = SqlTypeBase(lenient.to);
	lenient.toSql = SqlTypeName(lenient.to);
	return ConversionSql(&lenient, value);
}

/*
 * The SQL for the column's final value, over the present table; NULL if only running the
 * migration would tell.
 */
static const char *
FinalValue(const ColumnWork *work)
{
	const Field *final = work->change->final;

	if (work->action == COLUMN_KEEP)
		return FieldSql(final);
	if (TypeIsUncreated(final->type))
		return NULL;
	if (work->supply != NULL)
		return ColumnValueSql(work, ValueOrNullSql);
	if (FieldValueSource(final) == SOURCE_NONE)
		return get_typdefault(final->type->sql.oid) == NULL
				   ? ConversionNullSql(final->type->sql, TypeSql(final->type))
				   : NULL;
	if (final->defaultSql == NULL ||
		ExpressionIsVolatile(ExpressionParse(NULL, final->defaultSql, TEXT_PRINTED,
											 EXPR_KIND_COLUMN_DEFAULT, final->type)))
		return NULL;
	return psprintf("(%s)::%s", final->defaultSql, TypeSql(final->type));
}

/*
 * Is one of the fields missing from the final rows?  They lack the columns whose values are
 * unknown, and also tableoid and the whole row.
 */
static bool
ReadsUnknown(const Inspection *inspection, List *fields)
{
	foreach_ptr(Field, field, fields)
		if (list_member_ptr(inspection->unknown, field) ||
			FieldIndexExact(inspection->alteration->comparison->after->columns, field->name) ==
				NULL)
			return true;
	return false;
}

/*
 * FinalValue, with the NULLs replaced by the column's backfill.  That can be run beforehand only if
 * the columns that it reads stay as they are.
 */
static const char *
BackfilledValue(const Alteration *alteration, const ColumnWork *work)
{
	char *backfill = psprintf("(%s)::%s", work->backfill->sql, TypeSql(work->change->final->type));
	const char *value = work->backfill->readsFuture	 ? NULL
						: work->action == COLUMN_ADD ? "NULL"
													 : FinalValue(work);

	foreach_ptr(Field, field, work->backfill->fields)
	{
		const ColumnWork *read = AlterationColumn(alteration, FieldCurrentName(field));

		if (value == NULL || read == NULL ||
			(read->action != COLUMN_KEEP && read->action != COLUMN_DROP) ||
			(read != work && read->backfill != NULL))
			return NULL;
	}
	return value != NULL ? psprintf("coalesce(%s, %s)", value, backfill) : NULL;
}

/*
 * Add the column to a select list of the final rows, or note that it is unknown.  The
 * columns that will be generated anew read the others, so they have a second pass.
 */
static void
AddFinalColumn(Inspection *inspection, const ColumnWork *work, bool generated)
{
	Field *final = work->change->final;
	const char *value;
	List **list = generated ? &inspection->generated : &inspection->values;

	if (final == NULL ||
		generated != (final->generatedSql != NULL &&
					  (work->action == COLUMN_ADD || work->action == COLUMN_REBUILD)))
		return;
	if (work->backfill != NULL)
		value = BackfilledValue(inspection->alteration, work);
	else if (!generated)
		value = FinalValue(work);
	else if (ReadsUnknown(inspection, ExpressionParse(inspection->alteration->comparison->after,
													  final->generatedSql, TEXT_PRINTED,
													  EXPR_KIND_GENERATED_COLUMN, NULL)
										  ->fields))
		value = NULL;
	else
		value = psprintf("(%s)::%s", final->generatedSql, TypeSql(final->type));

	if (value == NULL)
		inspection->unknown = lappend(inspection->unknown, final);
	else
		*list = lappend(*list, psprintf("%s%s AS %s", value,
										CollationClause(final->collationOid, SqlTypeOf(TEXTOID)),
										FieldSql(final)));
}

/* Count the column's values that would be dropped, cut, NULL against a rule, or not convert. */
static void
InspectColumn(Inspection *inspection, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	const char *table = inspection->table;
	char *problem = NULL;

	if (work->action == COLUMN_DROP ||
		(work->action == COLUMN_REBUILD && change->actual->generatedSql == NULL))
		Count(inspection, change->path, "would be dropped", FieldSql(change->actual),
			  psprintf("%s WHERE %s IS DISTINCT FROM NULL", table, FieldSql(change->actual)));
	if (change->final == NULL)
		return;
	if (work->supply != NULL && TypeIsUncreated(change->final->type))
		Count(inspection, change->path, "cannot be checked until its type exists",
			  work->supply->sql,
			  psprintf("%s WHERE %s IS DISTINCT FROM NULL", table, work->supply->sql));
	if (work->action == COLUMN_KEEP && work->backfill == NULL
			? !ColumnBecomesNotNull(work)
			: list_member_ptr(inspection->unknown, change->final))
		return;

	if (work->supply != NULL)
		problem = ColumnValueSql(work, ConversionProblemSql);
	for (int changed = 0; problem != NULL && changed <= 1; changed++)
		Count(inspection, change->path, changed ? "would be cut or rounded" : "cannot be converted",
			  psprintf("p[%d]", PROBLEM_VALUE),
			  psprintf("(SELECT %s AS p FROM %s OFFSET 0) s WHERE p[%d] %s '%s'", problem, table,
					   PROBLEM_SQLSTATE, changed ? "=" : "<>",
					   unpack_sql_state(ERRCODE_VALUE_CHANGED)));

	if (work->action == COLUMN_ADD && FieldValueSource(change->final) == SOURCE_NONE &&
		!FieldIsNotNull(change->final) &&
		get_typtype(change->final->type->sql.oid) == TYPTYPE_DOMAIN)
	{
		Conversion null = {SqlTypeOf(TEXTOID), change->final->type->sql,
						   TypeSql(change->final->type), change->path};

		if (!ConversionIsCast(&null))
			Count(inspection, change->path, "would be NULL", "NULL",
				  psprintf("%s WHERE %s IS NOT NULL", table,
						   ConversionProblemSql(&null, "NULL::text")));
	}
	if (!FieldIsNotNull(change->final))
		return;
	if (problem != NULL && work->backfill == NULL)
		Count(inspection, change->path, "would be NULL", work->supply->sql,
			  psprintf("%s WHERE %s IS NOT DISTINCT FROM NULL AND %s IS NULL", table,
					   FinalValue(work), problem));
	else
		Count(inspection, change->path, "would be NULL", "NULL",
			  psprintf("%s WHERE %s IS NOT DISTINCT FROM NULL", FinalRows(inspection, "t", true),
					   FieldSql(change->final)));
}

/* Count the values beyond the sequence's bound: the plan could not move it past them. */
static void
InspectSequence(Inspection *inspection, const ColumnChange *change)
{
	const int64 *values =
		SequenceComplete(change->final->sequence, change->final->type->sql.oid)->values;
	bool ascending = values[SEQUENCE_INCREMENT] > 0;

	if (!list_member_ptr(inspection->unknown, change->final))
		Count(inspection, change->path, "is beyond the sequence's bound", FieldSql(change->final),
			  psprintf("%s WHERE %s %s " INT64_FORMAT, FinalRows(inspection, "t", true),
					   FieldSql(change->final), ascending ? ">" : "<",
					   values[ascending ? SEQUENCE_MAX : SEQUENCE_MIN]));
}

/*
 * A subquery with the key's values as k0, k1, ..., for the final rows that its predicate
 * admits.  Those names are returned too.  For an exclusion constraint, n numbers the rows.
 */
static char *
KeyRows(const Inspection *inspection, const Definition *definition, List **names)
{
	List *list = NIL;

	*names = NIL;
	foreach_ptr(char, key, definition->keys)
	{
		*names = lappend(*names, psprintf("k%d", foreach_current_index(key)));
		list = lappend(list, psprintf("%s AS %s", key, (char *) llast(*names)));
	}
	return psprintf("(SELECT %s%s FROM %s WHERE %s)",
					definition->operators != NIL ? "row_number() OVER () AS n, " : "",
					StringsJoin(list, ", "), FinalRows(inspection, "t", false),
					definition->predicate != NULL ? definition->predicate : "true");
}

/*
 * The equality operator of the referenced column's type.  A bare = would not do, because an
 * extension's operator need not be in the search_path.
 */
static char *
ReferenceOperator(const Inspection *inspection, const Definition *definition, const char *column)
{
	Oid type;
	Oid equals;

	if (definition->referencesItself)
		type = ScopeColumn(inspection->alteration->comparison->after, column, TEXT_PRINTED)
				   ->type->sql.oid;
	else
	{
		Oid relid = RelationFind(definition->referencedSql, AccessShareLock, false)->relid;

		type = get_atttype(relid, get_attnum(relid, column));
	}
	equals = lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR)->eq_opr;
	return OidIsValid(equals) ? SqlOperatorName(equals) : "=";
}

/* The "FROM ...  WHERE ..." of those rows, as from KeyRows, that have no referenced row. */
static char *
ForeignKeyViolations(const Inspection *inspection, const Definition *definition, const char *rows,
					 const char *keys)
{
	List *matches = NIL;
	char *referenced =
		definition->referencesItself
			? FinalRows(inspection, "r", false)
			: psprintf("%s r",
					   RelationOwnRows(
						   RelationFind(definition->referencedSql, AccessShareLock, false)->relid));

	foreach_ptr(char, column, definition->referencedColumns)
		matches = lappend(matches, psprintf("r.%s %s a.k%d", quote_identifier(column),
											ReferenceOperator(inspection, definition, column),
											foreach_current_index(column)));
	return psprintf("%s a WHERE %s(%s) %s 0 AND NOT EXISTS (SELECT FROM %s WHERE %s)", rows,
					definition->matchFull ? "num_nonnulls" : "num_nulls", keys,
					definition->matchFull ? ">" : "=", referenced, StringsJoin(matches, " AND "));
}

/* Does the foreign key refer to columns that the same plan creates or retypes, in another table? */
static bool
RefersToFuture(const Inspection *inspection, const Definition *definition)
{
	const Neighbor *neighbor =
		NeighborNamed(inspection->alteration->comparison->table, definition->referencedSql);

	foreach_ptr(char, column,
				neighbor != NULL && neighbor->reshaped ? definition->referencedColumns : NIL)
	{
		Oid relid = neighbor->table->relid;

		if (!OidIsValid(relid) ||
			get_atttype(relid, get_attnum(relid, column)) !=
				FieldIndexExact(neighbor->after->columns, column)->type->sql.oid)
			return true;
	}
	return false;
}

/* Count the final rows that would break an index or constraint, where that can be known. */
static void
InspectObject(Inspection *inspection, const char *name, const Definition *definition)
{
	List *names;
	List *conflicts = NIL;
	char *rows;
	char *keys;
	char *example;

	if (definition->notValid || definition->temporal ||
		ReadsUnknown(inspection, definition->fields))
		return;
	if (definition->type == CONSTR_FOREIGN && !definition->referencesItself &&
		RefersToFuture(inspection, definition))
		return;
	if (definition->type == CONSTR_CHECK)
	{
		List *columns = NIL;

		foreach_ptr(Field, field, definition->fields)
			columns = lappend(columns, pstrdup(FieldSql(field)));
		Count(
			inspection, name, "violates the check", Example(columns),
			psprintf("%s WHERE NOT (%s)", FinalRows(inspection, "t", true), definition->predicate));
		return;
	}

	rows = KeyRows(inspection, definition, &names);
	keys = StringsJoin(names, ", ");
	example = Example(names);
	foreach_ptr(char, operator, definition->operators)
		conflicts =
			lappend(conflicts, psprintf("a.k%d %s b.k%d", foreach_current_index(operator), operator,
										foreach_current_index(operator)));

	if (definition->type == CONSTR_FOREIGN)
		Count(inspection, name, "has no referenced row", example,
			  ForeignKeyViolations(inspection, definition, rows, keys));
	else if (definition->type == CONSTR_EXCLUSION)
		Count(
			inspection, name, "conflicts with another row", example,
			psprintf(
				"(WITH k AS MATERIALIZED %s SELECT * FROM k a WHERE EXISTS (SELECT FROM k b WHERE a.n <> b.n AND %s)) c",
				rows, StringsJoin(conflicts, " AND ")));
	else if (definition->unique)
		Count(
			inspection, name, "is not unique", example,
			psprintf(
				"(SELECT *, count(*) OVER (PARTITION BY %s) AS n FROM %s k) c WHERE n > 1 AND (%s OR num_nulls(%s) = 0)",
				keys, rows, definition->nullsNotDistinct ? "true" : "false", keys));
}

/*
 * Check another table's foreign key to a column whose values change.  It is marked as
 * referencesItself only so that it is checked against our final rows.
 */
static void
InspectIncoming(Inspection *inspection, HeapTuple tuple)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
	Definition definition = {.referencesItself = true,
							 .matchFull = form->confmatchtype == FKCONSTR_MATCH_FULL};
	AttrNumber referencing[INDEX_MAX_KEYS];
	AttrNumber referenced[INDEX_MAX_KEYS];
	List *list = NIL;
	List *names = NIL;
	int count;

	if (form->contype != CONSTRAINT_FOREIGN || !form->convalidated ||
		OidIsValid(form->conparentid) ||
		form->confrelid != inspection->alteration->comparison->table->relid)
		return;
	DeconstructFkConstraintRow(tuple, &count, referencing, referenced, NULL, NULL, NULL, NULL,
							   NULL);
	for (int i = 0; i < count; i++)
	{
		names = lappend(names, psprintf("k%d", i));
		list = lappend(
			list,
			psprintf("%s AS k%d",
					 quote_identifier(get_attname(form->conrelid, referencing[i], false)), i));
		definition.referencedColumns = lappend(definition.referencedColumns,
											   get_attname(form->confrelid, referenced[i], false));
	}
	Count(inspection, NameStr(form->conname), "has no referenced row", Example(names),
		  ForeignKeyViolations(inspection, &definition,
							   psprintf("(SELECT %s FROM %s)", StringsJoin(list, ", "),
										RelationOwnRows(form->conrelid)),
							   StringsJoin(names, ", ")));
}

/*
 * Check the indexes and constraints that the plan builds or validates, and those that it
 * keeps on a column that is converted.
 */
static void
InspectObjects(Inspection *inspection)
{
	const Alteration *alteration = inspection->alteration;
	List *affected = NIL;
	List *incoming = NIL;

	foreach_ptr(ObjectWork, work, alteration->builds)
		InspectObject(inspection, work->name, work->definition);
	foreach_ptr(ObjectDiff, diff, alteration->validations)
		InspectObject(inspection, diff->actual->name, diff->definition);

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		bool sameValues =
			!work->change->computed && !work->change->fillsNulls && CastIsSafe(work->change->cast);

		if (work->action != COLUMN_CONVERT)
			continue;
		foreach_ptr(FormData_pg_depend, dependent, work->dependents)
		{
			const TableObject *object =
				ObjectsFind(alteration, dependent->classid, dependent->objid);

			if (!sameValues && dependent->classid == ConstraintRelationId &&
				dependent->deptype == DEPENDENCY_NORMAL && object == NULL &&
				!ObjectsDropped(alteration, dependent->classid, dependent->objid))
				incoming = list_append_unique_oid(incoming, dependent->objid);

			/* Even if the values stay, an expression may give another result for the new type. */
			if (object != NULL &&
				!ObjectsDropped(alteration, dependent->classid, dependent->objid) &&
				(!sameValues ||
				 (object->definition != NULL && object->contype != CONSTRAINT_FOREIGN)))
				affected = list_append_unique_ptr(affected, unconstify(TableObject *, object));
		}
	}
	foreach_ptr(TableObject, object, affected)
		InspectObject(inspection, object->name,
					  DefinitionParse(alteration->comparison->after, object, TEXT_PRINTED));
	foreach_oid(constraint, incoming)
		InspectIncoming(inspection, CatalogsRow(ConstraintRelationId, constraint));
}

/* The jsonpath from a value of the type to the composite inside it; NULL if there is none. */
static char *
PathTo(const DataType *type, Oid composite)
{
	type = TypeInnermost(type);
	if (type->sql.oid == composite)
		return "";
	foreach_ptr(Field, field, type->fields)
	{
		char *rest = PathTo(field->type, composite);
		StringInfoData step;

		if (rest == NULL)
			continue;
		initStringInfo(&step);
		escape_json(&step, field->name);
		return psprintf(".%s%s", step.data, rest);
	}
	return NULL;
}

/* Count the values of a field that is dropped from a composite type. */
static void
InspectAttribute(Inspection *inspection, const AttributeChange *attribute)
{
	StringInfoData name;

	initStringInfo(&name);
	escape_json(&name, attribute->diff->actual->name);
	foreach_ptr(Field, column, inspection->alteration->comparison->actual->fields)
	{
		char *path = PathTo(column->type, attribute->composite->sql.oid);
		char *value;

		if (path == NULL)
			continue;
		value = psprintf("jsonb_path_query_first(to_jsonb(%s), %s) #>> '{}'", FieldSql(column),
						 quote_literal_cstr(psprintf("lax $%s.%s ? (@ != null)", path, name.data)));
		Count(inspection, attribute->diff->path, "would be dropped", value,
			  psprintf("%s WHERE %s IS NOT NULL", inspection->table, value));
	}
}

/* Count the rows that a partition's new bound leaves out, or finds in the default partition. */
static void
InspectBound(Inspection *inspection, const Comparison *table, const PartitionChange *change)
{
	Oid rest = get_default_partition_oid(table->table->relid);
	const char *name = change->own->table->sql;
	char *within = BoundConditionSql(table->table->relid, change->bound);

	if (change->attaches)
		Count(inspection, name, "is outside the bound", "t.*",
			  psprintf("%s t WHERE (%s) IS NOT TRUE", name, within));
	if (OidIsValid(rest) && rest != change->own->table->relid &&
		!list_member_oid(table->extraPartitions, rest))
		Count(inspection, name, "is in the default partition", "t.*",
			  psprintf("%s t WHERE %s", RelationSql(rest), within));
}

/* Check the new bounds of the partitions, at every level, and what they get of their own. */
static void
InspectPartitions(Inspection *inspection, const Alteration *alteration)
{
	check_stack_depth();
	foreach_ptr(PartitionChange, change, alteration->comparison->partitions)
		if ((change->attaches || change->own->actual == NULL) &&
			strcmp(change->bound, "DEFAULT") != 0)
			InspectBound(inspection, alteration->comparison, change);
	foreach_ptr(Alteration, partition, alteration->partitions)
	{
		Inspection own = *inspection;

		if (partition->comparison->actual == NULL)
			continue;
		own.relid = partition->comparison->table->relid;
		own.table = partition->comparison->table->sql;
		foreach_ptr(ObjectWork, work, partition->builds)
			if (!work->definition->referencesItself)
				InspectObject(&own, work->name, work->definition);
		inspection->findings = own.findings;
		InspectPartitions(inspection, partition);
	}
}

static void
Inspect(Inspection *inspection)
{
	const Alteration *alteration = inspection->alteration;

	inspection->unknown = list_copy(alteration->comparison->fromParents);
	for (int generated = 0; generated <= 1; generated++)
		foreach_ptr(ColumnWork, work, alteration->columns)
			AddFinalColumn(inspection, work, generated);
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		InspectColumn(inspection, work);
		if (work->advancesSequence)
			InspectSequence(inspection, work->change);
	}
	foreach_ptr(AttributeChange, attribute, alteration->comparison->attributes)
		if (attribute->diff->requested == NULL)
			InspectAttribute(inspection, attribute);
	InspectObjects(inspection);
	InspectPartitions(inspection, alteration);
}

/*
 * Return the Findings for a planned migration.  It reads the table as the caller, with
 * row_security off, so it fails rather than miss rows that a policy hides.
 */
List *
Preflight(const Migration *migration)
{
	Inspection inspection = {.alteration = migration->alteration,
							 .relid = migration->comparison->table->relid,
							 .table = migration->comparison->table->sql};
	int level = SessionPinLockTimeout(migration->plan->lockTimeout);

	SessionSet("row_security", "off");
	if (migration->replaces)
		Count(&inspection, inspection.table, "would be dropped", "t.*",
			  psprintf("%s t", inspection.table));
	else if (migration->alteration != NULL &&
			 (migration->alteration->hasRows || migration->comparison->partitions != NIL))
		Inspect(&inspection);
	foreach_oid(partition, migration->plan->droppedPartitions)
		if (get_rel_relkind(partition) != RELKIND_PARTITIONED_TABLE &&
			list_member_oid(get_partition_ancestors(partition), inspection.relid))
			Count(&inspection, RelationSql(partition), "would be dropped", "t.*",
				  psprintf("%s t", RelationSql(partition)));
	SessionUnpin(level);
	return inspection.findings;
}

/*
 * The Finding, if any, for the rows of "FROM rows" that have a problem.  The example is an SQL
 * expression.
 */
List *
PreflightCount(const char *path, const char *problem, const char *example, const char *rows)
{
	Inspection inspection = {0};
	int level = SessionPinParsing();

	SessionSet("row_security", "off");
	Count(&inspection, path, problem, example, rows);
	SessionUnpin(level);
	return inspection.findings;
}

/* Add the columns that preflight and preflight_all share to a row of their result. */
void
FindingAddColumns(ResultRow *row, const Finding *finding)
{
	RowAddText(row, finding->path);
	RowAddText(row, finding->problem);
	RowAdd(row, Int64GetDatum(finding->rows), false);
	RowAddText(row, finding->example);
}
