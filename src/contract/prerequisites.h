/*
 * prerequisites.h
 *		The order of a build's migrations.
 */
#ifndef RECONCILE_PREREQUISITES_H
#define RECONCILE_PREREQUISITES_H

extern List *PrerequisitesFirst(List *items);

#endif /* RECONCILE_PREREQUISITES_H */
