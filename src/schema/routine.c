/*
 * routine.c
 *		Parsing and printing the definitions of functions, procedures and aggregates.
 *
 * To tell whether a definition as a person typed it means what the catalog has, both get a key from
 * their parse trees.  That creates nothing, so it works in a read-only transaction.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "executor/functions.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/aggregate.h"
#include "schema/catalog_columns.h"
#include "schema/routine.h"
#include "schema/view_query.h"
#include "server/catalogs.h"
#include "server/session.h"

/* Parse exactly one CREATE FUNCTION, PROCEDURE or AGGREGATE. */
Routine
RoutineParse(const char *definition)
{
	List *statements = SessionParse(definition, RAW_PARSE_DEFAULT);
	Node *statement =
		list_length(statements) == 1 ? linitial_node(RawStmt, statements)->stmt : NULL;
	CreateFunctionStmt *function = (CreateFunctionStmt *) statement;
	DefineStmt *aggregate = (DefineStmt *) statement;

	if (statement != NULL && IsA(statement, CreateFunctionStmt))
		return (Routine){statement, &function->funcname, &function->replace, function->parameters};
	if (statement == NULL || !IsA(statement, DefineStmt) || aggregate->kind != OBJECT_AGGREGATE)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the text is not exactly one CREATE FUNCTION, PROCEDURE or AGGREGATE"),
			errhint(
				"Give each its own entry. A comment goes under \"description\", and grants under \"grants\"."));
	if (aggregate->oldstyle)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the aggregate is written in the old syntax, with BASETYPE"),
				errhint("Write its arguments in parentheses after its name."));
	return (Routine){statement, &aggregate->defnames, &aggregate->replace,
					 linitial(aggregate->args)};
}

static bool
IsInput(const FunctionParameter *parameter)
{
	return parameter->mode != FUNC_PARAM_OUT && parameter->mode != FUNC_PARAM_TABLE;
}

/* The FunctionParameters that tell it from others of its name. */
List *
RoutineInputs(const Routine *routine)
{
	List *inputs = NIL;

	foreach_node(FunctionParameter, parameter, routine->parameters)
		if (IsInput(parameter))
			inputs = lappend(inputs, parameter);
	return inputs;
}

/* The OIDs of their types.  It is an error if one is missing. */
List *
RoutineInputTypes(const Routine *routine)
{
	List *types = NIL;

	foreach_node(FunctionParameter, input, RoutineInputs(routine))
		types = lappend_oid(types, typenameTypeId(NULL, input->argType));
	return types;
}

/* The routine of this name with arguments of these type OIDs, or InvalidOid. */
Oid
RoutineFind(Oid namespace, const char *name, List *types)
{
	oidvector *vector = buildoidvector(NULL, list_length(types));

	foreach_oid(type, types)
		vector->values[foreach_current_index(type)] = type;
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(vector), ObjectIdGetDatum(namespace));
}

/* The CREATE statement of an existing routine, without OR REPLACE. */
char *
RoutineDefinitionOf(Oid routine)
{
	char *sql;

	if (get_func_prokind(routine) == PROKIND_AGGREGATE)
		return AggregateDefinitionOf(routine);
	sql = pchomp(CatalogsPrint(pg_get_functiondef, routine));
	return psprintf("CREATE%s", sql + strlen("CREATE OR REPLACE"));
}

/* The value of an option of CREATE FUNCTION, or NULL. */
Node *
RoutineOption(const CreateFunctionStmt *function, const char *name)
{
	foreach_node(DefElem, option, function->options)
		if (strcmp(option->defname, name) == 0)
			return option->arg;
	return NULL;
}

/* The statements of a body in SQL, with RETURN as a SELECT.  A body in quotes has none. */
List *
RoutineStatements(const CreateFunctionStmt *function)
{
	List *statements = NIL;

	if (function->sql_body == NULL)
		return NIL;
	foreach_ptr(Node, statement,
				IsA(function->sql_body, List) ? linitial((List *) function->sql_body)
											  : list_make1(function->sql_body))
	{
		SelectStmt *select = makeNode(SelectStmt);
		ResTarget *target = makeNode(ResTarget);

		if (!IsA(statement, ReturnStmt) && !IsA(statement, SelectStmt) &&
			!IsA(statement, InsertStmt) && !IsA(statement, UpdateStmt) &&
			!IsA(statement, DeleteStmt) && !IsA(statement, MergeStmt))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("%s cannot stand in a body without quotes",
						   GetCommandTagName(CreateCommandTag(statement))),
					errhint("Write the body as AS $$ ... $$."));
		target->val = IsA(statement, ReturnStmt) ? ((ReturnStmt *) statement)->returnval : NULL;
		target->location = -1;
		select->targetList = list_make1(target);
		statements = lappend(statements, target->val != NULL ? (Node *) select : statement);
	}
	return statements;
}

static void
AppendParameter(StringInfo key, const FunctionParameter *parameter, TextSource source)
{
	Oid oid = typenameTypeId(NULL, parameter->argType);
	DataType *type = parameter->defexpr == NULL || get_typtype(oid) == TYPTYPE_PSEUDO
						 ? NULL
						 : CatalogType(SqlTypeOf(oid));

	appendStringInfo(key, "%c %s %u",
					 parameter->mode == FUNC_PARAM_DEFAULT ? FUNC_PARAM_IN : parameter->mode,
					 parameter->name != NULL ? quote_identifier(parameter->name) : "", oid);
	if (parameter->defexpr != NULL)
		appendStringInfo(key, " = %s",
						 ExpressionKey(NULL,
									   ExpressionTransform(NULL, parameter->defexpr, source,
														   EXPR_KIND_COLUMN_DEFAULT, type)
										   ->sql,
									   EXPR_KIND_COLUMN_DEFAULT, type));
	appendStringInfoChar(key, '\n');
}

/* The option's value for a key; NULL if it is the default, or if AppendFunction deals with it. */
static char *
OptionKey(DefElem *option, bool compiled)
{
	const char *name = option->defname;
	List *parts = NIL;

	if (strcmp(name, "set") == 0)
	{
		VariableSetStmt *set = (VariableSetStmt *) option->arg;
		char *value = ExtractSetVariableArgs(set);

		return value != NULL ? psprintf("%s=%s", NameFold(set->name), value) : NULL;
	}
	if (strcmp(name, "cost") == 0 || strcmp(name, "rows") == 0)
		return defGetNumeric(option) != (name[0] == 'r' ? 1000
										 : compiled		? 1
														: 100)
				   ? psprintf("%g", defGetNumeric(option))
				   : NULL;
	if (strcmp(name, "as") == 0 || strcmp(name, "language") == 0)
		return NULL;
	if (IsA(option->arg, Boolean))
		return boolVal(option->arg) ? "true" : NULL;
	if (IsA(option->arg, String))
		return strcmp(strVal(option->arg), "volatile") != 0 &&
					   strcmp(strVal(option->arg), "unsafe") != 0
				   ? strVal(option->arg)
				   : NULL;
	if (strcmp(name, "transform") != 0)
		return AggregateFunctionKey((List *) option->arg);
	foreach_node(TypeName, type, (List *) option->arg)
		parts = lappend(parts, psprintf("%u", typenameTypeId(NULL, type)));
	return StringsJoin(parts, ",");
}

static void
AppendBody(StringInfo key, const Routine *routine, TextSource source)
{
	List *inputs = RoutineInputs(routine);
	SQLFunctionParseInfo info = {strVal(llast(*routine->name)), list_length(inputs)};

	info.argtypes = palloc(info.nargs * sizeof(Oid));
	info.argnames = palloc(info.nargs * sizeof(char *));
	foreach_node(FunctionParameter, input, inputs)
	{
		info.argtypes[foreach_current_index(input)] = typenameTypeId(NULL, input->argType);
		info.argnames[foreach_current_index(input)] = input->name;
	}
	foreach_ptr(Node, statement, RoutineStatements((CreateFunctionStmt *) routine->statement))
		appendStringInfo(
			key, "%s;\n",
			ViewQueryKey(statement, source, (ParserSetupHook) sql_fn_parser_setup, &info));
}

static void
AppendFunction(StringInfo key, const Routine *routine, TextSource source)
{
	const CreateFunctionStmt *function = (CreateFunctionStmt *) routine->statement;
	Node *stated = RoutineOption(function, "language");
	const char *language = stated != NULL ? strVal(stated) : "sql";
	List *code = (List *) RoutineOption(function, "as");
	bool outputs = false;
	List *options = NIL;

	/* Output parameters settle the result's type, whether or not RETURNS repeats it. */
	foreach_node(FunctionParameter, parameter, routine->parameters)
		outputs |= !IsInput(parameter) || parameter->mode == FUNC_PARAM_INOUT;
	appendStringInfo(key, "%d %s %d %u %d\n", function->is_procedure, language,
					 function->returnType != NULL && function->returnType->setof,
					 outputs || function->returnType == NULL
						 ? InvalidOid
						 : typenameTypeId(NULL, function->returnType),
					 function->sql_body != NULL && IsA(function->sql_body, List));
	foreach_node(DefElem, option, function->options)
	{
		char *value =
			OptionKey(option, strcmp(language, "c") == 0 || strcmp(language, "internal") == 0);

		if (value != NULL)
			options =
				lappend(options, psprintf("%s %s\n", option->defname, quote_literal_cstr(value)));
	}
	StringsSort(options);
	appendStringInfoString(key, StringsJoin(options, ""));

	/* A function in C that names no symbol has its own name as that. */
	if (strcmp(language, "c") == 0 && list_length(code) == 1)
		code = list_make2(linitial(code), llast(*routine->name));
	foreach_node(String, text, code)
		appendStringInfo(key, "%s\n", quote_literal_cstr(strVal(text)));
	AppendBody(key, routine, source);
}

/* A text that two definitions of one routine share if they mean the same. */
char *
RoutineKey(const char *definition, TextSource source)
{
	Routine routine = RoutineParse(definition);
	int level = ExpressionPinFor(source);
	StringInfoData key;

	initStringInfo(&key);
	foreach_node(FunctionParameter, parameter, routine.parameters)
		AppendParameter(&key, parameter, source);
	if (IsA(routine.statement, DefineStmt))
		appendStringInfoString(&key, AggregateOptionsKey((DefineStmt *) routine.statement));
	else
		AppendFunction(&key, &routine, source);
	SessionUnpin(level);
	return key.data;
}
