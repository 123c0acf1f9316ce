/*
 * survey.c
 *		Which other objects of the release an entry names.
 *
 * An entry cannot be analyzed before those objects exist, so the names are read from its raw parse
 * trees.  The result is only an order.  A text that does not parse is passed over here, and
 * reported with its place when it is analyzed.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_type.h"
#include "utils/varlena.h"

#include "compat.h"
#include "release/survey.h"
#include "schema/aggregate.h"
#include "schema/attachment.h"
#include "schema/document_read.h"
#include "schema/domain.h"
#include "schema/routine.h"
#include "schema/view_query.h"

typedef struct Survey
{
	Release *release;
	ReleaseItem *item;
	List **into;	   /* the item's list for the names at hand; NULL if they need no order */
	List *withQueries; /* their names, which hide those of relations */
} Survey;

/* The other Items that a name, as a list of Strings, may mean. */
static List *
Meant(const Survey *survey, List *name, bool function)
{
	const char *bare = strVal(llast(name));
	const char *schema =
		list_length(name) > 1 ? strVal(list_nth(name, list_length(name) - 2)) : NULL;
	List *items = NIL;

	foreach_ptr(ReleaseItem, item, ItemsNamed(survey->release, bare))
		if (item != survey->item && !item->doomed && (item->kind == ENTRY_FUNCTION) == function &&
			(strcmp(item->name, bare) != 0 ||
			 (schema != NULL ? strcmp(schema, item->schema) == 0
							 : StringsContain(survey->release->path, item->schema))))
			items = lappend(items, item);
	return items;
}

static void
NoteRelationOrType(const Survey *survey, List *name)
{
	StringMapAdd(survey->release->named, strVal(llast(name)), survey->item);
	if (survey->into != NULL)
		*survey->into = list_concat_unique_ptr(*survey->into, Meant(survey, name, false));
}

/*
 * Of several functions with one name, only some are needed.  They might need this one, so they
 * only come first if they can.
 */
static void
NoteFunction(const Survey *survey, List *name)
{
	List *items = Meant(survey, name, true);
	List **into =
		survey->into == &survey->item->needs &&
				(list_length(items) > 1 || StringsSame(survey->item->name, strVal(llast(name))))
			? &survey->item->follows
			: survey->into;

	if (into != NULL)
		*into = list_concat_unique_ptr(*into, items);

	/* A type's name may be called, as a cast. */
	if (survey->into != NULL)
		foreach_ptr(ReleaseItem, item, Meant(survey, name, false))
			if (EntryIsType(item->kind))
				*survey->into = list_append_unique_ptr(*survey->into, item);
}

static void
NoteType(const Survey *survey, const TypeName *type)
{
	if (type != NULL && type->names != NIL)
		NoteRelationOrType(survey,
						   type->pct_type ? list_delete_last(list_copy(type->names)) : type->names);
}

static char *
StringOf(Node *node)
{
	return IsA(node, A_Const) && !((A_Const *) node)->isnull &&
				   IsA(&((A_Const *) node)->val, String)
			   ? strVal(&((A_Const *) node)->val)
			   : NULL;
}

/* If the node is a string, as in nextval('orders_id_seq'), note the relation that it names. */
static void
NoteLiteral(const Survey *survey, Node *node)
{
	List *parts;
	List *name = NIL;

	if (StringOf(node) == NULL || !SplitIdentifierString(pstrdup(StringOf(node)), '.', &parts) ||
		parts == NIL)
		return;
	foreach_ptr(char, part, parts)
		name = lappend(name, makeString(part));
	NoteRelationOrType(survey, name);
}

static void
NoteRangeVar(const Survey *survey, const RangeVar *name)
{
	if (name->schemaname != NULL)
		NoteRelationOrType(survey,
						   list_make2(makeString(name->schemaname), makeString(name->relname)));
	else if (!StringsContain(survey->withQueries, name->relname))
		NoteRelationOrType(survey, list_make1(makeString(name->relname)));
}

static bool Walk(Node *node, void *context);

/*
 * Walk a copy of a SELECT.  Unless it is recursive, a WITH query may read the relation whose name
 * it takes.
 */
static bool
WalkSelect(Survey *survey, SelectStmt select)
{
	const WithClause *with = select.withClause;
	List *outer = survey->withQueries;

	survey->release->groups |= select.groupClause != NIL;
	survey->withQueries = list_copy(outer);
	foreach_node(CommonTableExpr, query, with != NULL ? with->ctes : NIL)
	{
		if (!with->recursive)
			Walk(query->ctequery, survey);
		survey->withQueries = lappend(survey->withQueries, query->ctename);
	}
	if (with != NULL && !with->recursive)
		select.withClause = NULL;
	raw_expression_tree_walker((Node *) &select, Walk, survey);
	survey->withQueries = outer;
	return false;
}

static bool
Walk(Node *node, void *context)
{
	Survey *survey = context;
	const FuncCall *call = (FuncCall *) node;

	if (node == NULL)
		return false;
	if (IsA(node, SelectStmt))
		return WalkSelect(survey, *(SelectStmt *) node);
	if (IsA(node, RangeVar))
		NoteRangeVar(survey, (RangeVar *) node);
	else if (IsA(node, TypeName))
		NoteType(survey, (TypeName *) node);
	else if (IsA(node, TypeCast) &&
			 strcmp(strVal(llast(((TypeCast *) node)->typeName->names)), "regclass") == 0)
		NoteLiteral(survey, ((TypeCast *) node)->arg);
	else if (IsA(node, ColumnRef))
		survey->item->hasStar |= IsA(llast(((ColumnRef *) node)->fields), A_Star);
	else if (IsA(node, JoinExpr))
		survey->item->hasStar |= ((JoinExpr *) node)->isNatural;
	else if (StringOf(node) != NULL)
		survey->release->literals = lappend(survey->release->literals, StringOf(node));
	else if (IsA(node, FuncCall))
	{
		NoteFunction(survey, call->funcname);
		if (call->args != NIL && StringsContain(list_make3("nextval", "currval", "setval"),
												strVal(llast(call->funcname))))
			NoteLiteral(survey, linitial(call->args));
	}
	return raw_expression_tree_walker(node, Walk, context);
}

static void
WalkText(Survey *survey, List **into, const char *expression)
{
	survey->into = into;
	if (expression != NULL)
		Walk(ExpressionParseRaw(expression), survey);
}

static void
WalkType(Survey *survey, const DataType *type)
{
	check_stack_depth();
	if (type == NULL)
		return;
	if (type->name != NULL)
		NoteType(survey, typeStringToTypeName(type->name, NULL));
	foreach_ptr(Field, field, type->fields)
		WalkType(survey, field->type);
	WalkType(survey, type->key);
	WalkType(survey, type->element);
}

static void
WalkObject(Survey *survey, const TableObject *object)
{
	if (object->kind == OBJECT_KIND_INDEX)
	{
		IndexStmt *index = (IndexStmt *) DefinitionParseAfter("CREATE INDEX ON t",
															  object->definition, T_IndexStmt);

		foreach_node(IndexElem, element, index->indexParams)
			Walk(element->expr, survey);
		Walk(index->whereClause, survey);
	}
	else
	{
		Constraint *constraint = DefinitionRawConstraint(object->definition);

		foreach_node(List, pair, constraint->exclusions)
			Walk(linitial_node(IndexElem, pair)->expr, survey);
		Walk(constraint->raw_expr, survey);
		Walk(constraint->where_clause, survey);
	}
}

/* Survey what a table, partition or view has beside its columns. */
static void
WalkParts(Survey *survey, const Schema *parts)
{
	survey->into = &survey->item->wishes;
	foreach_node(PartitionElem, key,
				 parts->partitionBy != NULL
					 ? ((CreateStmt *) DefinitionParseAfter("CREATE TABLE t () PARTITION BY",
															parts->partitionBy, T_CreateStmt))
						   ->partspec->partParams
					 : NIL)
		Walk(key->expr, survey);
	survey->into = survey->item->kind == ENTRY_TABLE ? &survey->item->uses : NULL;
	foreach_ptr(TableObject, object, parts->objects)
		if (object->definition != NULL)
			WalkObject(survey, object);
	survey->into = NULL;
	foreach_ptr(Attachment, attachment, parts->fittings.attachments)
	{
		Node *statement = AttachmentParseRaw(attachment, "t");

		if (IsA(statement, CreateTrigStmt))
			Walk((Node *) list_make2(((CreateTrigStmt *) statement)->whenClause,
									 ((CreateTrigStmt *) statement)->constrrel),
				 survey);
		else
			Walk((Node *) list_make2(((CreatePolicyStmt *) statement)->qual,
									 ((CreatePolicyStmt *) statement)->with_check),
				 survey);
	}
	if (parts->bound != NULL)
		survey->release->literals = lappend(survey->release->literals, parts->bound);
	foreach_ptr(Schema, partition, parts->partitions)
		WalkParts(survey, partition);
}

static void
WalkFields(Survey *survey, const Schema *parts)
{
	ReleaseItem *item = survey->item;

	foreach_ptr(Field, field, parts->fields)
	{
		survey->into = &item->needs;
		WalkType(survey, item->kind != ENTRY_VIEW ? field->type : NULL);
		WalkText(survey, item->kind == ENTRY_TABLE ? &item->wishes : NULL, field->defaultSql);
		WalkText(survey, &item->wishes, field->generatedSql);
		WalkText(survey, &item->wishes, field->usingSql);
		WalkText(survey, &item->follows, field->backfillSql);
	}
	survey->into = &item->needs;
	foreach_ptr(char, parent, parts->fittings.parents)
		NoteRelationOrType(survey, NameParse(parent));
}

static void
WalkRoutine(Survey *survey, const char *definition)
{
	Routine routine = RoutineParse(definition);

	foreach_node(FunctionParameter, parameter, routine.parameters)
	{
		NoteType(survey, parameter->argType);
		Walk(parameter->defexpr, survey);
	}
	if (IsA(routine.statement, CreateFunctionStmt))
	{
		NoteType(survey, ((CreateFunctionStmt *) routine.statement)->returnType);
		Walk((Node *) RoutineStatements((CreateFunctionStmt *) routine.statement), survey);
		return;
	}
	foreach_node(DefElem, option, ((DefineStmt *) routine.statement)->definition)
	{
		if (AggregateNamesFunction(option))
			NoteFunction(survey, defGetQualifiedName(option));
		else if (strstr(option->defname, "stype") != NULL)
			NoteType(survey, defGetTypeName(option));
	}
}

static void
WalkItem(Release *release, ReleaseItem *item)
{
	const Entry *entry = item->entry;
	const char *definition = entry != NULL ? entry->definition : item->oldText;
	Survey survey = {release, item, &item->needs};

	if (item->kind == ENTRY_FUNCTION)
		WalkRoutine(&survey, definition);
	else if (item->kind == ENTRY_VIEW && definition != NULL)
		Walk(ViewQueryParse(definition), &survey);
	else if (item->kind == ENTRY_VIEW)
	{
		NoteRelationOrType(&survey, NameParse(entry->source));
		WalkType(&survey, TypeMakeStruct(DocumentRead(entry->requested)->fields));
		foreach_ptr(Field, field, DocumentRead(entry->requested)->fields)
			foreach_ptr(char, text,
						list_make3(field->defaultSql, field->usingSql, field->computeSql))
				WalkText(&survey, &item->needs, text);
	}
	else if (item->kind == ENTRY_DOMAIN && entry != NULL)
	{
		NoteType(&survey, DomainParseRaw(definition)->typeName);
		survey.into = &item->wishes;
		foreach_node(Constraint, rule, DomainParseRaw(definition)->constraints)
			Walk(rule->raw_expr, &survey);
	}
	if (entry == NULL)
		return;
	WalkFields(&survey, entry->parts);
	WalkParts(&survey, entry->parts);
}

/*
 * Fill in what the item needs, wishes, follows and uses, and add to the release's names and
 * literals.
 */
void
SurveyItem(Release *release, ReleaseItem *item)
{
	if (!item->surveyed)
		ItemTry(release, item, WalkItem, true);
	item->surveyed = true;
}

/* Would a new column of a table that it reads change the view or function? */
bool
SurveyHasStar(const Release *release, const ReleaseItem *item)
{
	Release scratch = *release;
	ReleaseItem copy = {item->kind, item->entry, item->schema, item->name};

	if (item->entry == NULL || item->entry->definition == NULL)
		return false;
	scratch.named = StringMapCreate(0);
	scratch.literals = NIL;
	SurveyItem(&scratch, &copy);
	return copy.hasStar;
}

/* The name that the sequence of a new serial or identity column is to get. */
char *
SurveySequenceName(const ReleaseItem *table, const Field *field)
{
	if (field->sequence != NULL && field->sequence->parts != NULL &&
		field->sequence->parts->name != NULL)
		return field->sequence->parts->name;
	return makeObjectName(table->name, field->name, "seq");
}
