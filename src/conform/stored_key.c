/*
 * stored_key.c
 *		Finding the stored column behind a converted value.
 *
 * plain_keys.c may compare or sort that column in the value's place, because two rows' columns
 * compare as their values do.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "compat.h"
#include "conform/stored_key.h"
#include "convert/conversion.h"
#include "convert/converter.h"
#include "server/catalogs.h"
#include "types/lattice.h"
#include "types/sqltype.h"

/* StoredKeyMark puts this into a cast's "location", to tell it from the casts that users write. */
#define CONFORMING_CAST (-0x7263)

static bool
IsText(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

/*
 * Look through the labels that keep a value's order: of a domain, a modifier, or between text and
 * varchar.
 */
static Node *
WithoutLabels(Node *node)
{
	while (IsA(node, RelabelType))
	{
		Node *inner = (Node *) ((RelabelType *) node)->arg;
		Oid from = getBaseType(exprType(inner));
		Oid to = getBaseType(exprType(node));

		if (from != to && !(IsText(from) && IsText(to)))
			break;
		node = inner;
	}
	return node;
}

/* Where the node keeps its position, if it is a cast or a call; otherwise NULL. */
static int *
LocationOf(Node *node)
{
	return IsA(node, FuncExpr)		? &((FuncExpr *) node)->location
		   : IsA(node, CoerceViaIO) ? &((CoerceViaIO *) node)->location
									: NULL;
}

/* The Conversion of a call of reconcile.convert, or NULL for any other node. */
static Conversion *
ConversionOf(const Node *node)
{
	const FuncExpr *call = (FuncExpr *) node;
	const Const *options = CatalogsCallsOwn(node, "convert") ? lthird(call->args) : NULL;
	Conversion *conversion;

	if (options == NULL || !IsA(options, Const) || options->constisnull)
		return NULL;
	conversion = palloc0(sizeof(Conversion));
	conversion->from = SqlTypeOfExpression(linitial(call->args));
	conversion->to = SqlTypeOfExpression(lsecond(call->args));
	ConversionReadOptions(conversion, DatumGetJsonbP(options->constvalue));
	return conversion->nested == NULL && conversion->options.format == NIL ? conversion : NULL;
}

/*
 * Copies of the expressions that the Var's table is indexed by.  With "all", also its indexes'
 * predicates and its partition key.
 */
static List *
TableExpressions(PlannerInfo *root, const Var *var, bool all)
{
	const RangeTblEntry *entry = planner_rt_fetch(var->varno, root);
	List *expressions = NIL;
	Relation table;

	if (entry->rtekind != RTE_RELATION)
		return NIL;
	table = relation_open(entry->relid, NoLock);
	if (all && table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		expressions = copyObjectImpl(RelationGetPartitionKey(table)->partexprs);
	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);

		expressions = list_concat(expressions, RelationGetIndexExpressions(index));
		expressions = list_concat(expressions, all ? RelationGetIndexPredicate(index) : NIL);
		index_close(index, NoLock);
	}
	relation_close(table, NoLock);
	return expressions;
}

/*
 * The operand of a built-in cast, or of a narrowing; or NULL.  A narrowing that turns bad values
 * to NULL does not count, since their rows would compare otherwise.
 */
static Node *
Operand(Node *node)
{
	const FuncExpr *call = (FuncExpr *) node;
	const Conversion *conversion = ConversionOf(node);

	if (conversion != NULL)
		return SqlTypeIsInteger(conversion->from) && SqlTypeIsInteger(conversion->to) &&
					   conversion->options.nullIf == NIL &&
					   (conversion->skips || !conversion->nullOnError)
				   ? linitial(call->args)
				   : NULL;
	if (IsA(node, CoerceViaIO))
		return (Node *) ((CoerceViaIO *) node)->arg;
	return IsA(node, FuncExpr) && call->funcid < FirstNormalObjectId &&
				   (call->funcformat == COERCE_EXPLICIT_CAST ||
					call->funcformat == COERCE_IMPLICIT_CAST)
			   ? linitial(call->args)
			   : NULL;
}

/* Is the index's expression this chain of casts, over the same column? */
static bool
IsSameChain(Node *indexed, Node *value)
{
	indexed = WithoutLabels(indexed);
	value = WithoutLabels(value);
	if (IsA(indexed, Var) || IsA(value, Var))
		return IsA(indexed, Var) && IsA(value, Var) &&
			   ((Var *) indexed)->varattno == ((Var *) value)->varattno;
	return SqlTypeSame(SqlTypeOfExpression(indexed), SqlTypeOfExpression(value)) &&
		   Operand(indexed) != NULL && IsSameChain(Operand(indexed), Operand(value));
}

/* A tree walker that looks for this chain of casts. */
static bool
HasChain(Node *node, void *value)
{
	return node != NULL && ((LocationOf(node) != NULL && IsSameChain(node, value)) ||
							expression_tree_walker(node, HasChain, value));
}

/*
 * Mark the casts in the columns of a conforming SELECT.  Those that users write stay as they are
 * planned without us.
 */
void
StoredKeyMark(Query *query)
{
	foreach_node(TargetEntry, entry, query->targetList)
	{
		int *location = LocationOf(WithoutLabels((Node *) entry->expr));

		if (location != NULL)
			*location = CONFORMING_CAST;
	}
}

/* The column under casts that lose nothing.  Only the last of them may leave the integer types. */
static StoredKey
UnderCasts(PlannerInfo *root, Node *value)
{
	StoredKey key = {value, .keepsNull = true};
	List *casts = NIL;
	bool ours = false;
	const Var *var;

	for (; key.column != NULL && !IsA(WithoutLabels(key.column), Var);
		 key.column = Operand(WithoutLabels(key.column)))
		casts = lappend(casts, WithoutLabels(key.column));
	var = key.column != NULL ? (Var *) WithoutLabels(key.column) : NULL;
	if (var == NULL || casts == NIL || var->varlevelsup != 0)
		return (StoredKey){NULL};
	key.type = exprType(key.column);
	if (getBaseType(var->vartype) != key.type ||
		(!SqlTypeIsInteger(SqlTypeOf(key.type)) && key.type != UUIDOID && key.type != FLOAT4OID))
		return (StoredKey){NULL};
	foreach_ptr(Node, cast, casts)
	{
		const Conversion *narrowing = ConversionOf(cast);

		ours |= narrowing != NULL || *LocationOf(cast) == CONFORMING_CAST;
		if (key.type == FLOAT4OID && exprType(cast) != FLOAT8OID)
			return (StoredKey){NULL};
		if (narrowing != NULL)
			key.keepsNull &= !narrowing->nullOnError;
		else if (!CastIsSafe(CastClassify(SqlTypeOf(key.type), SqlTypeOfExpression(cast))) ||
				 (!SqlTypeIsInteger(SqlTypeOfExpression(cast)) &&
				  exprType(cast) != exprType(linitial(casts))))
			return (StoredKey){NULL};
	}

	/* If an index or a partition key has the cast, the planner does better with that. */
	return ours && !HasChain((Node *) TableExpressions(root, var, true), value) ? key
																				: (StoredKey){NULL};
}

/* Does reconcile.parsed give NULL for each of the conversion's "nullIf" strings anyway? */
static bool
SentinelsAreBad(const Conversion *conversion)
{
	foreach_ptr(char, string, conversion->options.nullIf)
	{
		Converter *converter = ConverterOfParsed(conversion->to, CurrentMemoryContext);

		if (ConverterApply(converter, CStringGetTextDatum(string), false, true) == NULL &&
			!converter->isnull)
			return false;
	}
	return true;
}

/* The call of reconcile.parsed that an index has for this parsed column. */
static StoredKey
UnderParsing(PlannerInfo *root, const FuncExpr *call, const Conversion *conversion)
{
	const Var *var = (Var *) WithoutLabels(linitial(call->args));

	if (!IsA(var, Var) || var->varlevelsup != 0 || conversion->options.exact ||
		conversion->options.numbers != NUMBERS_PLAIN)
		return (StoredKey){NULL};
	foreach_ptr(FuncExpr, indexed, TableExpressions(root, var, false))
	{
		Node **text;

		if (!CatalogsCallsOwn((Node *) indexed, "parsed") || !IsA(lsecond(indexed->args), Const) ||
			!SqlTypeSame(SqlTypeOfExpression(lsecond(indexed->args)), conversion->to) ||
			!IsSameChain(linitial(indexed->args), (Node *) var) || !SentinelsAreBad(conversion))
			continue;
		text = (Node **) &linitial(indexed->args);
		while (IsA(*text, RelabelType))
			text = (Node **) &((RelabelType *) *text)->arg;
		*text = copyObjectImpl(var);
		return (StoredKey){(Node *) indexed, conversion->to.oid, conversion->nullOnError};
	}
	return (StoredKey){NULL};
}

/*
 * The stored column or indexed expression that compares and sorts as this simplified expression
 * does.
 */
StoredKey
StoredKeyOf(PlannerInfo *root, Node *value)
{
	Node *bare = WithoutLabels(value);
	const Conversion *conversion = ConversionOf(bare);

	if (conversion != NULL && IsText(conversion->from.oid))
		return UnderParsing(root, (FuncExpr *) bare, conversion);
	return UnderCasts(root, value);
}
