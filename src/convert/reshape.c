/*
 * reshape.c
 *		Converting a value that has fields: a composite, JSON, or an array of them.
 *
 * SQL could do this only with subqueries, which ALTER TABLE does not take, and
 * would flatten arrays on the way.  The types inside JSON are known only row by
 * row, so there the policies are applied to each value.
 *
 * A conversion is compiled into a tree of Reshapers, one for each node of the requested
 * type.  The tree lives in the converter's memory context, and results go to the current
 * one.  Nothing here catches an error: converter.c does, in a subtransaction unless
 * ReshaperIsPure holds.  It learns the place of the error from the Trace, which each node
 * sets before it works.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "compat.h"
#include "convert/elements.h"
#include "convert/guard.h"
#include "convert/policy.h"
#include "convert/reshape.h"
#include "convert/sentinel.h"
#include "convert/server_cast.h"
#include "diff/match.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/expression.h"
#include "schema/schema.h"
#include "server/json.h"
#include "server/session.h"
#include "types/lattice.h"

/* What all the nodes of one conversion share. */
typedef struct Reshaping
{
	const Conversion *conversion;
	RowPolicies policies;
	Trace *trace;
	bool pure;		/* it meets only types for which SqlTypeIsPure holds */
	bool usersCast; /* ValueCastIsUsers holds for one of its casts */
} Reshaping;

typedef Datum (*ReshapeMethod)(Reshaper *node, Datum value, bool *isnull);

/* One node of the requested type, over a source of a known type. */
struct Reshaper
{
	ReshapeMethod method;
	Reshaping *shared;
	char *path;
	const DataType *wanted;
	bool toJson; /* the result is jsonb, not of the wanted type */
	Oid from;
	ValueCast *first; /* makes jsonb of a source that is of another kind than wanted */

	ValueCast *cast;  /* of a leaf, or of a map's keys */
	ServerCast *wrap; /* from its result to jsonb */
	bool keepsText;	  /* a leaf's JSON value is checked, but passed on as it is written */
	Reshaper *element;
	int16 elementLength; /* typlen and typbyval of the element's result */
	bool elementByValue;
	struct StructReshaper *members;
};

static Datum ReshapeLeaf(Reshaper *node, Datum value, bool *isnull);
static void CompileStruct(Reshaper *node, const DataType *from);

/* Convert one value.  *isnull goes both in and out. */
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

	/* NULL stays NULL, but a leaf still runs its cast, because a domain may forbid NULL. */
	if (*isnull)
		return node->cast != NULL && !node->toJson ? ValueCastApply(node->cast, value, isnull)
												   : (Datum) 0;
	return node->method(node, value, isnull);
}

/*
 * Should the JSON value be converted?  "fits" says whether it is of the wanted kind.  If it
 * is not, fail, unless the result is JSON and the type policy leaves the value as it is.
 */
static bool
Accepts(const Reshaper *node, const JsonbValue *json, bool fits)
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

/*
 * Convert a leaf from JSON to JSON.  A value counts as having the wanted type if it is of
 * the kind that to_jsonb gives for that type: a number, a boolean, or else a string.
 */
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

	/* The char policy applies to a string even where the type policy leaves values alone. */
	if (verdict == VERDICT_LEAVE && !(fits && string))
		return value;
	if (verdict == VERDICT_ERROR)
		Accepts(node, json, fits);
	result = ReshapeLeaf(node, value, isnull);
	return fits && node->keepsText && !*isnull ? value : result;
}

/*
 * Reshaping one element leaves many times its size in garbage, and an array may
 * have millions.  So each is reshaped in a scratch context, and only its result
 * is kept.  The scratch context is a child of the caller's, so an error does not
 * leak it, and the value that the Trace points to can still be reported.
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

/*
 * Convert a JSON array to a JSON array.  To save memory, the elements are read one at a
 * time and each result goes straight into the new array.
 */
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

		if (!Accepts(node, json, JsonIsArray(json)))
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

/*
 * Convert the values of a JSON object.  Its keys are checked against the key type, but not
 * changed.
 */
static Datum
ReshapeMap(Reshaper *node, Datum value, bool *isnull)
{
	JsonbValue *json = JsonRoot(DatumGetJsonbP(value));
	JsonBuilder result = {0};
	MemoryContext scratch;
	char *keyPath;

	if (!Accepts(node, json, JsonIsObject(json)))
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

/* ValueCastCreate, which also notes for the whole conversion whether a user's cast is called. */
static ValueCast *
CreateCast(Reshaping *shared, SqlType from, SqlType to, const ValueOptions *options)
{
	ValueCast *cast = ValueCastCreate(from, to, options);

	shared->usersCast |= ValueCastIsUsers(cast);
	return cast;
}

/* Compile a node whose wanted type has no fields. */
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
							.numbers = shared->conversion->options.numbers,
							.verbatim = ValuePartsAreVerbatim(&shared->conversion->options),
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

	/*
	 * A composite's attribute has a fixed type, so it is cast whatever the type policy says.
	 * From JSON to JSON the cast is prepared too, and ReshapeJsonLeaf applies the policy to
	 * each value.
	 */
	if (dynamic || !node->toJson)
		policies.types = TYPES_CAST_ALWAYS;
	if (PolicyDecide(&policies, from, &to, CastClassifyFormatted(from, to, field->format != NIL),
					 &options) == VERDICT_ERROR)
		ereport(ERROR, errcode(ERRCODE_CANNOT_COERCE),
				errmsg("field \"%s\" is %s, not %s", node->path, SqlTypeName(from),
					   TypeSql(node->wanted)));
	if (options.exact)
		options.truncate = 0;
	if (!node->toJson)
	{
		to = node->wanted->sql;
		options.exact |= PolicyForbidsRounding(&shared->policies) &&
						 !SqlTypeIsString(SqlTypeItem(to)) && !CastIsSafe(CastClassify(from, to));
	}
	if (dynamic)
	{
		node->method = ReshapeJsonLeaf;
		node->keepsText = !SqlTypeIsString(to) && !SqlTypeIsNumber(to) && field->format == NIL;
		options.exact |= shared->policies.types != TYPES_CAST_ALWAYS && !SqlTypeIsString(to);
	}

	if (!SqlTypeSame(from, to) || options.pad > 0 || options.truncate > 0 ||
		SentinelsPossible(from, options.nullIf))
		node->cast = CreateCast(shared, from, to, &options);
	if (node->toJson && to.oid != JSONBOID)
		node->wrap = ServerCastCreate(SqlTypeBase(to), SqlTypeOf(JSONBOID), false);
	shared->pure &= SqlTypeIsPure(from) && SqlTypeIsPure(to);
}

/*
 * Compile the conversion from one type to the wanted one.  "field" is the nearest field
 * that holds the node, and gives its leaves their "nullIf" and "format".  "toJson" says
 * that the result goes inside a JSON value.
 */
static Reshaper *
Compile(Reshaping *shared, const DataType *from, const Field *field, const DataType *wanted,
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
	/* A migration does not look into JSON: to it, any jsonb value has the wanted type. */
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
		shared->pure &= SqlTypeIsPure(from->sql);
		from = CatalogType(SqlTypeOf(JSONBOID));
	}
	if (wanted->kind == TYPE_STRUCT)
		CompileStruct(node, from);
	else if (wanted->kind == TYPE_ARRAY)
	{
		node->method = ReshapeArray;
		node->element = Compile(shared, from->kind == TYPE_ARRAY ? from->element : from, field,
								wanted->element, node->toJson, PathAppend(path, "element"));
		node->wrap = ServerCastCreate(SqlTypeOf(JSONBARRAYOID), SqlTypeOf(JSONBOID), false);
	}
	else
	{
		node->method = ReshapeMap;
		node->element =
			Compile(shared, from, field, wanted->element, true, PathAppend(path, "value"));
		if (wanted->key->kind == TYPE_PRIMITIVE && !SqlTypeIsString(wanted->key->sql) &&
			PolicyForType(&shared->policies, false) != VERDICT_LEAVE)
			node->cast =
				CreateCast(shared, SqlTypeOf(TEXTOID), wanted->key->sql,
						   &(ValueOptions){.dateOrder = shared->conversion->options.dateOrder});
		shared->pure &= SqlTypeIsPure(wanted->key->sql);
	}
	if (node->element != NULL)
		get_typlenbyval(node->element->toJson ? JSONBOID : node->element->wanted->sql.oid,
						&node->elementLength, &node->elementByValue);
	return node;
}

/* A composite type, as it was when the conversion was compiled. */
typedef struct RowType
{
	Oid oid; /* invalid for JSON */
	TupleDesc tupdesc;
} RowType;

/* A field of the result. */
typedef struct Member
{
	Field *field;

	Reshaper *convert;	  /* NULL if a composite source lacks the field */
	ServerCast *fallback; /* evaluates the field's default; NULL if it has none */
	Reshaper *fill;		  /* converts the default, or has a domain check the NULL */
} Member;

typedef struct StructReshaper
{
	RowType from;
	RowType to;
	List *fields; /* the Fields of the result, in the order of members */
	Member *members;
	List *pairs;  /* FieldPairs with the fields of a composite source */
	List *extras; /* a ServerCast to jsonb for each of those that is not requested */
} StructReshaper;

/* The values of a source or a result, by attribute number less one or, for JSON, by position. */
typedef struct Row
{
	TupleDesc tupdesc; /* NULL for JSON */
	Datum *values;
	bool *nulls;
} Row;

static Row
RowCreate(TupleDesc tupdesc, int count)
{
	Row row = {tupdesc, palloc0(count * sizeof(Datum)), palloc(count * sizeof(bool))};

	memset(row.nulls, true, count * sizeof(bool));
	return row;
}

/*
 * A row of NULLs of the composite type.  Fail if the type has changed since the conversion
 * was compiled, which can happen because PL/pgSQL keeps expressions across ALTER TYPE.
 *
 * The row's descriptor is pinned in the type cache, and the caller must release it.  An
 * error may leave it pinned, so a conversion with a composite type is never pure: the abort
 * of its subtransaction or transaction drops the pin.
 */
static Row
RowOfType(const RowType *type)
{
	TupleDesc tupdesc = lookup_rowtype_tupdesc(type->oid, -1);
	bool same = tupdesc->natts == type->tupdesc->natts;

	for (int i = 0; same && i < tupdesc->natts; i++)
		same = TupleDescAttr(tupdesc, i)->atttypid == TupleDescAttr(type->tupdesc, i)->atttypid &&
			   TupleDescAttr(tupdesc, i)->atttypmod == TupleDescAttr(type->tupdesc, i)->atttypmod;
	if (!same)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("type %s changed while its values were being converted",
					   SqlTypeName(SqlTypeOf(type->oid))),
				errhint("Run the statement again."));
	return RowCreate(tupdesc, tupdesc->natts);
}

static Row
ReadComposite(const RowType *type, Datum value)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Row row = RowOfType(type);

	heap_deform_tuple(&tuple, row.tupdesc, row.values, row.nulls);
	ReleaseTupleDesc(row.tupdesc);
	return row;
}

/* Treat the object's keys as the fields of a row. */
static Row
ReadObject(const Reshaper *node, const JsonbValue *object, List **pairs)
{
	List *members = JsonMembers(object);
	Row row = RowCreate(NULL, list_length(members));
	Field *field = palloc0(list_length(members) * sizeof(Field));
	List *fields = NIL;

	foreach_ptr(JsonMember, member, members)
	{
		int position = foreach_current_index(member);

		field->name = member->key;
		fields = lappend(fields, field++);
		row.values[position] = PointerGetDatum(JsonbValueToJsonb(&member->value));
		row.nulls[position] = member->value.type == jbvNull;
	}
	*pairs = MatchFields(fields, node->members->fields, node->shared->policies.names, node->path);
	return row;
}

static void
Fail(const Reshaper *node, const Field *field, int sqlstate, const char *problem)
{
	*node->shared->trace =
		(Trace){PathAppend(node->path, field->name), InvalidOid, (Datum) 0, true};
	ereport(ERROR, errcode(sqlstate), errmsg("the field %s", problem));
}

/*
 * Compute a field of the result in *value and *isnull, which come in as the source's value
 * if "present" is set.  Return false if the field is to be left out.
 */
static bool
MemberValue(const Reshaper *node, const Member *member, bool present, Datum *value, bool *isnull)
{
	Verdict missing = PolicyForMissing(&node->shared->policies);

	if (present)
		*value = ReshaperApply(member->convert, *value, isnull);
	else if (missing == VERDICT_ERROR)
		Fail(node, member->field, ERRCODE_INVALID_PARAMETER_VALUE, "is missing");
	else if (missing == VERDICT_LEAVE && node->toJson)
		return false;
	else
	{
		if (member->fallback != NULL)
			*value = ServerCastApply(member->fallback, (Datum) 0, isnull);
		if (member->fill != NULL)
			*value = ReshaperApply(member->fill, *value, isnull);
	}
	if (*isnull && node->shared->conversion->checkNulls && member->field->nullable == NULLABLE_NO)
		Fail(node, member->field, ERRCODE_NOT_NULL_VIOLATION, "is NULL, and not nullable");
	return true;
}

/* Is a field that is not requested to be kept?  Only JSON has room for it. */
static bool
KeepsExtra(const Reshaper *node, const Field *extra, bool isnull)
{
	Verdict verdict = PolicyForExtra(&node->shared->policies);
	bool kept = verdict == VERDICT_LEAVE && node->toJson;

	if (verdict == VERDICT_ERROR)
		Fail(node, extra, ERRCODE_INVALID_PARAMETER_VALUE, "is not requested");
	if (node->shared->conversion->options.exact && !isnull && !kept)
		Fail(node, extra, ERRCODE_VALUE_CHANGED, "is not requested, and its value would be lost");
	return kept;
}

/*
 * Build the resulting composite or JSON object.  The pairs are in the order of MatchFields:
 * one for each member, and then the source's fields that are not requested.
 */
static Datum
Assemble(const Reshaper *node, const Row *source, List *pairs)
{
	const StructReshaper *state = node->members;
	int count = list_length(state->fields);
	JsonBuilder json = {0};
	Row result = {0};

	if (node->toJson)
		JsonBeginObject(&json, NULL);
	else
		result = RowOfType(&state->to);

	foreach_ptr(FieldPair, pair, pairs)
	{
		int i = foreach_current_index(pair);
		int position = pair->actual == NULL		 ? -1
					   : source->tupdesc != NULL ? pair->actual->stored->attnum - 1
												 : pair->position;
		Datum value = position >= 0 ? source->values[position] : (Datum) 0;
		bool isnull = position < 0 || source->nulls[position];

		if (i < count ? !MemberValue(node, &state->members[i], position >= 0, &value, &isnull)
					  : !KeepsExtra(node, pair->actual, isnull))
			continue;
		if (i >= count && source->tupdesc != NULL && !isnull)
			value = ServerCastApplyPinned(list_nth(state->extras, i - count), value, &isnull);

		if (node->toJson)
			JsonAddJsonb(&json, (i < count ? pair->requested : pair->actual)->name,
						 isnull ? NULL : DatumGetJsonbP(value));
		else
		{
			result.values[state->members[i].field->stored->attnum - 1] = value;
			result.nulls[state->members[i].field->stored->attnum - 1] = isnull;
		}
	}

	if (!node->toJson)
	{
		Datum row = HeapTupleGetDatum(heap_form_tuple(result.tupdesc, result.values, result.nulls));

		ReleaseTupleDesc(result.tupdesc);
		return row;
	}
	JsonEndObject(&json);
	return PointerGetDatum(JsonFinish(&json));
}

/* A NULL struct never gets here, so it stays NULL; a struct of NULLs stays a struct. */
static Datum
ReshapeStruct(Reshaper *node, Datum value, bool *isnull)
{
	List *pairs = node->members->pairs;
	Row source;

	if (OidIsValid(node->members->from.oid))
		source = ReadComposite(&node->members->from, value);
	else
	{
		JsonbValue *json = JsonRoot(DatumGetJsonbP(value));

		if (!Accepts(node, json, JsonIsObject(json)))
			return value;
		source = ReadObject(node, json, &pairs);
	}
	return Assemble(node, &source, pairs);
}

static RowType
RowTypeOf(Reshaper *node, const DataType *type)
{
	node->shared->pure = false;
	return (RowType){type->sql.oid, lookup_rowtype_tupdesc_copy(type->sql.oid, -1)};
}

/*
 * The Fields of a composite result.  These are the attributes of the type as it exists,
 * with the keys of the requested field, such as "nullIf", where there is one.
 */
static List *
AttributeFields(const Reshaper *node)
{
	List *fields = NIL;

	foreach_ptr(FieldPair, pair,
				MatchFields(CatalogType(node->wanted->sql)->fields, node->wanted->fields,
							node->shared->policies.names, node->path))
	{
		Field *field;

		if (pair->actual == NULL)
			continue;
		field = FieldCopy(pair->requested != NULL ? pair->requested : pair->actual);
		if (!SqlTypeSame(field->type->sql, pair->actual->type->sql))
			field->type = pair->actual->type;
		field->stored = pair->actual->stored;
		fields = lappend(fields, field);
	}
	return fields;
}

/* Compile a field of the result.  "from" is NULL if a composite source lacks the field. */
static void
CompileMember(Reshaper *node, Member *member, Field *field, const DataType *from)
{
	char *path = PathAppend(node->path, field->name);
	DataType *filler;

	member->field = field;
	if (from != NULL)
		member->convert = Compile(node->shared, from, field, field->type, node->toJson, path);
	if (field->defaultSql != NULL)
	{
		member->fallback =
			ServerCastOfExpression(ExpressionOfField(NULL, field, field->type)->node);
		filler = CatalogType(field->type->sql);
		member->fill = Compile(node->shared, filler, field, filler, node->toJson, path);
		node->shared->pure = false;
	}
	else if (!node->toJson && get_typtype(field->type->sql.oid) == TYPTYPE_DOMAIN)
		member->fill =
			Compile(node->shared, CatalogType(SqlTypeOf(TEXTOID)), field, field->type, false, path);
}

/* Compile a node whose wanted type is a struct.  Its source is a composite type or jsonb. */
static void
CompileStruct(Reshaper *node, const DataType *from)
{
	StructReshaper *state = palloc0(sizeof(StructReshaper));

	node->method = ReshapeStruct;
	node->members = state;
	state->fields = node->toJson ? node->wanted->fields : AttributeFields(node);
	state->members = palloc0(list_length(state->fields) * sizeof(Member));
	if (!node->toJson)
		state->to = RowTypeOf(node, node->wanted);
	if (from->kind != TYPE_STRUCT)
	{
		foreach_ptr(Field, field, state->fields)
			CompileMember(node, &state->members[foreach_current_index(field)], field, from);
		return;
	}

	state->from = RowTypeOf(node, from);
	state->pairs =
		MatchFields(from->fields, state->fields, node->shared->policies.names, node->path);
	foreach_ptr(FieldPair, pair, state->pairs)
	{
		if (pair->requested != NULL)
			CompileMember(node, &state->members[foreach_current_index(pair)], pair->requested,
						  pair->actual != NULL ? pair->actual->type : NULL);
		else
			state->extras =
				lappend(state->extras, ServerCastCreate(SqlTypeBase(pair->actual->type->sql),
														SqlTypeOf(JSONBOID), false));
	}
}

/*
 * Compile a conversion whose document was written by SupplyDescend.  The reshaper keeps
 * pointers to the conversion and the trace, so both must outlive it.
 */
Reshaper *
ReshaperCreate(const Conversion *conversion, Trace *trace)
{
	Reshaping *shared = palloc(sizeof(Reshaping));

	/*
	 * The document is one that we printed.  A type or function of the reader's must not take a
	 * built-in one's place, and see the values.
	 */
	int level = SessionPinCatalogFirst();
	Schema *schema = BindDocument(conversion->nested);
	Field *field = list_length(schema->fields) == 1 ? linitial(schema->fields) : NULL;
	Reshaper *reshaper;

	if (field == NULL || !SqlTypeSame(field->type->sql, conversion->to))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the conversion of \"%s\" does not give %s", conversion->path,
					   SqlTypeName(conversion->to)),
				errhint("If a type has been renamed, create the view again."));
	SettingsAssumeReadingDefaults(&schema->policies);
	field->nullIf = conversion->options.nullIf;
	field->format = conversion->options.format;
	*shared = (Reshaping){conversion, PolicyResolve(schema, false, (char *[]){NULL, NULL, NULL}),
						  trace, true};
	reshaper = Compile(shared, CatalogType(SqlTypeBase(conversion->from)), field, field->type,
					   false, conversion->path);
	SessionUnpin(level);
	return reshaper;
}

/* Does SqlTypeIsPure hold for all its types, and does it evaluate no default? */
bool
ReshaperIsPure(const Reshaper *node)
{
	return node->shared->pure;
}

/* Does any part of it call a user's cast? */
bool
ReshaperIsUsers(const Reshaper *node)
{
	return node->shared->usersCast;
}
