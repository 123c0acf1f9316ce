/*
 * exchange.h
 *		Giving a migrated, empty table the files of its shadow.
 */
#ifndef RECONCILE_EXCHANGE_H
#define RECONCILE_EXCHANGE_H

extern void ExchangeFiles(Oid relid);

#endif /* RECONCILE_EXCHANGE_H */
