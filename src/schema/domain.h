/*
 * domain.h
 *		Parsing and printing the definitions of domains.
 */
#ifndef RECONCILE_DOMAIN_H
#define RECONCILE_DOMAIN_H

#include "types/sqltype.h"

typedef struct DomainCheck
{
	char *name;		 /* may be NULL in a request */
	char *condition; /* as printed */
	Oid oid;		 /* from the catalog */
	bool notValid;
} DomainCheck;

/* A parsed or an existing domain. */
typedef struct Domain
{
	SqlType base;
	Oid collation;
	char *defaultSql; /* as printed, or NULL */
	bool notNull;
	List *checks;
} Domain;

extern CreateDomainStmt *DomainParseRaw(const char *definition);
extern Domain *DomainParse(const char *definition, bool withRules);
extern Domain *DomainOf(Oid type);
extern char *DomainSql(const Domain *domain);
extern bool DomainSameExpression(const Domain *domain, const char *a, const char *b,
								 bool conditions);

#endif /* RECONCILE_DOMAIN_H */
