/*
 * dbt_constraints.h
 *		The constraints and indexes of a dbt model.
 */
#ifndef RECONCILE_DBT_CONSTRAINTS_H
#define RECONCILE_DBT_CONSTRAINTS_H

#include "formats/walk.h"

extern bool DbtIsTemplate(const char *text);
extern char *DbtColumnName(char *name);
extern void DbtReadConstraints(Walk *walk, Schema *schema, Tree *owner, Field *column);
extern void DbtReadIndexes(Walk *walk, Schema *schema, Tree *config);

#endif /* RECONCILE_DBT_CONSTRAINTS_H */
