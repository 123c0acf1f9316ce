/*
 * date_order.h
 *		Reading text whose day and month could be swapped.
 */
#ifndef RECONCILE_DATE_ORDER_H
#define RECONCILE_DATE_ORDER_H

#include "settings.h"

extern int DateOrderOf(DateOrderPolicy policy);
extern void DateOrderWarn(const char *string, const char *path, Oid type, Datum value);

#endif /* RECONCILE_DATE_ORDER_H */
