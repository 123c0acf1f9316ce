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
#include "utils/rel.h"

#include "compat.h"
#include "conform/stored_key.h"
#include "convert/conversion.h"
#include "convert/converter.h"
#include "server/catalogs.h"
#include "types/lattice.h"
#include "types/sqltype.h"

static Node *
WithoutLabels(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

static SqlType
TypeOf(const Node *node)
{
	return (SqlType){exprType(node), exprTypmod(node)};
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
	conversion->from = TypeOf(linitial(call->args));
	conversion->to = TypeOf(lsecond(call->args));
	ConversionReadOptions(conversion, DatumGetJsonbP(options->constvalue));
	return conversion->nested == NULL && conversion->options.format == NULL ? conversion : NULL;
}

/* Copies of the expressions in the indexes of the Var's table. */
static List *
IndexedExpressions(PlannerInfo *root, const Var *var)
{
	const RangeTblEntry *entry = planner_rt_fetch(var->varno, root);
	List *expressions = NIL;
	Relation table;

	if (entry->rtekind != RTE_RELATION)
		return NIL;
	table = relation_open(entry->relid, NoLock);
	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);

		expressions = list_concat(expressions, RelationGetIndexExpressions(index));
		index_close(index, NoLock);
	}
	relation_close(table, NoLock);
	return expressions;
}

/*
 * The operand of a built-in cast, or of a narrowing whose bad values never get to be compared; or
 * NULL.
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
	return SqlTypeSame(TypeOf(indexed), TypeOf(value)) && Operand(indexed) != NULL &&
		   IsSameChain(Operand(indexed), Operand(value));
}

/* The column under casts that lose nothing.  Only the last of them may leave the integer types. */
static StoredKey
UnderCasts(PlannerInfo *root, Node *value)
{
	StoredKey key = {value, .keepsNull = true};
	List *casts = NIL;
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

		if (narrowing != NULL)
			key.keepsNull &= !narrowing->nullOnError;
		else if (!CastIsSafe(CastClassify(SqlTypeOf(key.type), TypeOf(cast))) ||
				 (!SqlTypeIsInteger(TypeOf(cast)) && exprType(cast) != exprType(linitial(casts))))
			return (StoredKey){NULL};
	}
	foreach_ptr(Node, indexed, IndexedExpressions(root, var))
		if (IsSameChain(indexed, value))
			return (StoredKey){NULL};
	return key;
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

	if (!IsA(var, Var) || var->varlevelsup != 0 || conversion->options.exact)
		return (StoredKey){NULL};
	foreach_ptr(FuncExpr, indexed, IndexedExpressions(root, var))
	{
		Node **text;

		if (!CatalogsCallsOwn((Node *) indexed, "parsed") ||
			!SqlTypeSame(TypeOf(lsecond(indexed->args)), conversion->to) ||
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

/* What can stand for the value, which the planner has simplified. */
StoredKey
StoredKeyOf(PlannerInfo *root, Node *value)
{
	Node *bare = WithoutLabels(value);
	const Conversion *conversion = ConversionOf(bare);

	if (conversion != NULL &&
		(conversion->from.oid == TEXTOID || conversion->from.oid == VARCHAROID))
		return UnderParsing(root, (FuncExpr *) bare, conversion);
	return UnderCasts(root, value);
}
