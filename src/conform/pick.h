/*
 * pick.h
 *		Fitting a Projection to the caller's column list.
 */
#ifndef RECONCILE_PICK_H
#define RECONCILE_PICK_H

#include "conform/projection.h"

extern void ProjectionPick(Projection *projection, TupleDesc columns);

#endif /* RECONCILE_PICK_H */
