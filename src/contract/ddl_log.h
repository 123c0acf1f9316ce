/*
 * ddl_log.h
 *		Recording who has changed what a contract covers, and telling of it.
 */
#ifndef RECONCILE_DDL_LOG_H
#define RECONCILE_DDL_LOG_H

#include "commands/event_trigger.h"

#include "contract/contract.h"

extern void DdlLogAdd(const ContractName *name, const char *owner, const EventTriggerData *event);
extern char *DdlLogTell(const Contract *contract);

#endif /* RECONCILE_DDL_LOG_H */
