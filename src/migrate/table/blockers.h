/*
 * blockers.h
 *		Changes that the server would refuse, refused by name while planning.
 */
#ifndef RECONCILE_BLOCKERS_H
#define RECONCILE_BLOCKERS_H

#include "migrate/table/alteration.h"

extern const char *BlockersObstacle(const Alteration *alteration, const char **hint);
extern void BlockersCheck(Alteration *alteration);

#endif /* RECONCILE_BLOCKERS_H */
