/*
 * neighbors.h
 *		What a table must know of those that are planned together with it.
 */
#ifndef RECONCILE_NEIGHBORS_H
#define RECONCILE_NEIGHBORS_H

#include "schema/expression.h"

/* A table or partition that the same plan creates, changes or drops. */
typedef struct Neighbor
{
	const NamedRelation *table;
	const Scope *after; /* its future columns and primary key; NULL if it is dropped */
	bool reshaped;		/* it is created, or its columns change */
	bool rekeyed;		/* it exists, and its indexes may change */
} Neighbor;

typedef struct Neighbors
{
	StringMap *tables;	   /* Neighbors by their SQL names */
	StringMap *freedNames; /* the SQL names of the indexes that are dropped or renamed */
} Neighbors;

extern const Neighbor *NeighborNamed(const NamedRelation *table, const char *sql);
extern const Neighbor *NeighborFind(const NamedRelation *table, const RangeVar *name);
extern bool NeighborsFree(const NamedRelation *table, const char *name);

#endif /* RECONCILE_NEIGHBORS_H */
