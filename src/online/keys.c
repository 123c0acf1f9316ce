/*
 * keys.c
 *		The foreign keys that the plan makes while their tables are empty.
 *
 * The server has checked them against no rows.  One that was valid before, and whose columns keep
 * their values, still is.  Any other is doubtful.  It is checked on the shadows, while the rewrite
 * can still be given up.  Since rows change after that, it is also marked NOT VALID at the swap,
 * and validated afterwards.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "online/helpers.h"
#include "online/keys.h"
#include "online/mapping.h"
#include "plan/print.h"
#include "plan/step.h"
#include "server/catalogs.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/strings.h"

/* A key's columns in one of the tables that store the rows of one of its ends. */
typedef struct KeyPart
{
	Oid relid;
	AttrNumber columns[INDEX_MAX_KEYS];
	Oid types[INDEX_MAX_KEYS];
} KeyPart;

typedef struct ForeignKey
{
	Form_pg_constraint form;
	int count;
	AttrNumber columns[2][INDEX_MAX_KEYS]; /* of the referencing and the referenced table */
	Oid equals[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	List *parts[2]; /* KeyParts */
} ForeignKey;

static List *
PartsOf(Oid table, const AttrNumber *columns, int count)
{
	List *parts = NIL;

	foreach_oid(member, get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? RelationFamily(table)
																			: list_make1_oid(table))
	{
		KeyPart *part = palloc(sizeof(KeyPart));

		part->relid = member;
		for (int i = 0; i < count; i++)
		{
			part->columns[i] = get_attnum(member, get_attname(table, columns[i], false));
			part->types[i] = get_atttype(member, part->columns[i]);
		}
		if (get_rel_relkind(member) == RELKIND_RELATION)
			parts = lappend(parts, part);
	}
	return parts;
}

static ForeignKey *
ReadKey(Oid oid)
{
	HeapTuple tuple = CatalogsRow(ConstraintRelationId, oid);
	ForeignKey *key = palloc0(sizeof(ForeignKey));

	key->form = (Form_pg_constraint) GETSTRUCT(tuple);
	DeconstructFkConstraintRow(tuple, &key->count, key->columns[0], key->columns[1], key->equals,
							   NULL, NULL, NULL, NULL);
	key->parts[0] = PartsOf(key->form->conrelid, key->columns[0], key->count);
	key->parts[1] = PartsOf(key->form->confrelid, key->columns[1], key->count);
	for (int i = 0; i < key->count; i++)
		key->collations[i] = ((Form_pg_attribute) GETSTRUCT(
								  CatalogsColumn(key->form->confrelid, key->columns[1][i])))
								 ->attcollation;
	return key;
}

/*
 * Is the key valid, and are its copies on the referencing partitions?  Invalidate may have marked
 * only those.
 */
static bool
IsValid(Form_pg_constraint form)
{
	bool valid = form->convalidated;

	check_stack_depth();
	foreach_ptr(HeapTupleData, copy,
				CatalogsScan(ConstraintRelationId, ConstraintParentIndexId,
							 Anum_pg_constraint_conparentid, form->oid))
		if (((Form_pg_constraint) GETSTRUCT(copy))->confrelid == form->confrelid)
			valid &= IsValid((Form_pg_constraint) GETSTRUCT(copy));
	return valid;
}

/*
 * The valid foreign keys from or to these tables.  A partition's copy of a key is represented by
 * its original.
 */
List *
KeysOf(List *tables)
{
	List *oids = NIL;
	List *keys = NIL;

	foreach_oid(table, tables)
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, table, ANY_SUBOBJECT))
		{
			Form_pg_constraint form = dependent->classid == ConstraintRelationId
										  ? CatalogsConstraint(dependent->objid)
										  : NULL;

			if (form == NULL || form->contype != CONSTRAINT_FOREIGN)
				continue;
			while (OidIsValid(form->conparentid))
				form = CatalogsConstraint(form->conparentid);
			oids = list_append_unique_oid(oids, form->oid);
		}
	foreach_oid(oid, oids)
		if (IsValid(CatalogsConstraint(oid)))
			keys = lappend(keys, ReadKey(oid));
	return keys;
}

/* Are all the tables of these KeyParts among the others? */
static bool
AreAmong(List *parts, List *others)
{
	foreach_ptr(KeyPart, part, parts)
	{
		bool found = false;

		foreach_ptr(KeyPart, other, others)
			found |= other->relid == part->relid;
		if (!found)
			return false;
	}
	return true;
}

static bool
IsSameKey(const ForeignKey *a, const ForeignKey *b)
{
	return a->form->conrelid == b->form->conrelid && a->form->confrelid == b->form->confrelid &&
		   a->form->confmatchtype == b->form->confmatchtype &&
		   memcmp(a->columns, b->columns, sizeof(a->columns)) == 0 &&
		   memcmp(a->collations, b->collations, sizeof(a->collations)) == 0;
}

static bool
StillHolds(const ForeignKey *key, List *before, List *mappings)
{
	bool held = false;

	foreach_ptr(ForeignKey, old, before)
		held |= IsSameKey(old, key) && AreAmong(key->parts[0], old->parts[0]) &&
				AreAmong(old->parts[1], key->parts[1]);
	foreach_ptr(KeyPart, part, list_concat_copy(key->parts[0], key->parts[1]))
	{
		const Mapping *mapping = MappingFind(mappings, part->relid);

		for (int i = 0; mapping != NULL && i < key->count; i++)
			held &= MappingKeeps(mapping, part->columns[i], true);
	}
	return held;
}

/* Does a foreign key that is NOT VALID have this column of the table at its referencing end? */
bool
KeysUnprovenOn(Oid relid, AttrNumber attnum)
{
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, attnum))
		if (dependent->classid == ConstraintRelationId && dependent->deptype == DEPENDENCY_AUTO &&
			CatalogsConstraint(dependent->objid)->contype == CONSTRAINT_FOREIGN &&
			!CatalogsConstraint(dependent->objid)->convalidated)
			return true;
	return false;
}

/*
 * Those of the keys that the tables have now which are doubtful.  "before" is what KeysOf gave
 * before the plan ran.
 */
List *
KeysDoubtful(List *tables, List *before, List *mappings)
{
	List *doubtful = NIL;

	foreach_ptr(ForeignKey, key, KeysOf(tables))
		if (!StillHolds(key, before, mappings))
			doubtful = lappend(doubtful, key);
	return doubtful;
}

/*
 * Before 18, a partitioned table can have no key that is NOT VALID, so its partitions' copies are
 * marked instead.
 */
static List *
Invalidate(Oid constraint, Oid referenced)
{
	HeapTuple tuple = CatalogsRow(ConstraintRelationId, constraint);
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
	List *validations = NIL;

	check_stack_depth();
	if (form->confrelid != referenced)
		return NIL;
	if (get_rel_relkind(form->conrelid) == RELKIND_PARTITIONED_TABLE)
	{
		foreach_ptr(HeapTupleData, copy,
					CatalogsScan(ConstraintRelationId, ConstraintParentIndexId,
								 Anum_pg_constraint_conparentid, constraint))
			validations = list_concat(
				validations, Invalidate(((Form_pg_constraint) GETSTRUCT(copy))->oid, referenced));
		return validations;
	}
	form->convalidated = false;
	CatalogsStore(ConstraintRelationId, tuple);
	CommandCounterIncrement();
	return list_make1(StepSql(StepMake(
		STEP_ALTER, TargetOf(form->conrelid), NULL,
		list_make1(CommandMake(COMMAND_VALIDATE_CONSTRAINT, NameStr(form->conname), NULL)))));
}

/* Mark the keys NOT VALID, and return the statements that validate them. */
List *
KeysInvalidate(List *keys)
{
	List *validations = NIL;

	foreach_ptr(ForeignKey, key, keys)
		validations = list_concat(validations, Invalidate(key->form->oid, key->form->confrelid));
	return validations;
}

/*
 * A query for the future values of one end of the key.  It is NULL if the user cannot read them
 * all yet.
 */
static char *
EndSql(const ForeignKey *key, int end, List *mappings)
{
	List *selects = NIL;

	foreach_ptr(KeyPart, part, key->parts[end])
	{
		Oid source = MappingFind(mappings, part->relid) != NULL
						 ? HelperFind(part->relid, HELPER_SHADOW)
						 : part->relid;
		List *columns = NIL;

		for (int i = 0; i < key->count; i++)
		{
			if (get_atttype(source, part->columns[i]) != part->types[i])
				return NULL;
			columns = lappend(
				columns,
				psprintf("%s AS k%d",
						 quote_identifier(get_attname(source, part->columns[i], false)), i));
		}
		if (pg_class_aclcheck(source, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
			check_enable_rls(source, InvalidOid, true) == RLS_ENABLED)
			return NULL;
		selects = lappend(selects, psprintf("SELECT %s FROM ONLY %s", StringsJoin(columns, ", "),
											RelationSql(source)));
	}
	return selects != NIL ? StringsJoin(selects, " UNION ALL ") : NULL;
}

/* The text of a value that has no match, or NULL. */
static char *
FindOrphan(const ForeignKey *key, List *mappings, Snapshot snapshot)
{
	char *from = EndSql(key, 0, mappings);
	char *to = EndSql(key, 1, mappings);
	StringInfoData sql;
	RoleSwitch saved;
	Query *query;
	char **row;

	if (from == NULL || to == NULL)
		return NULL;
	initStringInfo(&sql);
	appendStringInfo(
		&sql,
		"SELECT f::text FROM (%s) f WHERE f IS NOT NULL AND NOT EXISTS (SELECT FROM (%s) p WHERE true",
		from, to);
	for (int i = 0; i < key->count; i++)
	{
		appendStringInfoString(&sql, " AND ");
		generate_operator_clause(
			&sql, psprintf("p.k%d", i), ((KeyPart *) linitial(key->parts[1]))->types[i],
			key->equals[i], psprintf("f.k%d", i), ((KeyPart *) linitial(key->parts[0]))->types[i]);
		if (OidIsValid(key->collations[i]))
			appendStringInfo(&sql, " COLLATE %s", generate_collation_name(key->collations[i]));
	}
	appendStringInfoString(&sql, ")");

	/*
	 * Only a superuser can look up a name in the shadows' schema.  Analyzing runs no code, and the
	 * user runs the query.
	 */
	saved = RoleBecome(BOOTSTRAP_SUPERUSERID, "pg_catalog");
	query = QueryAnalyze(sql.data);
	RoleRestore(saved);
	row = QueryFirstRow(query, snapshot);
	return row != NULL ? row[0] : NULL;
}

/*
 * Raise an error if a key would not hold.  The shadows have caught up with this snapshot, which
 * sees that.
 */
void
KeysCheck(List *keys, List *mappings, Snapshot snapshot)
{
	RoleSwitch saved = RoleLiftForcing();

	foreach_ptr(ForeignKey, key, keys)
	{
		char *orphan = FindOrphan(key, mappings, snapshot);

		if (orphan != NULL)
			ereport(
				ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
				errmsg("cannot rewrite %s online: foreign key %s of %s would not hold",
					   ((Mapping *) linitial(mappings))->table, NameStr(key->form->conname),
					   RelationSql(key->form->conrelid)),
				errdetail("The value %s would have no match.", orphan),
				errhint("Correct the rows and repeat the call, or call reconcile.abort_online."));
	}
	RoleRestore(saved);
}
