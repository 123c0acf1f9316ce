/*
 * proposal.h
 *		From what a column's values look like, to the type and the keys of its field.
 */
#ifndef RECONCILE_PROPOSAL_H
#define RECONCILE_PROPOSAL_H

#include "load/cells.h"
#include "schema/schema.h"

/* How the feed as a whole is read. */
typedef struct Conventions
{
	DateOrderPolicy order;
	DecimalMark mark;
	bool markIsStated;
	int64 proofs[2]; /* by DecimalMark, how many numbers fit only that one */
} Conventions;

/* A field that is still to be completed from its values. */
typedef struct Proposal
{
	Field *field; /* its type is bound, or NULL if neither the request nor the target has one */
	const Cells *cells;
	bool fromJson;
	bool mayWiden; /* the type is the target's, and the caller may change it */
	bool isKey;	   /* it is among LoadTarget.keys, so an integer stays one */
	bool isNew;	   /* set by ProposalComplete */
} Proposal;

extern void ProposalChooseMark(List *proposals, Conventions *conventions);
extern void ProposalComplete(Proposal *proposal, const Conventions *conventions);

#endif /* RECONCILE_PROPOSAL_H */
