/*
 * catalog_fittings.c
 *		A relation's Fittings and partitions, from the catalog.
 *
 * CatalogSchema leaves these out, since most documents do not manage them.  The caller has locked
 * the relation for reading.  All SQL is printed under SessionPinPrinting.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/reloptions.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_trigger.h"
#include "commands/comment.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/catalog_fittings.h"
#include "schema/privileges.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"

/* The DefElems of a relation's WITH. */
List *
CatalogOptions(Oid relid)
{
	HeapTuple tuple = CatalogsClassRow(relid);
	bool isnull;
	Datum options = CatalogsAttribute(RelationRelationId, tuple, Anum_pg_class_reloptions, &isnull);

	return isnull ? NIL : untransformRelOptions(options);
}

/* The same, with those of its TOAST table. */
List *
CatalogAllOptions(Oid relid)
{
	Oid toast = CatalogsClass(relid)->reltoastrelid;
	List *options = CatalogOptions(relid);

	foreach_node(DefElem, option, OidIsValid(toast) ? CatalogOptions(toast) : NIL)
	{
		option->defnamespace = "toast";
		options = lappend(options, option);
	}
	return options;
}

static void
AppendPolicyCondition(StringInfo sql, HeapTuple policy, AttrNumber column, const char *keyword)
{
	bool isnull;
	Datum tree = CatalogsAttribute(PolicyRelationId, policy, column, &isnull);
	int level;

	if (isnull)
		return;
	level = SessionPinPrinting();
	appendStringInfo(
		sql, " %s (%s)", keyword,
		TextDatumGetCString(DirectFunctionCall2(
			pg_get_expr, tree, ObjectIdGetDatum(((Form_pg_policy) GETSTRUCT(policy))->polrelid))));
	SessionUnpin(level);
}

/* The server has no function that prints a policy, so this is its text from AS on. */
char *
CatalogPolicyDefinition(HeapTuple policy)
{
	Form_pg_policy form = (Form_pg_policy) GETSTRUCT(policy);
	bool isnull;
	ArrayType *roles = DatumGetArrayTypeP(
		CatalogsAttribute(PolicyRelationId, policy, Anum_pg_policy_polroles, &isnull));
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "AS %s FOR %s TO ", form->polpermissive ? "PERMISSIVE" : "RESTRICTIVE",
					 form->polcmd == '*' ? "ALL" : PrivilegeName(form->polcmd));
	for (int i = 0; i < ARR_DIMS(roles)[0]; i++)
		appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "",
						 RoleSql(((Oid *) ARR_DATA_PTR(roles))[i]));
	AppendPolicyCondition(&sql, policy, Anum_pg_policy_polqual, "USING");
	AppendPolicyCondition(&sql, policy, Anum_pg_policy_polwithcheck, "WITH CHECK");
	return sql.data;
}

static List *
AddAttachment(List *attachments, Attachment attachment)
{
	Attachment *copy = palloc(sizeof(Attachment));

	*copy = attachment;
	copy->description = GetComment(
		copy->oid, copy->kind == ATTACHMENT_TRIGGER ? TriggerRelationId : PolicyRelationId, 0);
	return lappend(attachments, copy);
}

/* Read the triggers by name, but for those of foreign keys and the copies of a parent's. */
static void
ReadTriggers(Fittings *fittings, Oid relid)
{
	foreach_ptr(HeapTupleData, tuple, CatalogsTriggers(relid))
	{
		Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);

		if (!form->tgisinternal && !OidIsValid(form->tgparentid))
			fittings->attachments = AddAttachment(
				fittings->attachments,
				(Attachment){.kind = ATTACHMENT_TRIGGER,
							 .name = NameStr(form->tgname),
							 .definition = CatalogsPrint(pg_get_triggerdef, form->oid),
							 .firing = (char) (form->tgenabled != TRIGGER_FIRES_ON_ORIGIN
												   ? form->tgenabled
												   : '\0'),
							 .oid = form->oid});
	}
}

static void
ReadPolicies(Fittings *fittings, Oid relid)
{
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(PolicyRelationId, PolicyPolrelidPolnameIndexId,
							 Anum_pg_policy_polrelid, relid))
	{
		Form_pg_policy form = (Form_pg_policy) GETSTRUCT(tuple);

		fittings->attachments = AddAttachment(
			fittings->attachments, (Attachment){.kind = ATTACHMENT_POLICY,
												.name = NameStr(form->polname),
												.definition = CatalogPolicyDefinition(tuple),
												.oid = form->oid});
	}
}

/* The OIDs of the tables that it inherits from, in order.  A partition's table is not one. */
List *
CatalogParents(Oid relid)
{
	List *parents = NIL;

	foreach_ptr(HeapTupleData, tuple,
				get_rel_relispartition(relid)
					? NIL
					: CatalogsScan(InheritsRelationId, InheritsRelidSeqnoIndexId,
								   Anum_pg_inherits_inhrelid, relid))
		parents = lappend_oid(parents, ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	return parents;
}

/* Find the index that is the replica identity.  If it has been dropped, the table has none. */
static void
ReadReplicaIndex(Fittings *fittings, Oid relid)
{
	Relation relation = relation_open(relid, NoLock);

	foreach_oid(index, RelationGetIndexList(relation))
		if (get_index_isreplident(index))
			fittings->replicaIndex = get_rel_name(index);
	relation_close(relation, NoLock);
	if (fittings->replicaIndex == NULL)
		fittings->replicaIdentity = REPLICA_IDENTITY_NOTHING;
}

/*
 * Read the keys that are wanted, but for the grants, which are compared as Holdings.  A missing
 * relation has what a new table gets.
 */
Fittings
CatalogFittings(Oid relid, const bool *wanted)
{
	Fittings fittings = {.replicaIdentity = REPLICA_IDENTITY_DEFAULT};
	Form_pg_class form;

	if (!OidIsValid(relid))
		return fittings;
	form = CatalogsClass(relid);
	fittings.rowSecurity = !form->relrowsecurity	   ? ROW_SECURITY_OFF
						   : form->relforcerowsecurity ? ROW_SECURITY_FORCED
													   : ROW_SECURITY_ON;
	fittings.unlogged = form->relpersistence == RELPERSISTENCE_UNLOGGED;
	fittings.replicaIdentity = form->relreplident;
	if (form->relreplident == REPLICA_IDENTITY_INDEX)
		ReadReplicaIndex(&fittings, relid);
	if (wanted[FITTING_TRIGGERS])
		ReadTriggers(&fittings, relid);
	if (wanted[FITTING_ROW_POLICIES])
		ReadPolicies(&fittings, relid);
	if (wanted[FITTING_OPTIONS])
		fittings.options = CatalogAllOptions(relid);
	foreach_oid(parent, wanted[FITTING_INHERITS] ? CatalogParents(relid) : NIL)
		fittings.parents = lappend(fittings.parents, RelationSql(parent));
	return fittings;
}

/* A partition's bound: DEFAULT, or its text from FOR VALUES on. */
char *
CatalogBound(Oid relid)
{
	bool isnull;
	Datum tree = CatalogsAttribute(RelationRelationId, CatalogsRow(RelationRelationId, relid),
								   Anum_pg_class_relpartbound, &isnull);
	int level = SessionPinPrinting();
	char *sql;

	Assert(!isnull);
	sql = deparse_expression(stringToNode(TextDatumGetCString(tree)), NIL, false, false);
	SessionUnpin(level);
	return sql;
}

/*
 * The entry that a document has for a partition, or else one that manages nothing.  A blueprint's
 * model serves for all.
 */
static const Schema *
ModelOf(const Schema *model, Oid partition)
{
	foreach_ptr(Schema, listed, model->partitions)
		if (strcmp(strVal(llast(NameParse(listed->name))), get_rel_name(partition)) == 0)
			return listed;
	return model->describesParts ? model : SchemaMake(NIL);
}

/* A partition as a document lists it, with those keys that the model has. */
static Schema *
ReadPartition(Oid relid, const Schema *model)
{
	Schema *whole = CatalogSchema(relid);
	Schema *partition = SchemaMake(NIL);

	CatalogExtend(whole, model);
	partition->name = RelationSql(relid);
	partition->bound = CatalogBound(relid);
	partition->managesPartitioning = whole->partitionBy != NULL;
	partition->partitionBy = whole->partitionBy;
	partition->managesDescription = model->managesDescription;
	partition->description = whole->description;
	partition->fittings = whole->fittings;
	partition->managesPartitions = whole->managesPartitions;
	partition->partitions = whole->partitions;
	memcpy(partition->managesObjects, model->managesObjects, sizeof(partition->managesObjects));
	foreach_ptr(TableObject, object, whole->objects)
		if (!object->inherited)
			partition->objects = lappend(partition->objects, object);
	return partition;
}

/* Add to a result of CatalogSchema the Fittings and partitions that the model document manages. */
void
CatalogExtend(Schema *schema, const Schema *model)
{
	const bool *manages = model->fittings.manages;

	check_stack_depth();
	schema->fittings = CatalogFittings(schema->relid, manages);
	memcpy(schema->fittings.manages, manages, sizeof(schema->fittings.manages));
	if (manages[FITTING_GRANTS])
		schema->fittings.grants =
			PrivilegesAsSortedGrants(PrivilegesOfRelation(schema->relid, schema->fields));

	/*
	 * Keep the model's "unmanaged".  Without it, a partition or trigger that the model leaves
	 * alone would count as one to drop.
	 */
	if (model->managesPartitions || manages[FITTING_TRIGGERS] || manages[FITTING_ROW_POLICIES])
		schema->unmanaged = model->unmanaged;
	schema->managesPartitions = model->managesPartitions;
	if (model->managesPartitions && schema->relkind == RELKIND_PARTITIONED_TABLE)
		foreach_oid(partition, find_inheritance_children(schema->relid, AccessShareLock))
			schema->partitions =
				lappend(schema->partitions, ReadPartition(partition, ModelOf(model, partition)));
}
