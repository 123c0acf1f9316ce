/*
 * places.h
 *		Where in the shadow the copy of each of the table's rows is.
 */
#ifndef RECONCILE_PLACES_H
#define RECONCILE_PLACES_H

#include "storage/itemptr.h"

typedef struct Places Places;

extern Places *PlacesOpen(Oid relid);
extern ItemPointerData PlacesGet(Places *places, const ItemPointerData *row);
extern void PlacesSet(Places *places, const ItemPointerData *row, const ItemPointerData *copy);
extern void PlacesClose(Places *places);
extern void PlacesCreate(Oid relid, char persistence);
extern ItemPointerData PlacesSeal(Oid relid);

#endif /* RECONCILE_PLACES_H */
