/*
 * plain_keys.h
 *		Letting filters, joins and ORDER BY on a converted key use the stored column.
 */
#ifndef RECONCILE_PLAIN_KEYS_H
#define RECONCILE_PLAIN_KEYS_H

extern void PlainKeysInit(void);

#endif /* RECONCILE_PLAIN_KEYS_H */
