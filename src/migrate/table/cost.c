/*
 * cost.c
 *		Whether ALTER TABLE will rewrite or scan the table.
 *
 * The server decides this in private functions, while it runs the statement.
 * These follow its rules; the tests compare them with what it then does.
 *
 * The columns and objects have been decided, and the table's family is locked for reading.
 * No row is read.  A relcache entry is used only while its relation is open.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_index.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"
#include "migrate/table/backfill.h"
#include "migrate/table/cost.h"
#include "server/catalogs.h"

/* The node's input, if the node leaves its bits as they are; otherwise NULL. */
static Node *
Unchanged(Node *node)
{
	FuncExpr *call = (FuncExpr *) node;

	if (IsA(node, RelabelType))
		return (Node *) ((RelabelType *) node)->arg;
	if (IsA(node, CoerceToDomain) && !DomainHasConstraints(((CoerceToDomain *) node)->resulttype))
		return (Node *) ((CoerceToDomain *) node)->arg;
	if (IsA(node, FuncExpr) &&
		(call->funcid == F_TIMESTAMPTZ_TIMESTAMP || call->funcid == F_TIMESTAMP_TIMESTAMPTZ) &&
		!TimestampTimestampTzRequiresRewrite())
		return linitial(call->args);
	return NULL;
}

/*
 * Does converting the column rewrite the table?  It does unless the simplified USING
 * expression is the column itself, as in the server's ATColumnChangeRequiresRewrite.
 */
static bool
ConversionRewrites(const Alteration *alteration, const ColumnWork *work)
{
	const Field *actual = work->change->actual;
	Expression *expression;
	Node *node;

	if (actual == NULL || work->fill != NULL)
		return true;
	if (actual->virtual)
		return false;
	if (!ConversionIsCast(work->conversion))
		return true;

	expression = ExpressionParse(alteration->comparison->before,
								 ConversionSql(work->conversion, work->supply->sql), TEXT_PRINTED,
								 EXPR_KIND_ALTER_COL_TRANSFORM, NULL);
	node = (Node *) expression_planner((Expr *) expression->node);
	while (node != NULL && !IsA(node, Var))
		node = Unchanged(node);
	return node == NULL || list_nth(expression->fields, ((Var *) node)->varattno - 1) != actual;
}

static bool
SameDefaultClass(const ColumnChange *change, Oid method)
{
	return GetDefaultOpClass(change->actual->type->sql.oid, method) ==
		   GetDefaultOpClass(change->final->type->sql.oid, method);
}

/*
 * Does ALTER TYPE build the index anew even without a rewrite?  An index keeps its storage
 * only if it is plain, and its keys compare as before.
 */
static bool
IndexIsRebuilt(Oid indexOid, const ColumnChange *change)
{
	Relation index = relation_open(indexOid, AccessShareLock);
	Form_pg_index form = index->rd_index;
	AttrNumber attnum = get_attnum(form->indrelid, change->actual->name);
	bool rebuilt = index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX || !form->indisvalid ||
				   RelationGetIndexExpressions(index) != NIL ||
				   RelationGetIndexPredicate(index) != NIL;

	for (int i = 0; i < form->indnkeyatts && !rebuilt; i++)
	{
		Oid method = index->rd_rel->relam;
		bool ownCollation = index->rd_indcollation[i] != change->actual->collationOid;
		bool ownClass = get_index_column_opclass(indexOid, i + 1) !=
						GetDefaultOpClass(change->actual->type->sql.oid, method);

		if (form->indkey.values[i] == attnum)
			rebuilt =
				(!ownCollation && change->actual->collationOid != change->final->collationOid) ||
				(!ownClass && !SameDefaultClass(change, method)) ||
				(IsPolymorphicType(index->rd_opcintype[i]) &&
				 TupleDescAttr(RelationGetDescr(index), i)->atttypid !=
					 change->final->type->sql.oid);
	}
	relation_close(index, AccessShareLock);
	return rebuilt;
}

/* Does ALTER TYPE read the rows for this constraint even without a rewrite? */
static bool
ConstraintIsChecked(Oid oid, const ColumnChange *change)
{
	Form_pg_constraint form = CatalogsConstraint(oid);

	if (form->contype == CONSTRAINT_CHECK)
		return form->convalidated;
	if (form->contype == CONSTRAINT_FOREIGN)
		return form->convalidated && !SameDefaultClass(change, BTREE_AM_OID);
	return OidIsValid(form->conindid) && IndexIsRebuilt(form->conindid, change);
}

/*
 * Does a change of type scan the table?  Even without a rewrite, the server recreates the
 * column's indexes and constraints, and some of those read the rows.
 */
bool
CostRetypeScans(const Alteration *alteration, const ColumnWork *work)
{
	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
	{
		if (ObjectsDroppedFirst(alteration, dependent->classid, dependent->objid))
			continue;
		if (dependent->classid == ConstraintRelationId &&
			ConstraintIsChecked(dependent->objid, work->change))
			return true;
		if (dependent->classid == RelationRelationId &&
			(get_rel_relkind(dependent->objid) == RELKIND_INDEX ||
			 get_rel_relkind(dependent->objid) == RELKIND_PARTITIONED_INDEX) &&
			IndexIsRebuilt(dependent->objid, work->change))
			return true;
	}
	return false;
}

/*
 * Does adding the column rewrite the table?  It does not if one stored value can stand for
 * the column in all old rows.  *scans tells whether NOT NULL must be checked by a scan.
 */
bool
CostAddRewrites(const Field *field, bool *scans)
{
	Oid type = field->type->sql.oid;
	Node *value = get_typdefault(type);

	*scans = FieldIsNotNull(field);
	if (field->virtual)
		return false;
	if (FieldValueSource(field) > SOURCE_DEFAULT ||
		(get_typtype(type) == TYPTYPE_DOMAIN && DomainHasConstraints(type)))
		return true;

	if (field->defaultSql != NULL)
		value = ExpressionParse(NULL, field->defaultSql, TEXT_PRINTED, EXPR_KIND_COLUMN_DEFAULT,
								field->type)
					->node;
	if (value == NULL)
		return false;
	*scans = false;
	return contain_volatile_functions((Node *) expression_planner((Expr *) value));
}

/* Does the main ALTER TABLE write the rows anew? */
bool
CostRewrites(const Alteration *alteration)
{
	bool rewrites = alteration->comparison->fittings.changes[FITTING_UNLOGGED];
	bool scans;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		if (work->action == COLUMN_ADD || work->action == COLUMN_REBUILD)
			rewrites |= CostAddRewrites(BackfillAddedColumn(work), &scans);
		else if (work->supply != NULL)
			rewrites |= ConversionRewrites(alteration, work);
	}
	return rewrites;
}

/* Do the relation's constraints prove that the column has no NULL, or does it store no rows? */
static bool
ProvenNotNull(Oid relid, const char *column)
{
	Relation relation = relation_open(relid, AccessShareLock);
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(relation), get_attnum(relid, column) - 1);
	NullTest *test = makeNode(NullTest);
	bool proven;

	test->arg = (Expr *) makeVar(1, attribute->attnum, attribute->atttypid, attribute->atttypmod,
								 attribute->attcollation, 0);
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	proven = relation->rd_rel->relkind != RELKIND_RELATION ||
			 PartConstraintImpliedByRelConstraint(relation, list_make1(test));
	relation_close(relation, NoLock);
	return proven;
}

/* SET NOT NULL scans unless a validated check, which the plan leaves in place, proves it. */
bool
CostNotNullScans(const Alteration *alteration, const ColumnWork *work)
{
	const Field *actual = work->change->actual;

	if (work->action != COLUMN_KEEP || actual->stored->notNullUnvalidated)
		return true;
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, alteration->comparison->table->relid,
								   actual->stored->attnum))
	{
		const TableObject *object = ObjectsFind(alteration, dependent->classid, dependent->objid);

		if (object != NULL && object->contype == CONSTRAINT_CHECK &&
			strstr(object->definition, "NULL") != NULL &&
			ObjectsDropped(alteration, dependent->classid, dependent->objid))
			return true;
	}
	foreach_oid(member, alteration->subject->family)
		if (!ProvenNotNull(member, actual->name))
			return true;
	return false;
}
