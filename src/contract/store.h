/*
 * store.h
 *		Loading, saving and removing contracts.
 */
#ifndef RECONCILE_STORE_H
#define RECONCILE_STORE_H

#include "contract/contract.h"

/* Some of the caller's contracts.  A zeroed member sets no limit. */
typedef struct ContractRange
{
	Jsonb *schemas;		/* an array of their names; or NULL */
	ContractName after; /* the range begins after this name */
	ContractName last;	/* and ends with this one */
} ContractRange;

typedef void (*ContractVisitor)(const Contract *contract, void *arg);

extern Contract *StoreFindByName(const ContractName *name);
extern Contract *StoreFindAnyones(const ContractName *name);
extern Contract *StoreFind(const char *relation);
extern List *StoreList(void);
extern List *StoreNames(Jsonb *schemas, int *parallelism);
extern void StoreVisit(const ContractRange *range, ContractVisitor visitor, void *arg);
extern Jsonb *StoreDocument(const char *relation, int version);
extern char *StoreOwner(const ContractName *name);
extern void StoreLock(const ContractName *name);
extern Jsonb *StoreLastPartition(const Contract *contract);
extern int StoreSave(const Contract *contract, bool ownsTable);
extern void StoreSaveScope(const ContractName *name, Jsonb *scope);
extern void StoreRemove(const char *relation);

#endif /* RECONCILE_STORE_H */
