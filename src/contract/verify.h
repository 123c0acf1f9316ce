/*
 * verify.h
 *		Checking a relation, or the objects of a blueprint, against their contract.
 */
#ifndef RECONCILE_VERIFY_H
#define RECONCILE_VERIFY_H

#include "contract/contract.h"

typedef struct Verification
{
	const char *status;
	bool passed;
	Jsonb *differences; /* the rows of diff, as an array of objects */
	char *problem;		/* for people; NULL if there is none */
} Verification;

extern Verification VerifyContract(const Contract *contract, bool readsRows);

#endif /* RECONCILE_VERIFY_H */
