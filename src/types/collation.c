/*
 * collation.c
 *		Collations, from and to their names.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "server/relation.h"
#include "types/collation.h"

/* The collation with this bare name or, failing that, this qualified name. */
Oid
CollationResolve(const char *name)
{
	String *bare = makeString(pstrdup(name));
	Oid collation = get_collation_oid(list_make2(makeString("pg_catalog"), bare), true);

	if (!OidIsValid(collation))
		collation = get_collation_oid(list_make1(bare), true);
	if (!OidIsValid(collation) && strchr(name, '.') != NULL)
	{
		List *parts = NameParse(name);

		if (list_length(parts) == 2)
			collation = get_collation_oid(parts, true);
	}
	if (!OidIsValid(collation))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("collation \"%s\" does not exist", name),
				errhint("Use a name from pg_collation, without quotes."));
	return collation;
}

static char *
PrintCollation(Oid collation, bool quote)
{
	HeapTuple tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
	Form_pg_collation form;
	const char *name;
	char *result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for collation %u", collation);
	form = (Form_pg_collation) GETSTRUCT(tuple);
	name = NameStr(form->collname);
	if (form->collnamespace != PG_CATALOG_NAMESPACE)
		result = NameQualify(form->collnamespace, name);
	else
		result = pstrdup(quote ? quote_identifier(name) : name);
	ReleaseSysCache(tuple);
	return result;
}

/* The collation as a document names it. */
char *
CollationName(Oid collation)
{
	return PrintCollation(collation, false);
}

char *
CollationSql(Oid collation)
{
	return PrintCollation(collation, true);
}

/* " COLLATE name", or nothing where that is what the type has anyway. */
char *
CollationClause(Oid collation, SqlType type)
{
	if (!OidIsValid(collation) || collation == get_typcollation(type.oid))
		return pstrdup("");
	return psprintf(" COLLATE %s", CollationSql(collation));
}
