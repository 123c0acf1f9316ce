/*
 * mapping.h
 *		A Mapping: how the rows of a table become those of its shadow.
 */
#ifndef RECONCILE_MAPPING_H
#define RECONCILE_MAPPING_H

#include "nodes/pg_list.h"

#include "migrate/table/alteration.h"

typedef struct Mapping
{
	Oid relid;

	/* SQL names. */
	char *table;
	char *shadow;
	char *log;

	/* Lists in SQL, without their parentheses. */
	char *columns; /* the shadow's, but for those that get their defaults */
	char *values;  /* their expressions over the table */
	char *oldKey;  /* the columns of the key, as the table and the log name them */

	/* The conditions that a row of the table, or of the shadow, has its key in the log. */
	char *loggedInTable;
	char *loggedInShadow;

	/* The OIDs of the user's functions, enums and domains on which the new values depend. */
	List *functions;
	List *types;

	List *key; /* the Fields of those columns, as they are now */
} Mapping;

NORETURN extern void MappingRefuse(const char *table, const char *problem);
extern char *MappingHelperName(Oid relid, const char *purpose);
extern Mapping *MappingOf(const Alteration *alteration);

#endif /* RECONCILE_MAPPING_H */
