/*
 * reshape.c
 *		Converting a value that has fields: a composite, JSON, or an array of them.
 *
 * SQL could do this only with subqueries, which ALTER TABLE does not take, and
 * would flatten arrays on the way.  The types inside JSON are known only row by
 * row, so there the policies are applied to each value.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "conform/reshape.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "server/json.h"
#include "types/elements.h"
#include "types/sentinel.h"

static Datum ReshapeLeaf(Reshaper *node, Datum value, bool *isnull);

Datum
ReshaperApply(Reshaper *node, Datum value, bool *isnull)
{
	CHECK_FOR_INTERRUPTS();
	*node->shared->trace = (Trace){node->path, node->from, value, *isnull};
	if (node->first != NULL)
		value = ValueCastApply(node->first, value, isnull);
	if (!*isnull && node->method != ReshapeLeaf &&
		(node->first != NULL || node->from == JSONBOID) &&
		JsonRoot(DatumGetJsonbP(value))->type == jbvNull)
		*isnull = true;

	/* A leaf may be of a domain, which has a say about NULL. */
	if (*isnull)
		return node->cast != NULL && !node->toJson ? ValueCastApply(node->cast, value, isnull)
												   : (Datum) 0;
	return node->method(node, value, isnull);
}

/* If a JSON value is of the wrong kind, fail, or return false to leave it as it is. */
bool
ReshaperAccepts(const Reshaper *node, const JsonbValue *json, bool fits)
{
	static const char *const kinds[] = {
		[TYPE_STRUCT] = "an object", [TYPE_ARRAY] = "an array", [TYPE_MAP] = "an object"};

	if (fits || (node->toJson && PolicyForType(&node->shared->policies, false) == VERDICT_LEAVE))
		return fits;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("expected %s, found a JSON %s",
				   node->wanted->kind == TYPE_PRIMITIVE ? TypeSql(node->wanted)
														: kinds[node->wanted->kind],
				   JsonbTypeName(unconstify(JsonbValue *, json))));
}

static Datum
ReshapeLeaf(Reshaper *node, Datum value, bool *isnull)
{
	if (node->cast != NULL)
		value = ValueCastApply(node->cast, value, isnull);
	return node->wrap != NULL && !*isnull ? ServerCastApplyPinned(node->wrap, value, isnull)
										  : value;
}

/* From JSON to JSON.  A value of the kind that to_jsonb would give counts as having the type. */
static Datum
ReshapeJsonLeaf(Reshaper *node, Datum value, bool *isnull)
{
	const RowPolicies *policies = &node->shared->policies;
	JsonbValue *json = JsonRoot(DatumGetJsonbP(value));
	SqlType type = SqlTypeBase(node->wanted->sql);
	bool string = SqlTypeIsString(type);
	bool fits = json->type == (SqlTypeIsNumber(type) ? jbvNumeric
							   : type.oid == BOOLOID ? jbvBool
													 : jbvString);
	Verdict verdict = PolicyForType(policies, string);
	Datum result;

	/* A string always meets the char policy. */
	if (verdict == VERDICT_LEAVE && !(fits && string))
		return value;
	if (verdict == VERDICT_ERROR)
		ReshaperAccepts(node, json, fits);
	result = ReshapeLeaf(node, value, isnull);
	return fits && node->keepsText && !*isnull ? value : result;
}

/*
 * Reshaping one element leaves many times its size in garbage, and an array may
 * have millions.  So each is reshaped in a scratch context, and only its result
 * is kept.  After an error, the caller's context takes the scratch one with it.
 */
static Datum
ReshapeElement(Reshaper *node, MemoryContext scratch, Datum value, bool *isnull)
{
	Trace trace = *node->shared->trace;
	MemoryContext previous = MemoryContextSwitchTo(scratch);

	value = ReshaperApply(node->element, value, isnull);
	MemoryContextSwitchTo(previous);
	if (!*isnull)
		value = datumCopy(value, node->elementByValue, node->elementLength);
	MemoryContextReset(scratch);
	*node->shared->trace = trace;
	return value;
}

static MemoryContext
ScratchContext(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "reconcile element", ALLOCSET_DEFAULT_SIZES);
}

static Datum
JsonCopyInto(MemoryContext context, JsonbValue *value)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	Jsonb *copy = JsonbValueToJsonb(value);

	MemoryContextSwitchTo(previous);
	return PointerGetDatum(copy);
}

/* From a JSON array to another.  Each result goes straight into it, and the source stays packed. */
static Datum
ReshapeJsonArray(Reshaper *node, const JsonbValue *array)
{
	JsonbIterator *iterator = JsonbIteratorInit(array->val.binary.data);
	MemoryContext scratch = ScratchContext();
	JsonBuilder result = {0};
	JsonbIteratorToken token;
	JsonbValue element;

	JsonBeginArray(&result, NULL);
	while ((token = JsonbIteratorNext(&iterator, &element, true)) != WJB_DONE)
	{
		bool isnull;
		Datum value;

		if (token != WJB_ELEM)
			continue;
		isnull = element.type == jbvNull;
		value = ReshapeElement(node, scratch, JsonCopyInto(scratch, &element), &isnull);
		JsonAddJsonb(&result, NULL, isnull ? NULL : DatumGetJsonbP(value));
	}
	MemoryContextDelete(scratch);
	JsonEndArray(&result);
	return PointerGetDatum(JsonFinish(&result));
}

static Datum
ReshapeArray(Reshaper *node, Datum value, bool *isnull)
{
	MemoryContext scratch;
	Elements elements;

	if (node->first != NULL || node->from == JSONBOID)
	{
		JsonbValue *json = JsonRoot(DatumGetJsonbP(value));

		if (!ReshaperAccepts(node, json, JsonIsArray(json)))
			return value;
		if (node->toJson)
			return ReshapeJsonArray(node, json);
		elements = ElementsOfJson(json);
	}
	else
		elements = ElementsOfArray(value);

	scratch = ScratchContext();
	for (int i = 0; i < elements.count; i++)
		elements.values[i] = ReshapeElement(node, scratch, elements.values[i], &elements.nulls[i]);
	MemoryContextDelete(scratch);
	if (!node->toJson)
		return ElementsToArray(&elements, node->wanted->element->sql.oid);
	return ServerCastApply(node->wrap, ElementsToArray(&elements, JSONBOID), isnull);
}

/* Keys stay as they are written, but must be of the key's type. */
static Datum
ReshapeMap(Reshaper *node, Datum value, bool *isnull)
{
	JsonbValue *json = JsonRoot(DatumGetJsonbP(value));
	JsonBuilder result = {0};
	MemoryContext scratch;
	char *keyPath;

	if (!ReshaperAccepts(node, json, JsonIsObject(json)))
		return value;
	scratch = ScratchContext();
	keyPath = PathAppend(node->path, "key");
	JsonBeginObject(&result, NULL);
	foreach_ptr(JsonMember, member, JsonMembers(json))
	{
		bool null = false;
		Datum item = CStringGetTextDatum(member->key);

		*node->shared->trace = (Trace){keyPath, TEXTOID, item, false};
		if (node->cast != NULL)
			ValueCastApply(node->cast, item, &null);
		null = false;
		item = ReshapeElement(node, scratch, JsonCopyInto(scratch, &member->value), &null);
		JsonAddJsonb(&result, member->key, null ? NULL : DatumGetJsonbP(item));
	}
	MemoryContextDelete(scratch);
	JsonEndObject(&result);
	return PointerGetDatum(JsonFinish(&result));
}

static ValueCast *
CreateCast(Reshaping *shared, SqlType from, SqlType to, const ValueOptions *options)
{
	ValueCast *cast = ValueCastCreate(from, to, options);

	shared->usersCast |= ValueCastIsUsers(cast);
	return cast;
}

static void
CompileLeaf(Reshaper *node, SqlType from, const Field *field)
{
	Reshaping *shared = node->shared;
	RowPolicies policies = shared->policies;
	ValueOptions options = {.exact = shared->conversion->options.exact,
							.cut = shared->conversion->options.cut,
							.nullIf = field->nullIf,
							.format = field->format,
							.dateOrder = shared->conversion->options.dateOrder,
							.path = node->path};
	SqlType to = node->wanted->sql;
	bool dynamic = node->toJson && from.oid == JSONBOID;

	node->method = ReshapeLeaf;
	if (SqlTypeIsJson(to) && dynamic)
	{
		if (options.nullIf != NIL)
			node->cast = CreateCast(shared, from, from, &options);
		return;
	}

	/* An attribute has its type whatever the policy says. */
	if (dynamic || !node->toJson)
		policies.types = TYPES_CAST_ALWAYS;
	if (PolicyDecide(&policies, from, &to, CastClassify(from, to), &options) == VERDICT_ERROR)
		ereport(ERROR, errcode(ERRCODE_CANNOT_COERCE),
				errmsg("field \"%s\" is %s, not %s", node->path, SqlTypeName(from),
					   TypeSql(node->wanted)));
	if (!node->toJson)
	{
		to = node->wanted->sql;
		options.exact |= PolicyForbidsRounding(&shared->policies) &&
						 !SqlTypeIsString(SqlTypeItem(to)) && !CastIsSafe(CastClassify(from, to));
	}
	if (dynamic)
	{
		node->method = ReshapeJsonLeaf;
		node->keepsText = !SqlTypeIsString(to) && !SqlTypeIsNumber(to) && field->format == NULL;
		options.exact |= shared->policies.types != TYPES_CAST_ALWAYS && !SqlTypeIsString(to);
	}

	if (!SqlTypeSame(from, to) || options.pad > 0 || options.truncate > 0 ||
		SentinelsPossible(from, options.nullIf))
		node->cast = CreateCast(shared, from, to, &options);
	if (node->toJson && to.oid != JSONBOID)
		node->wrap = ServerCastCreate(SqlTypeBase(to), SqlTypeOf(JSONBOID), false);
	shared->pure &= ValueTypeIsPure(from) && ValueTypeIsPure(to);
}

/* The field gives the leaves their nullIf and format. */
Reshaper *
ReshaperCompile(Reshaping *shared, const DataType *from, const Field *field, const DataType *wanted,
				bool toJson, char *path)
{
	Reshaper *node = palloc0(sizeof(Reshaper));
	bool fromJson = SqlTypeIsJson(from->sql);

	check_stack_depth();
	*node = (Reshaper){.shared = shared,
					   .path = path,
					   .wanted = wanted,
					   .toJson = toJson || TypeLivesInJson(wanted),
					   .from = from->sql.oid};
	/* A migration does not look into JSON: any jsonb matches. */
	if (TypeLivesInJson(wanted) && !shared->conversion->reading &&
		(shared->conversion->options.exact || shared->conversion->options.cut))
	{
		wanted = node->wanted = CatalogType(wanted->sql);
		node->toJson = toJson;
	}
	if (wanted->kind == TYPE_PRIMITIVE || (TypeInnermost(wanted)->kind == TYPE_PRIMITIVE &&
										   !TypeLivesInJson(wanted) && !(fromJson && toJson)))
	{
		CompileLeaf(node, from->sql, field);
		return node;
	}

	if (from->kind != wanted->kind && from->sql.oid != JSONBOID)
	{
		ValueOptions options = {.exact = shared->conversion->options.exact,
								.nullIf = field->nullIf};

		node->first = CreateCast(shared, from->sql, SqlTypeOf(JSONBOID), &options);
		shared->pure &= ValueTypeIsPure(from->sql);
		from = CatalogType(SqlTypeOf(JSONBOID));
	}
	if (wanted->kind == TYPE_STRUCT)
		ReshaperCompileStruct(node, from);
	else if (wanted->kind == TYPE_ARRAY)
	{
		node->method = ReshapeArray;
		node->element =
			ReshaperCompile(shared, from->kind == TYPE_ARRAY ? from->element : from, field,
							wanted->element, node->toJson, PathAppend(path, "element"));
		node->wrap = ServerCastCreate(SqlTypeOf(JSONBARRAYOID), SqlTypeOf(JSONBOID), false);
	}
	else
	{
		node->method = ReshapeMap;
		node->element =
			ReshaperCompile(shared, from, field, wanted->element, true, PathAppend(path, "value"));
		if (wanted->key->kind == TYPE_PRIMITIVE && !SqlTypeIsString(wanted->key->sql) &&
			PolicyForType(&shared->policies, false) != VERDICT_LEAVE)
			node->cast =
				CreateCast(shared, SqlTypeOf(TEXTOID), wanted->key->sql,
						   &(ValueOptions){.dateOrder = shared->conversion->options.dateOrder});
		shared->pure &= ValueTypeIsPure(wanted->key->sql);
	}
	if (node->element != NULL)
		get_typlenbyval(node->element->toJson ? JSONBOID : node->element->wanted->sql.oid,
						&node->elementLength, &node->elementByValue);
	return node;
}

/* For a conversion that SupplyDescend has given a document. */
Reshaper *
ReshaperCreate(const Conversion *conversion, Trace *trace)
{
	Reshaping *shared = palloc(sizeof(Reshaping));
	Schema *schema = BindDocument(conversion->nested);
	Field *field = list_length(schema->fields) == 1 ? linitial(schema->fields) : NULL;

	if (field == NULL || !SqlTypeSame(field->type->sql, conversion->to))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the conversion of \"%s\" does not give %s", conversion->path,
					   SqlTypeName(conversion->to)),
				errhint("If a type has been renamed, create the view again."));
	field->nullIf = conversion->options.nullIf;
	field->format = conversion->options.format;
	*shared = (Reshaping){conversion, PolicyResolve(schema, false, (char *[]){NULL, NULL, NULL}),
						  trace, true};
	return ReshaperCompile(shared, CatalogType(SqlTypeBase(conversion->from)), field, field->type,
						   false, conversion->path);
}
