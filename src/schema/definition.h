/*
 * definition.h
 *		Parsing and printing the definitions of indexes, constraints and partitioning.
 */
#ifndef RECONCILE_DEFINITION_H
#define RECONCILE_DEFINITION_H

#include "lib/stringinfo.h"

#include "schema/expression.h"

/*
 * A parsed index, constraint or partitioning.  All its SQL is TEXT_PRINTED, so it calls columns
 * by FieldCurrentName.
 */
typedef struct Definition
{
	ConstrType type;	/* CONSTR_NULL for an index or partitioning */
	StringInfoData sql; /* without NOT VALID */
	StringInfoData key; /* the same, less what we do not compare */
	List *fields;		/* every column that it reads */
	bool hasExpression;

	List *keys;		   /* SQL of the key columns or expressions */
	List *keyNames;	   /* their names, to derive the object's from */
	List *serverNames; /* the same as the server chooses them, where a call goes by its function */
	char *predicate;   /* of CHECK or WHERE */
	bool unique;
	bool nullsNotDistinct;
	List *operators; /* of EXCLUDE, one for each key */
	bool notValid;
	bool notEnforced;
	bool temporal;		  /* WITHOUT OVERLAPS or PERIOD */
	const char *deferral; /* the DEFERRABLE clause with a leading blank, or "" */
	char *indexSql;		  /* of an index that could serve this key */

	char strategy; /* of partitioning */

	/* of a foreign key */
	char *referencedSql;
	List *referencedColumns; /* names */
	bool referencesItself;
	bool matchFull;
	bool awaitsKey; /* the same plan may yet build the key that it refers to, in another table */
} Definition;

extern char *DefinitionOptionsSql(List *options);
extern Node *DefinitionParseAfter(const char *prefix, const char *sql, NodeTag tag);
extern Constraint *DefinitionRawConstraint(const char *sql);
extern Definition *DefinitionParse(const Scope *scope, const TableObject *object,
								   TextSource source);
extern Definition *DefinitionStoredAs(const Scope *scope, ObjectKind kind,
									  const Definition *definition, char *tablespace,
									  List *keyOptions);
extern char *DefinitionKey(const Scope *scope, ObjectKind kind, const Definition *definition);
extern Definition *DefinitionOfPartitioning(const Scope *scope, const char *sql, TextSource source);
extern bool DefinitionHasIndex(const Definition *definition);
extern bool DefinitionIdentifiesRows(const Definition *definition);

#endif /* RECONCILE_DEFINITION_H */
