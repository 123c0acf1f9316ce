/*
 * sequences.h
 *		The steps for the sequences of serial and identity columns.
 */
#ifndef RECONCILE_SEQUENCES_H
#define RECONCILE_SEQUENCES_H

#include "migrate/table/alteration.h"

extern void SequenceRequireUnshared(const Alteration *alteration, const Field *column);
extern void SequencesPlan(const Alteration *alteration);
extern void SequencesPlanAdvanceAll(const Alteration *alteration);

#endif /* RECONCILE_SEQUENCES_H */
