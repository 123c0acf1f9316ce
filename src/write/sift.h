/*
 * sift.h
 *		Writing the rows of a load, and rejecting those that the target refuses.
 */
#ifndef RECONCILE_SIFT_H
#define RECONCILE_SIFT_H

#include "write/request.h"

extern WriteResult SiftWrite(const Write *write, Tally *tally);

#endif /* RECONCILE_SIFT_H */
