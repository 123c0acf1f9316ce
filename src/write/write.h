/*
 * write.h
 *		Conforming a feed to a table, and writing it there.
 */
#ifndef RECONCILE_WRITE_H
#define RECONCILE_WRITE_H

#include "write/request.h"

extern WriteResult WriteRows(const WriteRequest *request);

#endif /* RECONCILE_WRITE_H */
