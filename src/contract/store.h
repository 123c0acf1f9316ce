/*
 * store.h
 *		Loading, saving and removing contracts.
 */
#ifndef RECONCILE_STORE_H
#define RECONCILE_STORE_H

#include "contract/contract.h"

typedef void (*ContractVisitor)(const Contract *contract, void *arg);

extern Contract *StoreFindByName(const ContractName *name);
extern Contract *StoreFind(const char *relation);
extern List *StoreList(void);
extern void StoreVisit(List *schemas, ContractVisitor visitor, void *arg);
extern Jsonb *StoreDocument(const char *relation, int version);
extern char *StoreOwner(const ContractName *name);
extern int StoreSave(const Contract *contract, bool ownsTable);
extern void StoreRemove(const char *relation);

#endif /* RECONCILE_STORE_H */
