/*
 * print.h
 *		A Step as SQL.
 */
#ifndef RECONCILE_PRINT_H
#define RECONCILE_PRINT_H

#include "plan/step.h"

extern List *StepStatements(const Step *step);
extern char *StepSql(const Step *step);
extern char *StepScriptSql(const Step *step);
extern void StepFreeze(Step *step);

#endif /* RECONCILE_PRINT_H */
