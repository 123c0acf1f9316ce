/*
 * aggregate.h
 *		Printing and comparing the definitions of aggregates, for which the server has no printer.
 */
#ifndef RECONCILE_AGGREGATE_H
#define RECONCILE_AGGREGATE_H

extern char *AggregateDefinitionOf(Oid aggregate);
extern char *AggregateFunctionKey(List *name);
extern bool AggregateNamesFunction(const DefElem *option);
extern char *AggregateOptionsKey(const DefineStmt *aggregate);

#endif /* RECONCILE_AGGREGATE_H */
