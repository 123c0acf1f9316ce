/*
 * forecast.c
 *		What becomes of a view, policy or trigger over a relation's new columns.
 *
 * The same text can mean something else there: a / 2 stops being an integer
 * division, and s = 'a'::text stops parsing once s is an enum.  To find out
 * without changing anything, the text is analyzed with stand-ins, which are
 * ephemeral relations with the future columns.
 *
 * The text is the server's print of an existing object, with every relation qualified.  It
 * is only analyzed, never planned or run, so a stand-in needs no rows.  A view must be
 * forecast before the objects that read it, which then see its stand-in.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/queryenvironment.h"

#include "compat.h"
#include "migrate/objects/forecast.h"
#include "schema/catalog_columns.h"
#include "server/errors.h"
#include "server/session.h"

#define COMPUTES_ANEW "it computes with the new column types, so its results may change"

struct Forecast
{
	const Subject *subject;
	QueryEnvironment *future;  /* the stand-ins */
	QueryEnvironment *present; /* the same relations with the columns that they have now */
	const FutureColumns *columns;
	const char *description; /* of the object at hand */
	const char *sql;		 /* the text that its statement was parsed from */
};

typedef struct Analysis
{
	const char *sql;
	Node *statement;
	QueryEnvironment *environment;
	Query *query;
} Analysis;

static char *
StandInName(Oid relid)
{
	return psprintf("reconcile stand-in %u", relid);
}

static void
Register(QueryEnvironment *environment, Oid relid, List *fields)
{
	EphemeralNamedRelation relation = palloc0(sizeof(EphemeralNamedRelationData));
	TupleDesc tupdesc = CreateTemplateTupleDesc(list_length(fields));

	foreach_ptr(Field, field, fields)
	{
		AttrNumber attnum = foreach_current_index(field) + 1;

		TupleDescInitEntry(tupdesc, attnum, FieldCurrentName(field), field->type->sql.oid,
						   field->type->sql.typmod, 0);
		TupleDescInitEntryCollation(tupdesc, attnum, field->collationOid);
	}
	relation->md.name = StandInName(relid);
	relation->md.tupdesc = tupdesc;
	relation->md.enrtype = ENR_NAMED_TUPLESTORE;
	register_ENR(environment, relation);
}

static void
AddStandIn(Forecast *forecast, Oid relid, List *fields)
{
	Register(forecast->future, relid, fields);
	Register(forecast->present, relid, CatalogColumns(relid)->fields);
}

Forecast *
ForecastCreate(const Subject *subject, const FutureColumns *columns)
{
	Forecast *forecast = palloc0(sizeof(Forecast));

	forecast->subject = subject;
	forecast->columns = columns;
	forecast->future = create_queryEnv();
	forecast->present = create_queryEnv();
	AddStandIn(forecast, subject->relation->relid, columns->fields);
	return forecast;
}

/* Refuse an alias as in "FROM t AS x (a, b)", whose names would go to other columns. */
static void
RefuseByPosition(const Forecast *forecast, const Alias *alias)
{
	if (alias != NULL && alias->colnames != NIL)
		SubjectRefuse(forecast->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					  psprintf("%s names columns by their positions, which would change",
							   forecast->description),
					  "Drop it first and create it afterwards, in the same transaction.");
}

/*
 * Change a raw parse tree so that it reads the stand-ins instead of their relations.  The
 * text was printed with every relation qualified, so a bare name is a WITH query.
 */
static bool
UseStandIns(Node *node, void *context)
{
	Forecast *forecast = context;
	RangeVar *name = (RangeVar *) node;
	char *standIn;
	Oid relid;

	if (node == NULL)
		return false;
	if (IsA(node, JoinExpr) && (forecast->columns->moves || forecast->columns->grows))
		RefuseByPosition(forecast, ((JoinExpr *) node)->alias);
	if (!IsA(node, RangeVar))
		return raw_expression_tree_walker(node, UseStandIns, context);
	if (name->schemaname == NULL)
		return false;

	relid = get_relname_relid(name->relname, LookupNamespaceNoError(name->schemaname));
	if (forecast->columns->moves && list_member_oid(forecast->subject->family, relid))
		RefuseByPosition(forecast, name->alias);
	standIn = StandInName(relid);
	if (get_ENR(forecast->future, standIn) != NULL)
	{
		if (name->alias == NULL)
			name->alias = makeAlias(name->relname, NIL);
		name->schemaname = NULL;
		name->relname = standIn;
	}
	return false;
}

static bool
RunAnalysis(void *arg)
{
	Analysis *analysis = arg;
	ParseState *pstate = make_parsestate(NULL);

	pstate->p_sourcetext = analysis->sql;
	pstate->p_queryEnv = analysis->environment;
	analysis->query = transformStmt(pstate, copyObject(analysis->statement));
	return true;
}

/*
 * Analyze the statement in a subtransaction, which makes it safe to go on after an error.
 * Return an error that is about the text or a missing privilege; throw any other again.
 */
static ErrorData *
TryAnalysis(Analysis *analysis)
{
	ErrorData *error = ErrorCatch(RunAnalysis, analysis);

	if (error != NULL && !ErrorBlamesInput(error) &&
		error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE)
		ReThrowError(error);
	return error;
}

/*
 * Analyze a statement over the future columns, and refuse the migration if they break it.
 *
 * An error may also come from the stand-ins themselves, which have no key to group by, no
 * system columns and no row type.  That is assumed if stand-ins with the present columns
 * give the same SQLSTATE at the same place.  Then nothing can be told, and the result is
 * NULL.
 */
static Query *
Analyze(Forecast *forecast, Node *statement)
{
	Analysis analysis = {forecast->sql, statement, forecast->future, NULL};
	ErrorData *error;
	ErrorData *control;

	UseStandIns(statement, forecast);
	error = TryAnalysis(&analysis);
	if (error == NULL)
		return analysis.query;

	analysis.environment = forecast->present;
	control = TryAnalysis(&analysis);
	if (control == NULL || control->sqlerrcode != error->sqlerrcode ||
		control->cursorpos != error->cursorpos)
		SubjectRefuse(forecast->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					  psprintf("%s would not work with the new column types: %s",
							   forecast->description, error->message),
					  "Drop it first and create it afterwards, in the same transaction.");
	return NULL;
}

static Node *
ParseStatement(const char *sql)
{
	return linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt;
}

/*
 * Is a column of one of the new types, whose OIDs are the context, the argument of an operator or
 * function?
 */
static bool
ComputesAnew(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, ComputesAnew, context, 0);
	foreach_ptr(Node, argument,
				IsA(node, OpExpr)	  ? ((OpExpr *) node)->args
				: IsA(node, FuncExpr) ? ((FuncExpr *) node)->args
									  : NIL)
		if (IsA(argument, Var) && list_member_oid(context, exprType(argument)))
			return true;
	return expression_tree_walker(node, ComputesAnew, context);
}

/*
 * ForecastView for a query that has been analyzed over the future columns, which have these new
 * types.
 */
char *
ForecastChanges(Query *query, List *fields, List *newTypes)
{
	List *changes = NIL;

	foreach_ptr(Field, field, fields)
	{
		Node *value =
			(Node *) list_nth_node(TargetEntry, query->targetList, foreach_current_index(field))
				->expr;
		SqlType type = {exprType(value), exprTypmod(value)};

		if (SqlTypeSame(type, field->type->sql) || type.oid == RECORDOID ||
			type.oid == RECORDARRAYOID)
			continue;
		changes = lappend(changes, psprintf("its column %s changes from %s to %s", field->name,
											TypeSql(field->type), SqlTypeName(type)));
		field->type = CatalogType(type);
		field->collationOid = exprCollation(value);
	}
	if (ComputesAnew((Node *) query, newTypes))
		changes = lappend(changes, COMPUTES_ANEW);
	return changes != NIL ? StringsJoin(changes, "; ") : NULL;
}

/*
 * Give the view's fields their future types, in place.  Return how the view changes, in
 * words for a step's reason; NULL if it does not.
 */
char *
ForecastView(Forecast *forecast, Oid view, const char *select, List *fields)
{
	Query *query;
	char *changes;

	forecast->description = psprintf("view %s", RelationSql(view));
	forecast->sql = select;
	query = Analyze(forecast, ParseStatement(select));
	if (query == NULL)
		return "its columns may change their types";
	changes = ForecastChanges(query, fields, forecast->columns->newTypes);
	AddStandIn(forecast, view, fields);
	return changes;
}

/*
 * Analyze a condition, which may be NULL, as the WHERE of a query on the table.  Return
 * whether it computes with one of the new types.
 */
static bool
AnalyzeCondition(Forecast *forecast, const RangeVar *table, Node *condition, bool oldAndNew)
{
	char *name = quote_qualified_identifier(table->schemaname, table->relname);
	SelectStmt *select =
		(SelectStmt *) ParseStatement(oldAndNew ? psprintf("SELECT FROM %s old, %s new", name, name)
												: psprintf("SELECT FROM %s", name));

	select->whereClause = condition;
	return condition != NULL &&
		   ComputesAnew((Node *) Analyze(forecast, (Node *) select), forecast->columns->newTypes);
}

/* Like ForecastView, for the policy, trigger or rule that this CREATE statement makes. */
char *
ForecastCondition(Forecast *forecast, const char *description, const char *create)
{
	Node *statement = ParseStatement(create);
	bool anew = false;

	forecast->description = description;
	forecast->sql = create;
	if (IsA(statement, CreatePolicyStmt))
	{
		CreatePolicyStmt *policy = (CreatePolicyStmt *) statement;

		anew = AnalyzeCondition(forecast, policy->table, policy->qual, false);
		anew |= AnalyzeCondition(forecast, policy->table, policy->with_check, false);
	}
	else if (IsA(statement, CreateTrigStmt))
		anew = AnalyzeCondition(forecast, ((CreateTrigStmt *) statement)->relation,
								((CreateTrigStmt *) statement)->whenClause, true);
	else if (IsA(statement, RuleStmt))
	{
		/*
		 * A stand-in cannot be written to, so a rule is not analyzed.  Its actions are only
		 * searched for aliases that name columns by position.
		 */
		foreach_ptr(
			Node, action,
			lappend(((RuleStmt *) statement)->actions, ((RuleStmt *) statement)->whereClause))
			if (action != NULL && !IsA(action, NotifyStmt))
				UseStandIns(action, forecast);
	}
	return anew ? COMPUTES_ANEW : NULL;
}
