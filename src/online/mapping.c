/*
 * mapping.c
 *		Reading a Mapping off the plain plan, while that runs on the emptied table.
 *
 * Each step is looked at as it runs, and its expressions are analyzed as the server analyzes them.
 * So both ways of migrating convert, guard and check alike.  The trees name everything by OID, and
 * so stay right when the steps have been rolled back, with any renames.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_utilcmd.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "online/mapping.h"
#include "online/uses.h"
#include "schema/catalog.h"
#include "schema/catalog_fittings.h"
#include "schema/expression.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/session.h"
#include "server/strings.h"
#include "types/collation.h"

/* Refuse to rewrite the table that has this SQL name. */
NORETURN void
MappingRefuse(const char *table, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot rewrite %s online: %s", table, problem),
			errhint("Split the change in two, or make it under a lock, without the online form."));
}

/* The Mapping for this table among these, or NULL. */
Mapping *
MappingFind(List *mappings, Oid relid)
{
	foreach_ptr(Mapping, mapping, mappings)
		if (mapping->relid == relid)
			return mapping;
	return NULL;
}

static Expr *
ColumnVar(Form_pg_attribute column)
{
	return (Expr *) makeVar(1, column->attnum, column->atttypid, column->atttypmod,
							column->attcollation, 0);
}

static Expr *
NullOf(Form_pg_attribute column)
{
	return (Expr *) (column->attisdropped ? makeNullConst(INT4OID, -1, InvalidOid)
										  : makeNullConst(column->atttypid, column->atttypmod,
														  column->attcollation));
}

/* A Mapping that keeps every row of the table as it is. */
Mapping *
MappingCreate(Oid relid, Oid root)
{
	Mapping *mapping = palloc0(sizeof(Mapping));
	Relation table = relation_open(relid, NoLock);

	mapping->relid = relid;
	mapping->root = root;
	mapping->table = RelationSql(root);
	mapping->oldColumns = RelationGetNumberOfAttributes(table);
	for (int i = 0; i < mapping->oldColumns; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		mapping->values =
			lappend(mapping->values, column->attisdropped ? NullOf(column) : ColumnVar(column));
	}
	relation_close(table, NoLock);
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(relid))
		if (((Form_pg_constraint) GETSTRUCT(tuple))->convalidated)
			mapping->proven =
				lappend_oid(mapping->proven, ((Form_pg_constraint) GETSTRUCT(tuple))->oid);
	return mapping;
}

static bool
IsFilled(const Mapping *mapping, AttrNumber attnum)
{
	foreach_ptr(Backfill, backfill, mapping->backfills)
		if (backfill->attnum == attnum)
			return true;
	foreach_node(TargetEntry, entry, mapping->generated)
		if (entry->resno == attnum)
			return true;
	return false;
}

/*
 * Does the column keep its values?  With widened, they may also go from an integer type to a wider
 * one.
 */
bool
MappingKeeps(const Mapping *mapping, AttrNumber attnum, bool widened)
{
	Node *value = list_nth(mapping->values, attnum - 1);

	for (;;)
	{
		const FuncExpr *call = (FuncExpr *) value;

		if (widened && IsA(value, RelabelType) && exprType(value) == TEXTOID &&
			exprType((Node *) ((RelabelType *) value)->arg) == VARCHAROID &&
			exprCollation(value) == exprCollation((Node *) ((RelabelType *) value)->arg))
			value = (Node *) ((RelabelType *) value)->arg;
		else if (widened && IsA(value, FuncExpr) &&
				 (call->funcid == F_INT4_INT2 || call->funcid == F_INT8_INT2 ||
				  call->funcid == F_INT8_INT4))
			value = linitial(call->args);
		else
			return IsA(value, Var) && ((Var *) value)->varattno == attnum &&
				   !IsFilled(mapping, attnum);
	}
}

/* What the mutator Substitute puts in the place of each column of a table. */
typedef struct Substitution
{
	const Mapping *mapping;
	Relation table;
	List *values;
	bool rowIsRecord; /* the node at hand may have any row type */
} Substitution;

static Node *
ValueOf(const Substitution *substitution, AttrNumber attnum)
{
	Node *value = list_nth(substitution->values, attnum - 1);
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(substitution->table), attnum - 1);

	if (contain_volatile_functions(value) || (column->attgenerated != '\0' && !IsA(value, Var)))
		MappingRefuse(
			substitution->mapping->table,
			psprintf("a \"using\" reads column \"%s\", which another step has just computed",
					 NameStr(column->attname)));
	return copyObjectImpl(value);
}

/* The whole row as it is at this step.  The catalog has the table's row type only as it was. */
static Node *
WholeRow(const Substitution *substitution)
{
	RowExpr *row = makeNode(RowExpr);

	for (int i = 0; i < RelationGetNumberOfAttributes(substitution->table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(substitution->table), i);

		if (column->attisdropped)
			continue;
		row->args = lappend(row->args, ValueOf(substitution, column->attnum));
		row->colnames = lappend(row->colnames, makeString(pstrdup(NameStr(column->attname))));
	}
	row->row_typeid = RECORDOID;
	row->row_format = COERCE_IMPLICIT_CAST;
	row->location = -1;
	return (Node *) row;
}

static bool
TakesAnyRow(const Node *node)
{
	Oid *types;
	int count;

	if (!IsA(node, FuncExpr))
		return IsA(node, CoerceViaIO) || IsA(node, NullTest);
	get_func_signature(((FuncExpr *) node)->funcid, &types, &count);
	for (int i = 0; i < count; i++)
		if (type_is_rowtype(types[i]) && types[i] != RECORDOID)
			return false;
	return true;
}

/*
 * A whole row that must have the table's type stays a Var, and is refused if the columns have
 * changed by then.
 */
static Node *
Substitute(Node *node, void *context)
{
	Substitution inner = *(Substitution *) context;
	const Var *var = (Var *) node;

	if (node == NULL)
		return NULL;
	if (IsA(node, Var) && var->varattno > 0)
		return ValueOf(&inner, var->varattno);
	if (IsA(node, Var) && var->varattno == InvalidAttrNumber && inner.rowIsRecord)
		return WholeRow(&inner);
	if (!IsA(node, List))
		inner.rowIsRecord = TakesAnyRow(node);
	return expression_tree_mutator(node, Substitute, &inner);
}

static Expr *
Assign(Node *value, Form_pg_attribute column)
{
	Node *assigned =
		coerce_to_target_type(NULL, value, exprType(value), column->atttypid, column->atttypmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (assigned == NULL)
		elog(ERROR, "no assignment to column \"%s\"", NameStr(column->attname));
	assign_expr_collations(NULL, assigned);
	return (Expr *) assigned;
}

/* Analyze the USING of an ALTER TYPE, whose statement calls the table by this name. */
static Node *
AnalyzeUsing(const Mapping *mapping, const char *name, const Command *command)
{
	Relation table = relation_open(mapping->relid, NoLock);
	ParseState *pstate = make_parsestate(NULL);
	Node *value;

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(pstate, table, AccessShareLock,
												   makeAlias(name, NIL), false, true),
					 false, true, true);
	value = transformExpr(
		pstate,
		ExpressionParseRaw(command->text != NULL ? command->text : quote_identifier(command->name)),
		EXPR_KIND_ALTER_COL_TRANSFORM);
	assign_expr_collations(pstate, value);
	value = Substitute(expand_generated_columns_in_expr(value, table, 1),
					   &(Substitution){mapping, table, mapping->values});
	relation_close(table, NoLock);
	return value;
}

/*
 * Call this before an ALTER TABLE runs that reaches the table.  It returns what MappingAfterAlter
 * needs.
 */
List *
MappingBeforeAlter(const Mapping *mapping, const Step *step)
{
	int level = SessionPinCatalogFirst();
	List *conversions = NIL;

	foreach_ptr(Command, command, step->commands)
		if (command->kind == COMMAND_SET_TYPE)
			conversions =
				lappend(conversions,
						makeTargetEntry((Expr *) AnalyzeUsing(
											mapping, get_rel_name(step->target.relid), command),
										get_attnum(mapping->relid, command->name), NULL, false));
	SessionUnpin(level);
	return conversions;
}

/* Has this subtransaction, which runs the plan, created the sequence? */
static bool
IsNewSequence(Oid sequence)
{
	Relation relation = relation_open(sequence, AccessShareLock);
	bool created = relation->rd_createSubid == GetCurrentSubTransactionId();

	relation_close(relation, NoLock);
	return created;
}

/* A tree mutator that puts a Param in the place of each new sequence's next value. */
static Node *
CountOff(Node *node, void *context)
{
	Mapping *mapping = context;
	const FuncExpr *call = (FuncExpr *) node;
	Oid sequence = InvalidOid;
	Numbering *numbering;
	Param *number;

	if (node == NULL)
		return NULL;
	if (IsA(node, NextValueExpr))
		sequence = ((NextValueExpr *) node)->seqid;
	else if (IsA(node, FuncExpr) && call->funcid == F_NEXTVAL && IsA(linitial(call->args), Const))
		sequence = DatumGetObjectId(((Const *) linitial(call->args))->constvalue);
	if (!OidIsValid(sequence) || !IsNewSequence(sequence))
		return expression_tree_mutator(node, CountOff, context);

	numbering = palloc(sizeof(Numbering));
	*numbering = (Numbering){sequence, *(Form_pg_sequence) GETSTRUCT(SearchSysCacheCopy1(
										   SEQRELID, ObjectIdGetDatum(sequence)))};
	mapping->numberings = lappend(mapping->numberings, numbering);
	number = makeNode(Param);
	number->paramkind = PARAM_EXTERN;
	number->paramid = list_length(mapping->numberings);
	number->paramtype = INT8OID;
	number->paramtypmod = -1;
	number->location = -1;
	return coerce_to_target_type(NULL, (Node *) number, INT8OID, exprType(node), -1,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
}

/* What ADD COLUMN stores in the old rows.  A domain checks even a NULL. */
static Expr *
AddedValue(Mapping *mapping, Relation table, Form_pg_attribute column)
{
	Node *value;

	if (column->attgenerated != '\0')
		return NullOf(column);
	value = build_column_default(table, column->attnum);
	if (value == NULL)
		value = (Node *) makeNullConst(getBaseType(column->atttypid), -1, column->attcollation);
	return Assign(CountOff(value, mapping), column);
}

/* Take in what an ALTER TABLE has done to the table. */
void
MappingAfterAlter(Mapping *mapping, List *conversions)
{
	Relation table = relation_open(mapping->relid, NoLock);
	TupleDesc columns = RelationGetDescr(table);

	if (mapping->row != NULL)
		elog(ERROR, "a column changes after a backfill");
	foreach_node(TargetEntry, conversion, conversions)
	{
		Form_pg_attribute column = TupleDescAttr(columns, conversion->resno - 1);
		Expr *value = column->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL
						  ? NullOf(column)
						  : Assign((Node *) conversion->expr, column);

		lfirst(list_nth_cell(mapping->values, conversion->resno - 1)) = value;
		UsesNote(&mapping->uses, (Node *) value);
	}
	for (int i = list_length(mapping->values); i < columns->natts; i++)
	{
		mapping->values =
			lappend(mapping->values, AddedValue(mapping, table, TupleDescAttr(columns, i)));
		UsesNote(&mapping->uses, llast(mapping->values));
	}
	relation_close(table, NoLock);
}

/* Fix the columns that the backfills, the generated columns and the checks read. */
static void
FixRow(Mapping *mapping, Relation table)
{
	if (mapping->row != NULL)
		return;
	mapping->row = CreateTupleDescCopy(RelationGetDescr(table));
	for (int i = 0; i < mapping->row->natts; i++)
		if (TupleDescAttr(mapping->row, i)->attisdropped)
			lfirst(list_nth_cell(mapping->values, i)) = NullOf(TupleDescAttr(mapping->row, i));
}

/*
 * The environment in which a backfill's query finds these rows, which may be NULL while it is only
 * analyzed.
 */
QueryEnvironment *
MappingEnvironment(const Mapping *mapping, Tuplestorestate *rows, int count)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelation relation = palloc0(sizeof(EphemeralNamedRelationData));

	relation->md = (EphemeralNamedRelationMetadataData){MAPPING_ROWS, InvalidOid, mapping->row,
														ENR_NAMED_TUPLESTORE, count};
	relation->reldata = rows;
	register_ENR(environment, relation);
	return environment;
}

/* Make an expression of the migrated table one over the Mapping's row. */
static Expr *
OverRow(Mapping *mapping, Relation table, Node *node)
{
	List *columns = NIL;

	for (int i = 0; i < mapping->row->natts; i++)
		columns = lappend(columns, ColumnVar(TupleDescAttr(mapping->row, i)));
	return (Expr *) Substitute(expand_generated_columns_in_expr(node, table, 1),
							   &(Substitution){mapping, table, columns});
}

static void
AddCheck(List **checks, Expr *condition, int sqlstate, char *message)
{
	RowCheck *check = palloc(sizeof(RowCheck));

	*check = (RowCheck){condition, sqlstate, message};
	*checks = lappend(*checks, check);
}

static bool
IsCheck(HeapTuple constraint)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(constraint);

	return form->contype == CONSTRAINT_CHECK && ConstraintRowIsEnforced(form);
}

static void
AddConstraint(Mapping *mapping, List **checks, Relation table, HeapTuple tuple)
{
	bool isnull;
	Expr *condition =
		OverRow(mapping, table,
				stringToNode(TextDatumGetCString(CatalogsAttribute(
					ConstraintRelationId, tuple, Anum_pg_constraint_conbin, &isnull))));

	UsesNote(&mapping->uses, (Node *) condition);
	AddCheck(checks, condition, ERRCODE_CHECK_VIOLATION,
			 psprintf("it violates check constraint \"%s\"",
					  NameStr(((Form_pg_constraint) GETSTRUCT(tuple))->conname)));
}

/*
 * A backfill is for this table, which may be a parent with other columns than the Mapping's row.
 * A virtual column is not in that row.
 */
static char *
BackfillRowsSql(Oid relid)
{
	List *columns = NIL;

	foreach_ptr(Field, field, CatalogSchema(relid)->fields)
		columns = lappend(
			columns,
			field->virtual
				? psprintf("(%s)::%s%s AS %s", field->generatedSql, TypeSql(field->type),
						   CollationClause(field->collationOid, field->type->sql), FieldSql(field))
				: pstrdup(FieldSql(field)));
	return psprintf("(SELECT %s FROM %s) %s", StringsJoin(columns, ", "),
					quote_identifier(MAPPING_ROWS), quote_identifier(get_rel_name(relid)));
}

/* Analyze a STEP_BACKFILL that reaches the table, as a query over some of its rows. */
Backfill *
MappingAnalyzeBackfill(Mapping *mapping, const Step *step)
{
	Relation table = relation_open(mapping->relid, NoLock);
	Backfill *backfill = palloc(sizeof(Backfill));
	int level = SessionPinCatalogFirst();
	char *sql = psprintf("SELECT %s FROM %s", step->text, BackfillRowsSql(step->target.relid));
	TargetEntry *value;

	FixRow(mapping, table);
	*backfill =
		(Backfill){get_attnum(mapping->relid, step->target.part), step->onlyNull,
				   parse_analyze_fixedparams(linitial(SessionParse(sql, RAW_PARSE_DEFAULT)), sql,
											 NULL, 0, MappingEnvironment(mapping, NULL, 1))};
	value = linitial(backfill->query->targetList);
	value->expr = Assign((Node *) value->expr, TupleDescAttr(mapping->row, backfill->attnum - 1));
	UsesNote(&mapping->uses, (Node *) backfill->query);
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(mapping->relid))
		if (IsCheck(tuple) && !((Form_pg_constraint) GETSTRUCT(tuple))->convalidated)
			AddConstraint(mapping, &backfill->checks, table, tuple);
	SessionUnpin(level);
	relation_close(table, NoLock);
	return backfill;
}

static bool
ReadsFilled(const Mapping *mapping, Node *expression)
{
	Bitmapset *read = NULL;

	pull_varattnos(expression, 1, &read);
	foreach_ptr(Backfill, backfill, mapping->backfills)
		if (bms_is_member(backfill->attnum - FirstLowInvalidHeapAttributeNumber, read))
			return true;
	return false;
}

static void
AddColumnRules(Mapping *mapping, Relation table, const Field *field)
{
	AttrNumber attnum = field->stored->attnum;
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), attnum - 1);
	NullTest *test = makeNode(NullTest);

	if (column->attgenerated == ATTRIBUTE_GENERATED_STORED &&
		(attnum > mapping->oldColumns || ReadsFilled(mapping, build_column_default(table, attnum))))
	{
		Expr *value = OverRow(mapping, table, build_column_default(table, attnum));

		mapping->generated =
			lappend(mapping->generated, makeTargetEntry(value, attnum, NULL, false));
		UsesNote(&mapping->uses, (Node *) value);
	}
	UsesNoteType(&mapping->uses, column->atttypid, false);
	if (!FieldIsNotNull(field))
		return;
	test->arg = OverRow(mapping, table, (Node *) ColumnVar(column));
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	AddCheck(&mapping->checks, (Expr *) test, ERRCODE_NOT_NULL_VIOLATION,
			 psprintf("column \"%s\" would be NULL", field->name));
}

static int
CompareNames(const ListCell *a, const ListCell *b)
{
	return strcmp(get_rel_name(lfirst_oid(a)), get_rel_name(lfirst_oid(b)));
}

/*
 * On the shadow, a unique index is no constraint, and so is checked at once.  Only committed rows
 * get there.
 */
static void
AddIndex(Mapping *mapping, Oid oid)
{
	Relation relation = relation_open(oid, AccessShareLock);
	AttrMap *same = make_attrmap(mapping->columns->natts);
	MappedIndex *index = palloc(sizeof(MappedIndex));
	Bitmapset *read = NULL;

	foreach_oid(column, list_make2_oid(Anum_pg_index_indexprs, Anum_pg_index_indpred))
	{
		bool isnull;
		Datum stored =
			SysCacheGetAttr(INDEXRELID, relation->rd_indextuple, (AttrNumber) column, &isnull);

		pull_varattnos(isnull ? NULL : stringToNode(TextDatumGetCString(stored)), 1, &read);
	}
	if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, read))
		MappingRefuse(mapping->table, psprintf("index %s reads the whole row", RelationSql(oid)));
	for (int i = 0; i < same->maplen; i++)
		same->attnums[i] = (AttrNumber) (i + 1);
	*index = (MappedIndex){get_rel_name(oid), CatalogsIndexSql(oid),
						   generateClonedIndexStmt(NULL, relation, same, NULL)};
	index->statement->isconstraint = index->statement->excludeOpNames != NIL;
	index->statement->primary = index->statement->deferrable = index->statement->initdeferred =
		false;
	foreach_node(IndexElem, element, index->statement->indexParams)
		UsesNote(&mapping->uses, element->expr);
	UsesNote(&mapping->uses, index->statement->whereClause);
	mapping->indexes = lappend(mapping->indexes, index);
	relation_close(relation, NoLock);
}

static char *
Recipe(const Mapping *mapping)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "%c %s %s", mapping->persistence, nodeToString(mapping->values),
					 nodeToString(mapping->generated));
	for (int i = 0; i < mapping->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(mapping->columns, i);

		appendStringInfo(&text, "\n%u %d %u", column->atttypid, column->atttypmod,
						 column->attcollation);
	}
	foreach_ptr(Numbering, numbering, mapping->numberings)
		appendStringInfo(&text, "\n" INT64_FORMAT " " INT64_FORMAT, numbering->options.seqstart,
						 numbering->options.seqincrement);
	foreach_ptr(Backfill, backfill, mapping->backfills)
		appendStringInfo(&text, "\n%d %d %s", backfill->attnum, backfill->onlyNull,
						 nodeToString(backfill->query));
	foreach_ptr(RowCheck, check, mapping->checks)
		appendStringInfo(&text, "\n%s", nodeToString(check->condition));
	foreach_ptr(MappedIndex, index, mapping->indexes)
		appendStringInfo(&text, "\n%s", index->definition);
	return text.data;
}

/* The OIDs of a table's indexes, in the order of its Mapping's. */
List *
MappingIndexesOf(Oid relid)
{
	Relation table = relation_open(relid, AccessShareLock);
	List *indexes = RelationGetIndexList(table);

	relation_close(table, NoLock);
	list_sort(indexes, CompareNames);
	return indexes;
}

/* Complete the Mapping, once all the steps have run. */
void
MappingFinish(Mapping *mapping)
{
	Relation table = relation_open(mapping->relid, NoLock);

	FixRow(mapping, table);
	mapping->columns = CreateTupleDescCopy(RelationGetDescr(table));
	mapping->persistence = table->rd_rel->relpersistence;
	mapping->options = CatalogOptions(mapping->relid);
	foreach_ptr(Field, field, CatalogSchema(mapping->relid)->fields)
		AddColumnRules(mapping, table, field);

	/*
	 * The server makes a check anew if it reads a converted column, so one that has kept its OID
	 * still holds.
	 */
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(mapping->relid))
		if (IsCheck(tuple) && ((Form_pg_constraint) GETSTRUCT(tuple))->convalidated &&
			(mapping->backfills != NIL ||
			 !list_member_oid(mapping->proven, ((Form_pg_constraint) GETSTRUCT(tuple))->oid)))
			AddConstraint(mapping, &mapping->checks, table, tuple);
	if (mapping->backfills != NIL && RelationGetPartitionQual(table) != NIL)
		AddCheck(&mapping->checks, make_ands_explicit(RelationGetPartitionQual(table)),
				 ERRCODE_CHECK_VIOLATION, "it would not belong in its partition");
	foreach_oid(index, MappingIndexesOf(mapping->relid))
		AddIndex(mapping, index);
	mapping->recipe = Recipe(mapping);
	relation_close(table, NoLock);
}
