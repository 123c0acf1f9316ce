/*
 * enforce.h
 *		Failing a transaction that would leave a contract with "enforce" drifted.
 */
#ifndef RECONCILE_ENFORCE_H
#define RECONCILE_ENFORCE_H

#include "contract/contract.h"

extern void EnforceAtCommit(const ContractName *name);

#endif /* RECONCILE_ENFORCE_H */
