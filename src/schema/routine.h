/*
 * routine.h
 *		Parsing and printing the definitions of functions, procedures and aggregates.
 */
#ifndef RECONCILE_ROUTINE_H
#define RECONCILE_ROUTINE_H

#include "schema/expression.h"

/* A parsed CREATE statement, in which no name has been looked up yet. */
typedef struct Routine
{
	Node *statement; /* a CreateFunctionStmt, or the DefineStmt of an aggregate */
	List **name;	 /* these two point into it */
	bool *replace;
	List *parameters; /* FunctionParameters */
} Routine;

extern Routine RoutineParse(const char *definition);
extern List *RoutineInputs(const Routine *routine);
extern List *RoutineInputTypes(const Routine *routine);
extern Oid RoutineFind(Oid namespace, const char *name, List *types);
extern char *RoutineDefinitionOf(Oid routine);
extern Node *RoutineOption(const CreateFunctionStmt *function, const char *name);
extern List *RoutineStatements(const CreateFunctionStmt *function);
extern char *RoutineKey(const char *definition, TextSource source);

#endif /* RECONCILE_ROUTINE_H */
