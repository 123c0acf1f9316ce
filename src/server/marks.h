/*
 * marks.h
 *		What planner support leaves in a plan, to be acted on when the plan starts.
 */
#ifndef RECONCILE_MARKS_H
#define RECONCILE_MARKS_H

#include "nodes/pathnodes.h"

extern void MarkSerial(PlannerInfo *root);
extern void MarkNoJit(PlannerInfo *root);
extern void MarkLateRead(PlannerInfo *root, Oid relid);
extern void MarkRowSecurity(PlannerInfo *root, Oid relid);
extern void MarkConverts(PlannerInfo *root);
extern bool MarkedConverts(const PlannerInfo *root);
extern void MarksInit(void);

#endif /* RECONCILE_MARKS_H */
