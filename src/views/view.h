/*
 * view.h
 *		Views of conformed rows.
 */
#ifndef RECONCILE_VIEW_H
#define RECONCILE_VIEW_H

#include "conform/conform_call.h"

extern char *ViewLateSelect(const ConformCall *call, const Projection *projection);
extern void ViewCheckSource(const char *name, const Projection *projection);
extern Oid ViewCreate(const char *name, List *fields, const char *select, Jsonb *document);
extern Oid ConformCreateView(const char *name, const ConformCall *call, bool lateBinding);
extern char *ConformViewSelect(const ConformCall *call, bool lateBinding);

#endif /* RECONCILE_VIEW_H */
