/*
 * reshape_struct.c
 *		Converting a struct, from a composite or a JSON object to either.
 *
 * A NULL struct never gets here, so it stays NULL; a struct of NULLs stays a struct.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "conform/reshape.h"
#include "diff/match.h"
#include "schema/catalog.h"
#include "server/json.h"
#include "types/guard.h"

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
	AttrNumber attnum;	  /* in a composite result */
	Reshaper *convert;	  /* NULL if a composite source lacks it */
	ServerCast *fallback; /* its default */
	Reshaper *fill;		  /* from the default, or from NULL where a domain must see it */
} Member;

typedef struct StructReshaper
{
	RowType from;
	RowType to;
	List *fields; /* of the members */
	Member *members;
	List *pairs;  /* FieldPairs with the fields of a composite source */
	List *extras; /* for each extra one there, the cast to jsonb */
} StructReshaper;

/* The fields of a source or of a result, by attribute number less one. */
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

/* The caller releases the descriptor.  PL/pgSQL may keep a conversion across ALTER TYPE. */
static Row
RowOfType(const RowType *type)
{
	TupleDesc tupdesc = lookup_rowtype_tupdesc(type->oid, -1);
	bool same = tupdesc->natts == type->tupdesc->natts;

	for (int i = 0; same && i < tupdesc->natts; i++)
		same = TupleDescAttr(tupdesc, i)->atttypid == TupleDescAttr(type->tupdesc, i)->atttypid;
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

/* Treat the object's keys as the fields of a row, each with its position as its id. */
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

		field->id = position;
		fields = lappend(fields, field++);
		row.values[position] = PointerGetDatum(JsonbValueToJsonb(&member->value));
		row.nulls[position] = member->value.type == jbvNull;
	}
	*pairs = MatchFields(fields, node->members->fields, node->shared->policies.caseSensitive,
						 node->path);
	return row;
}

static void
Fail(const Reshaper *node, const Field *field, int sqlstate, const char *problem)
{
	*node->shared->trace =
		(Trace){PathAppend(node->path, field->name), InvalidOid, (Datum) 0, true};
	ereport(ERROR, errcode(sqlstate), errmsg("the field %s", problem));
}

/* Return false if the member is left out. */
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

	if (verdict == VERDICT_ERROR)
		Fail(node, extra, ERRCODE_INVALID_PARAMETER_VALUE, "is not requested");
	if (node->shared->conversion->options.exact && !isnull)
		Fail(node, extra, ERRCODE_VALUE_CHANGED, "is not requested, and its value would be lost");
	return verdict == VERDICT_LEAVE && node->toJson;
}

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
					   : source->tupdesc != NULL ? pair->actual->attnum - 1
												 : pair->actual->id;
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
			result.values[state->members[i].attnum - 1] = value;
			result.nulls[state->members[i].attnum - 1] = isnull;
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

		if (!ReshaperAccepts(node, json, JsonIsObject(json)))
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

/* A composite result has the attributes of its type; the request adds what it knows of them. */
static List *
AttributeFields(const Reshaper *node)
{
	List *fields = NIL;

	foreach_ptr(FieldPair, pair,
				MatchFields(CatalogType(node->wanted->sql)->fields, node->wanted->fields,
							node->shared->policies.caseSensitive, node->path))
	{
		Field *field;

		if (pair->actual == NULL)
			continue;
		field = FieldCopy(pair->requested != NULL ? pair->requested : pair->actual);
		if (!SqlTypeSame(field->type->sql, pair->actual->type->sql))
			field->type = pair->actual->type;
		field->attnum = pair->actual->attnum;
		fields = lappend(fields, field);
	}
	return fields;
}

static void
CompileMember(Reshaper *node, Member *member, Field *field, const DataType *from)
{
	char *path = PathAppend(node->path, field->name);
	DataType *filler;

	member->field = field;
	member->attnum = field->attnum;
	if (from != NULL)
		member->convert =
			ReshaperCompile(node->shared, from, field, field->type, node->toJson, path);
	if (field->defaultSql != NULL)
	{
		member->fallback =
			ServerCastOfExpression(ExpressionOfField(NULL, field, field->type)->node);
		filler = CatalogType(field->type->sql);
		member->fill = ReshaperCompile(node->shared, filler, field, filler, node->toJson, path);
		node->shared->pure = false;
	}
	else if (!node->toJson && get_typtype(field->type->sql.oid) == TYPTYPE_DOMAIN)
		member->fill = ReshaperCompile(node->shared, CatalogType(SqlTypeOf(TEXTOID)), field,
									   field->type, false, path);
}

/* The source is a composite type or jsonb. */
void
ReshaperCompileStruct(Reshaper *node, const DataType *from)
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
		MatchFields(from->fields, state->fields, node->shared->policies.caseSensitive, node->path);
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
