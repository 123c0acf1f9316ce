/*
 * lookup.h
 *		Looking names up with another role's rights, without running anything as that role.
 */
#ifndef RECONCILE_LOOKUP_H
#define RECONCILE_LOOKUP_H

extern void LookupInit(void);
extern bool LookupIsRunning(void);
extern void LookupAs(Oid role, void (*callback)(void *arg), void *arg);

#endif /* RECONCILE_LOOKUP_H */
