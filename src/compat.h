/*
 * compat.h
 *		Every difference between the supported server versions.
 *
 * Older servers are given the newer API, so that callers read as current code.
 */
#ifndef RECONCILE_COMPAT_H
#define RECONCILE_COMPAT_H

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "common/jsonapi.h"
#include "nodes/nodeFuncs.h"
#include "nodes/parsenodes.h"
#include "parser/parse_type.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/jsonfuncs.h"
#include "utils/regproc.h"

#if PG_VERSION_NUM < 150000
#error "reconcile requires PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

/* The return type and last statement of a JSON parser's callback, which is void before 16. */
#define JSON_ACTION_RESULT JsonParseErrorType
#define JSON_ACTION_DONE return JSON_SUCCESS

#define PartitionSpecStrategy(spec) ((char) (spec)->strategy)
#define ColumnDefHasStorage(column) ((column)->storage_name != NULL)

/*
 * The columns that a query reads of a range table entry, offset by
 * FirstLowInvalidHeapAttributeNumber.
 */
#define SelectedColumns(query, entry)                                       \
	((entry)->perminfoindex != 0                                            \
		 ? getRTEPermissionInfo((query)->rteperminfos, entry)->selectedCols \
		 : NULL)

#define DefineUnbuiltIndex(relid, statement)                                                   \
	DefineIndex(relid, statement, InvalidOid, InvalidOid, InvalidOid, -1, false, false, false, \
				true, true)
#define InsertIndexTuples(info, slot, estate) \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL, false)

/* The role whose rights are checked for a table of the query; InvalidOid for the current user. */
#define CheckAsUser(query, entry) (getRTEPermissionInfo((query)->rteperminfos, entry)->checkAsUser)

#define MakeRestriction(root, clause, level) \
	make_restrictinfo(root, clause, true, false, false, false, level, NULL, NULL, NULL)
#else
#define MakeRestriction(root, clause, level) \
	make_restrictinfo(root, clause, true, false, false, level, NULL, NULL, NULL)
#define CheckAsUser(query, entry) ((entry)->checkAsUser)
#define SelectedColumns(query, entry) ((entry)->selectedCols)
#define DefineUnbuiltIndex(relid, statement)                                                     \
	DefineIndex(relid, statement, InvalidOid, InvalidOid, InvalidOid, false, false, false, true, \
				true)
#define InsertIndexTuples(info, slot, estate) \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL)

#define JSON_ACTION_RESULT void
#define JSON_ACTION_DONE return

#define ColumnDefHasStorage(column) false

/* Before 16, the parser leaves the strategy as the user wrote it.  An unknown word gives zero. */
#define PartitionSpecStrategy(spec)                                             \
	(pg_strcasecmp((spec)->strategy, "hash") == 0	 ? PARTITION_STRATEGY_HASH  \
	 : pg_strcasecmp((spec)->strategy, "list") == 0	 ? PARTITION_STRATEGY_LIST  \
	 : pg_strcasecmp((spec)->strategy, "range") == 0 ? PARTITION_STRATEGY_RANGE \
													 : '\0')

#define typeStringToTypeName(text, escontext) typeStringToTypeName(text)
#define stringToQualifiedNameList(text, escontext) stringToQualifiedNameList(text)

#define RelationSetNewRelfilenumber(relation, persistence) \
	RelationSetNewRelfilenode(relation, persistence)

#define rd_newRelfilelocatorSubid rd_newRelfilenodeSubid
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid

#define member_can_set_role(member, role) is_member_of_role(member, role)

/*
 * These two handle only the catalogs that we ask about: relations or types, functions or
 * schemas.
 */
#define object_ownercheck(classid, oid, role)                         \
	((classid) == RelationRelationId ? pg_class_ownercheck(oid, role) \
									 : pg_type_ownercheck(oid, role))
#define object_aclcheck(classid, oid, role, mode)                         \
	((classid) == ProcedureRelationId ? pg_proc_aclcheck(oid, role, mode) \
									  : pg_namespace_aclcheck(oid, role, mode))
#endif

#if PG_VERSION_NUM < 170000
#define makeJsonLexContext(lex, json, need_escapes) makeJsonLexContext(json, need_escapes)

#define LockHeldByMe(tag, mode, orStronger) LockHeldByMe(tag, mode)

/* The typed list loops of 17.  The outer loop runs once, only to declare the variable. */
#define FOREACH_AS(type, star, var, list, get)                                                    \
	for (type star var = 0, *var##_once = (void *) &(var); var##_once != NULL; var##_once = NULL) \
		for (ForEachState var##__state = {(list), 0};                                             \
			 var##__state.i < list_length(var##__state.l) &&                                      \
			 ((var) = get(&var##__state.l->elements[var##__state.i]), true);                      \
			 var##__state.i++)

#define foreach_ptr(type, var, list) FOREACH_AS(type, *, var, list, lfirst)
#define foreach_node(type, var, list) FOREACH_AS(type, *, var, list, lfirst)
#define foreach_oid(var, list) FOREACH_AS(Oid, , var, list, lfirst_oid)
#endif

#if PG_VERSION_NUM >= 170000
#define ReindexAll(relid, params) reindex_relation(NULL, relid, 0, params)
#else
#define ReindexAll(relid, params) reindex_relation(relid, 0, params)
#endif

#if PG_VERSION_NUM >= 180000
#define PortalRunAll(portal, dest, qc) PortalRun(portal, FETCH_ALL, false, dest, dest, qc)

#define NORETURN pg_noreturn

/* The lock that GRANT and REVOKE take on a relation.  Before 18 they take none. */
#define GRANT_LOCK AccessShareLock
#define HAVE_VIRTUAL_COLUMNS true

#define ConstraintIsEnforced(con) ((con)->is_enforced)
#define ConstraintRowIsEnforced(form) ((form)->conenforced)
#define ConstraintIsWithoutOverlaps(con) ((con)->without_overlaps)
#define ConstraintHasPeriod(con) ((con)->fk_with_period)
#else
#define PortalRunAll(portal, dest, qc) PortalRun(portal, FETCH_ALL, false, true, dest, dest, qc)

#define NORETURN pg_attribute_noreturn()
#define GRANT_LOCK NoLock
#define HAVE_VIRTUAL_COLUMNS false
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#define expand_generated_columns_in_expr(node, relation, index) (node)

#define ConstraintIsEnforced(con) true
#define ConstraintRowIsEnforced(form) true
#define ConstraintIsWithoutOverlaps(con) false
#define ConstraintHasPeriod(con) false
#endif

/* Can an identity column be added to a partitioned table that has partitions? */
#define HAVE_PARTITION_IDENTITY (PG_VERSION_NUM >= 170000)

/* Does adding a unique key to a partitioned table lock its partitions exclusively? */
#define UNIQUE_LOCKS_PARTITIONS (PG_VERSION_NUM >= 180000)

/* Recent minor releases keep a version of their own among each column's options. */
#define ATTRIBUTE_VERSION_OPTION "pg_attver"

/* The contype of the NOT NULL constraints that 18 lists in pg_constraint. */
#define CONTYPE_NOT_NULL 'n'

#endif /* RECONCILE_COMPAT_H */
