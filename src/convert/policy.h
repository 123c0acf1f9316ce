/*
 * policy.h
 *		The column, type and char policies.
 */
#ifndef RECONCILE_POLICY_H
#define RECONCILE_POLICY_H

#include "convert/value.h"
#include "schema/names.h"
#include "types/lattice.h"

/* The policies for conforming rows, and the fields inside their values. */
typedef struct RowPolicies
{
	ColumnPolicy columns;
	TypePolicy types;
	CharPolicy chars;
	NameRule names;
	DateOrderPolicy dateOrder;
	bool exact; /* lossy_values is REJECT */
	NumberStyle numbers;
} RowPolicies;

typedef enum Verdict
{
	VERDICT_LEAVE,	 /* keep the extra column, omit the missing one, keep the source's type */
	VERDICT_CONFORM, /* remove it, add it, cast it */
	VERDICT_ERROR
} Verdict;

extern Verdict PolicyForExtra(const RowPolicies *policies);
extern Verdict PolicyForMissing(const RowPolicies *policies);
extern Verdict PolicyForType(const RowPolicies *policies, bool safe);
extern bool PolicyForbidsRounding(const RowPolicies *policies);
extern Verdict PolicyDecide(const RowPolicies *policies, SqlType from, SqlType *to, CastKind kind,
							ValueOptions *options);
extern NumberStyle PolicyNumberStyle(const Policies *policies);
extern Policies PolicyStated(const Schema *requested);
extern RowPolicies PolicyResolve(const Schema *requested, bool input, char *const *arguments);

#endif /* RECONCILE_POLICY_H */
