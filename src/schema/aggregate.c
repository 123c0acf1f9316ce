/*
 * aggregate.c
 *		Printing and comparing the definitions of aggregates, for which the server has no printer.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/aggregate.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/session.h"
#include "server/strings.h"
#include "types/sqltype.h"

static List *
AddFunction(List *options, const char *name, Oid function)
{
	return OidIsValid(function)
			   ? lappend(options, psprintf("%s = %s", name,
										   NameQualify(get_func_namespace(function),
													   get_func_name(function))))
			   : options;
}

/*
 * The part of a row of pg_aggregate that exists twice: for the plain mode, and for the moving one.
 */
typedef struct AggregateMode
{
	const char *prefix;
	Oid transition;
	Oid type;
	int32 space;
	Oid final;
	bool extra;
	char modify;
	AttrNumber initial;
} AggregateMode;

static List *
AddMode(List *options, HeapTuple tuple, AggregateMode mode)
{
	char usual = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggkind == AGGKIND_NORMAL
					 ? AGGMODIFY_READ_ONLY
					 : AGGMODIFY_READ_WRITE;
	bool isnull;
	Datum initial = CatalogsAttribute(AggregateRelationId, tuple, mode.initial, &isnull);

	if (!OidIsValid(mode.transition))
		return options;
	options = AddFunction(options, psprintf("%sSFUNC", mode.prefix), mode.transition);
	options =
		lappend(options, psprintf("%sSTYPE = %s", mode.prefix, SqlTypeName(SqlTypeOf(mode.type))));
	if (mode.space != 0)
		options = lappend(options, psprintf("%sSSPACE = %d", mode.prefix, mode.space));
	if (!isnull)
		options = lappend(options, psprintf("%sINITCOND = %s", mode.prefix,
											quote_literal_cstr(TextDatumGetCString(initial))));
	options = AddFunction(options, psprintf("%sFINALFUNC", mode.prefix), mode.final);
	if (mode.extra)
		options = lappend(options, psprintf("%sFINALFUNC_EXTRA", mode.prefix));
	if (mode.modify != usual)
		options = lappend(options, psprintf("%sFINALFUNC_MODIFY = %s", mode.prefix,
											mode.modify == AGGMODIFY_READ_ONLY	 ? "READ_ONLY"
											: mode.modify == AGGMODIFY_SHAREABLE ? "SHAREABLE"
																				 : "READ_WRITE"));
	return options;
}

/* The CREATE statement of an existing aggregate. */
char *
AggregateDefinitionOf(Oid aggregate)
{
	char *arguments = CatalogsPrint(pg_get_function_arguments, aggregate);
	HeapTuple tuple = linitial(CatalogsScan(AggregateRelationId, AggregateFnoidIndexId,
											Anum_pg_aggregate_aggfnoid, aggregate));
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	int level = SessionPinPrinting();
	List *options =
		AddMode(NIL, tuple,
				(AggregateMode){"", form->aggtransfn, form->aggtranstype, form->aggtransspace,
								form->aggfinalfn, form->aggfinalextra, form->aggfinalmodify,
								Anum_pg_aggregate_agginitval});

	options = AddFunction(options, "COMBINEFUNC", form->aggcombinefn);
	options = AddFunction(options, "SERIALFUNC", form->aggserialfn);
	options = AddFunction(options, "DESERIALFUNC", form->aggdeserialfn);
	options = AddMode(options, tuple,
					  (AggregateMode){"M", form->aggmtransfn, form->aggmtranstype,
									  form->aggmtransspace, form->aggmfinalfn, form->aggmfinalextra,
									  form->aggmfinalmodify, Anum_pg_aggregate_aggminitval});
	options = AddFunction(options, "MINVFUNC", form->aggminvtransfn);
	if (OidIsValid(form->aggsortop))
		options = lappend(options, psprintf("SORTOP = %s", SqlOperatorName(form->aggsortop)));
	if (func_parallel(aggregate) != PROPARALLEL_UNSAFE)
		options = lappend(options, func_parallel(aggregate) == PROPARALLEL_SAFE
									   ? "PARALLEL = SAFE"
									   : "PARALLEL = RESTRICTED");
	if (form->aggkind == AGGKIND_HYPOTHETICAL)
		options = lappend(options, "HYPOTHETICAL");
	SessionUnpin(level);
	return psprintf("CREATE AGGREGATE %s(%s) (%s)",
					NameQualify(get_func_namespace(aggregate), get_func_name(aggregate)),
					arguments[0] != '\0' ? arguments : "*", StringsJoin(options, ", "));
}

/* A function's name with the first schema of the search_path that has such a function. */
char *
AggregateFunctionKey(List *name)
{
	char *bare = strVal(llast(name));

	foreach_oid(namespace, list_length(name) == 1 ? fetch_search_path(true) : NIL)
		if (FuncnameGetCandidates(
				list_make2(makeString(get_namespace_name(namespace)), llast(name)), -1, NIL, false,
				false, false, true) != NULL)
			return NameQualify(namespace, bare);
	return list_length(name) > 1
			   ? quote_qualified_identifier(strVal(list_nth(name, list_length(name) - 2)), bare)
			   : bare;
}

/* Does the option of CREATE AGGREGATE name a function? */
bool
AggregateNamesFunction(const DefElem *option)
{
	const char *name = option->defname;

	return strlen(name) > strlen("func") &&
		   strcmp(name + strlen(name) - strlen("func"), "func") == 0;
}

/* The option's value for a key; NULL if it is the default. */
static char *
OptionKey(DefElem *option, bool ordered)
{
	const char *name = option->defname;
	const char *usual = strstr(name, "modify") != NULL	? (ordered ? "read_write" : "read_only")
						: strstr(name, "space") != NULL ? "0"
						: strcmp(name, "parallel") == 0 ? "unsafe"
														: NULL;

	if (AggregateNamesFunction(option))
		return AggregateFunctionKey(defGetQualifiedName(option));
	if (strstr(name, "stype") != NULL)
		return psprintf("%u", typenameTypeId(NULL, defGetTypeName(option)));
	if (strstr(name, "extra") != NULL || strcmp(name, "hypothetical") == 0)
		return defGetBoolean(option) ? "true" : NULL;
	if (strcmp(name, "sortop") == 0)
		return strVal(llast(defGetQualifiedName(option)));
	return StringsSame(usual, defGetString(option)) ? NULL : defGetString(option);
}

/* The part of RoutineKey that follows an aggregate's parameters. */
char *
AggregateOptionsKey(const DefineStmt *aggregate)
{
	int direct = intVal(lsecond(aggregate->args));
	List *options = list_make1(psprintf("%d", direct));

	foreach_node(DefElem, option, aggregate->definition)
	{
		char *value = OptionKey(option, direct >= 0);

		if (value != NULL)
			options =
				lappend(options, psprintf("%s %s", option->defname, quote_literal_cstr(value)));
	}
	StringsSort(options);
	return StringsJoin(options, "\n");
}
