/*
 * replace.h
 *		The steps that drop a table with its rows, and create it as requested.
 */
#ifndef RECONCILE_REPLACE_H
#define RECONCILE_REPLACE_H

#include "migrate/table/alteration.h"

extern Alteration *ReplacePlan(const Alteration *alteration, const char *why);

#endif /* RECONCILE_REPLACE_H */
