/*
 * register_all.h
 *		From the arguments of register_all to a checked contract.
 */
#ifndef RECONCILE_REGISTER_ALL_H
#define RECONCILE_REGISTER_ALL_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

extern int RegisterAll(const char *name, Jsonb *blueprint, List *schemas);

#endif /* RECONCILE_REGISTER_ALL_H */
