/*
 * view.h
 *		Views of conformed rows.
 */
#ifndef RECONCILE_VIEW_H
#define RECONCILE_VIEW_H

#include "conform/conform_call.h"

extern Oid ConformCreateView(const char *name, const ConformCall *call, bool lateBinding);
extern char *ConformViewSelect(const ConformCall *call, bool lateBinding);

#endif /* RECONCILE_VIEW_H */
