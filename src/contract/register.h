/*
 * register.h
 *		From the arguments of register to a checked contract.
 */
#ifndef RECONCILE_REGISTER_H
#define RECONCILE_REGISTER_H

#include "utils/jsonb.h"

typedef struct Registration
{
	const char *relation;
	Jsonb *requested; /* this and the rest may be NULL */
	const char *source;
	const char *mode;
	Jsonb *partition;
} Registration;

extern int ContractRegister(const Registration *given);

#endif /* RECONCILE_REGISTER_H */
