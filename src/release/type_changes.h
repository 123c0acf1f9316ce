/*
 * type_changes.h
 *		A migration policy applied to an enum, a domain, a composite type or a sequence.
 */
#ifndef RECONCILE_TYPE_CHANGES_H
#define RECONCILE_TYPE_CHANGES_H

#include "release/item.h"
#include "schema/domain.h"

/* What it takes to change a domain in place. */
typedef struct DomainChanges
{
	Domain *requested;
	bool changesDefault;
	bool changesNotNull;
	List *dropped; /* DomainChecks, as are the next */
	List *added;
	List *renamed; /* a List of the actual and the requested one, for each */
} DomainChanges;

extern List *LabelsToRename(const Entry *entry, List *labels);
extern List *TypeColumns(Oid type, bool *nested);
extern DomainChanges DomainCompare(ReleaseItem *item);
extern DataType *CompositeRequested(const Release *release, const ReleaseItem *item);
extern List *CompositeCompare(const Release *release, ReleaseItem *item);
extern void TypeCompare(const Release *release, ReleaseItem *item);
extern char *SequenceCompare(const ReleaseItem *item);

#endif /* RECONCILE_TYPE_CHANGES_H */
