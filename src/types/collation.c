/*
 * collation.c
 *		Collations, from and to their names.
 *
 * A document writes a collation of pg_catalog without quotes, such as en_US.utf8, and any other
 * as a qualified SQL name.  Lookups use the current search_path, and take no lock on the
 * collation.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "server/relation.h"
#include "types/collation.h"

/*
 * The collation that a document names.  The whole text is first tried as one name, in
 * pg_catalog and then in the search_path, because names such as en_US.utf8 contain a dot.  Only
 * then is it read as schema.name.
 */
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

/* The collation as SQL, for a search_path that has pg_catalog first. */
char *
CollationSql(Oid collation)
{
	return PrintCollation(collation, true);
}

/* " COLLATE name", or an empty string if there is no collation or it is the type's default. */
char *
CollationClause(Oid collation, SqlType type)
{
	if (!OidIsValid(collation) || collation == get_typcollation(type.oid))
		return pstrdup("");
	return psprintf(" COLLATE %s", CollationSql(collation));
}
