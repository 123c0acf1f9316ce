/*
 * prerequisites.c
 *		The order in which a build migrates the tables of different owners.
 *
 * A document may name a table, a key, a type or a sequence that another contract is
 * yet to provide, and cannot even be bound before that.  So its names are read from
 * the parse trees alone.  Only what is lacking now makes a prerequisite: tables that
 * already refer to each other need no order.
 *
 * Each document is surveyed as its contract's owner and under its search_path, in a
 * subtransaction that is rolled back.  The tables that it names are looked up without a
 * lock.  That is enough, because the result is only an order: each migration checks for
 * itself.
 */
#include "postgres.h"

#include "catalog/pg_index.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "compat.h"
#include "contract/build_item.h"
#include "contract/contract.h"
#include "contract/prerequisites.h"
#include "merge/merge_types.h"
#include "schema/catalog.h"
#include "schema/definition.h"
#include "schema/document_read.h"
#include "schema/expression.h"
#include "schema/schema.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/relation.h"
#include "server/strings.h"

/* The qualified names that one document provides, and those that it lacks. */
typedef struct Survey
{
	const Contract *contract;
	List *provided;
	List *lacking;
} Survey;

/*
 * Note a name that does not exist.  If it has no schema, it may come to exist in any schema
 * of the search_path, so it is noted once for each.
 */
static void
Lacks(Survey *survey, const char *schema, const char *name)
{
	if (schema != NULL)
		survey->lacking = lappend(survey->lacking, quote_qualified_identifier(schema, name));
	foreach_oid(namespace, schema == NULL ? fetch_search_path(false) : NIL)
		survey->lacking = lappend(survey->lacking, NameQualify(namespace, name));
}

static void
SurveyTypeName(Survey *survey, TypeName *type)
{
	char *schema;
	char *name;

	if (OidIsValid(LookupTypeNameOid(NULL, type, true)))
		return;
	DeconstructQualifiedName(type->names, &schema, &name);
	Lacks(survey, schema, name);
}

static void
SurveyRelation(Survey *survey, const char *text)
{
	RangeVar *name = makeRangeVarFromNameList(NameParse(text));

	if (!OidIsValid(RangeVarGetRelid(name, NoLock, true)))
		Lacks(survey, name->schemaname, name->relname);
}

/*
 * If the node is a string, as in nextval('orders_id_seq'), note whether that relation is
 * lacking.
 */
static void
SurveyRelationLiteral(Survey *survey, Node *node)
{
	if (!IsA(node, A_Const) || ((A_Const *) node)->isnull || !IsA(&((A_Const *) node)->val, String))
		return;
	SurveyRelation(survey, strVal(&((A_Const *) node)->val));
}

static bool
SurveyExpression(Node *node, void *survey)
{
	TypeCast *cast = (TypeCast *) node;
	FuncCall *call = (FuncCall *) node;

	if (node == NULL)
		return false;
	if (IsA(node, TypeCast))
		SurveyTypeName(survey, cast->typeName);
	if (IsA(node, TypeCast) && strcmp(strVal(llast(cast->typeName->names)), "regclass") == 0)
		SurveyRelationLiteral(survey, cast->arg);
	if (IsA(node, FuncCall) && call->args != NIL &&
		strcmp(strVal(llast(call->funcname)), "nextval") == 0)
		SurveyRelationLiteral(survey, linitial(call->args));
	return raw_expression_tree_walker(node, SurveyExpression, survey);
}

/*
 * Note the types that are lacking, at any depth.  A missing struct with a name is created
 * by whichever migration needs it first, so it counts as provided, and never as lacking.
 */
static void
SurveyType(Survey *survey, const DataType *type)
{
	check_stack_depth();
	if (type == NULL)
		return;
	if (type->kind == TYPE_PRIMITIVE)
		SurveyTypeName(survey, typeStringToTypeName(type->name, NULL));
	else if (type->name != NULL &&
			 !OidIsValid(
				 LookupTypeNameOid(NULL, makeTypeNameFromNameList(NameParse(type->name)), true)))
		survey->provided = lappend(survey->provided, RelationFind(type->name, NoLock, true)->sql);
	foreach_ptr(Field, field, type->fields)
		SurveyType(survey, field->type);
	SurveyType(survey, type->key);
	SurveyType(survey, type->element);
}

/* Has the table a unique index over these columns or, if they are NIL, a primary key? */
static bool
HasKey(Oid relid, List *columns)
{
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
		List *key = CatalogIndexColumns(index->indexrelid);
		bool same = index->indisunique && list_length(key) == list_length(columns);

		foreach_node(String, column, columns)
			same &= StringsContain(key, strVal(column));
		if (columns == NIL ? index->indisprimary : same)
			return true;
	}
	return false;
}

static void
SurveyConstraint(Survey *survey, const Constraint *constraint)
{
	RangeVar *referenced = constraint->pktable;

	SurveyExpression(constraint->raw_expr, survey);
	if (constraint->contype == CONSTR_FOREIGN &&
		!HasKey(RangeVarGetRelid(referenced, NoLock, true), constraint->pk_attrs))
		Lacks(survey, referenced->schemaname, referenced->relname);
}

static bool
SurveyDocument(void *arg)
{
	Survey *survey = arg;
	const ContractName *name = &survey->contract->name;
	Schema *schema = DocumentRead(survey->contract->requested);

	foreach_ptr(Field, field, schema->fields)
	{
		const char *expression =
			field->defaultSql != NULL ? field->defaultSql : field->generatedSql;

		SurveyType(survey, field->type);
		if (expression != NULL)
			SurveyExpression(ExpressionParseRaw(expression), survey);
		if (field->identity != '\0' || MergeIsSerial(field->type))
			survey->provided =
				lappend(survey->provided,
						quote_qualified_identifier(
							name->schema, makeObjectName(name->table, field->name, "seq")));
	}
	foreach_ptr(char, parent, schema->fittings.parents)
		SurveyRelation(survey, parent);
	foreach_ptr(TableObject, object, schema->objects)
		if (object->kind == OBJECT_KIND_CONSTRAINT)
			SurveyConstraint(survey, DefinitionRawConstraint(object->definition));
	return false;
}

/*
 * Append the item to the order, after its prerequisites.  A cycle is no error here: it is
 * broken where it closes, and the migration that then comes too early reports what it
 * lacks.
 */
static List *
PutInOrder(List *order, BuildItem *item)
{
	check_stack_depth();
	if (item->placed)
		return order;
	item->placed = true;
	foreach_ptr(BuildItem, prerequisite, item->prerequisites)
		order = PutInOrder(order, prerequisite);
	return lappend(order, item);
}

/* The BuildItems in their given order, but each after those that provide what it lacks. */
List *
PrerequisitesFirst(List *items)
{
	StringMap *providers = StringMapCreate(list_length(items));
	Survey *surveys = palloc0(list_length(items) * sizeof(Survey));
	List *order = NIL;

	foreach_ptr(BuildItem, item, items)
	{
		Survey *survey = &surveys[foreach_current_index(item)];
		ErrorData *error;

		*survey = (Survey){item->contract, list_make1(item->contract->name.sql), NIL};
		error = ContractRun(item->contract, SurveyDocument, survey);

		/* An error in the document is left to its migration, which reports it with its place. */
		if (error != NULL && !ErrorBlamesInput(error))
			ReThrowError(error);
		foreach_ptr(char, name, survey->provided)
			StringMapAdd(providers, name, item);
	}
	foreach_ptr(BuildItem, item, items)
		foreach_ptr(char, name, surveys[foreach_current_index(item)].lacking)
			if (StringMapGet(providers, name) != NULL)
				item->prerequisites = lappend(item->prerequisites, StringMapGet(providers, name));
	foreach_ptr(BuildItem, item, items)
		order = PutInOrder(order, item);
	return order;
}
