/*
 * view.h
 *		Views of conformed rows.
 */
#ifndef RECONCILE_CONFORM_VIEW_H
#define RECONCILE_CONFORM_VIEW_H

#include "conform/call.h"

extern Oid ConformCreateView(const char *name, const ConformCall *call, bool lateBinding);

#endif /* RECONCILE_CONFORM_VIEW_H */
