/*
 * sequence.h
 *		The options of a serial or identity column's sequence.
 */
#ifndef RECONCILE_SEQUENCE_H
#define RECONCILE_SEQUENCE_H

#include "schema/schema.h"

extern SequenceOptions *SequenceComplete(const SequenceOptions *stated, Oid type);
extern const char *SequenceContradiction(const SequenceOptions *complete, Oid type);
extern SequenceOptions *SequenceRead(Oid sequence, Oid columnType);
extern char *SequenceOptionsSql(const SequenceOptions *options, bool all);
extern char *SequenceNextvalSql(const char *sequence);
extern Oid SequenceOwnedBy(Oid relid, AttrNumber attnum);
extern Oid SequenceType(Oid sequence);

#endif /* RECONCILE_SEQUENCE_H */
