/*
 * sql_sequences.c
 *		The sequences of a script's identity and serial columns.
 *
 * pg_dump writes a serial column in pieces: an integer column, a sequence that it owns, and a
 * default that calls nextval.  They are put together again here, so that a table that is made
 * from the document gets its sequence.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/makefuncs.h"

#include "compat.h"
#include "formats/primitive.h"
#include "formats/sql_table.h"
#include "schema/expression.h"

/* What the parser calls the options, in the order of enum SequenceOption. */
static const char *const optionNames[] = {"start",	  "increment", "minvalue",
										  "maxvalue", "cache",	   "cycle"};

/* Return what holds the name, description and grants of a column's sequence. */
Schema *
TableSequenceParts(Field *field)
{
	if (field->sequence == NULL)
		field->sequence = palloc0(sizeof(SequenceOptions));
	if (field->sequence->parts == NULL)
		field->sequence->parts = SchemaMake(NIL);
	return field->sequence->parts;
}

/* The usual name is not written, so that a table of another name gets a sequence of its own. */
static void
SetName(ScriptTable *table, Field *field, char *name)
{
	StringMapAdd(table->sequences, name, field);
	if (strcmp(name, makeObjectName(table->name->relname, field->name, "seq")) != 0)
		TableSequenceParts(field)->name = name;
}

/* Record the sequence's type, if it is not that of its column. */
static void
SetType(Field *field, const DataType *type)
{
	if (type == NULL || !SqlTypeIsInteger(SqlTypeResolve(type->name)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("sequence type must be smallint, integer, or bigint"));
	field->sequence->type = NULL;
	if (SqlTypeResolve(type->name).oid == SqlTypeResolve(field->type->name).oid)
		return;
	TableSequenceParts(field);
	field->sequence->type = type->name;
}

static void
SetOptions(ScriptTable *table, Field *field, List *options)
{
	if (field->sequence == NULL)
		field->sequence = palloc0(sizeof(SequenceOptions));
	foreach_node(DefElem, option, options)
	{
		int i = 0;

		while (i < NUM_SEQUENCE_OPTIONS && strcmp(optionNames[i], option->defname) != 0)
			i++;
		if (i < NUM_SEQUENCE_OPTIONS)
		{
			/* NO MINVALUE and NO MAXVALUE have no argument. */
			field->sequence->given[i] = option->arg != NULL;
			if (option->arg != NULL)
				field->sequence->values[i] =
					i == SEQUENCE_CYCLE ? boolVal(option->arg) : defGetInt64(option);
		}
		else if (strcmp(option->defname, "sequence_name") == 0)
			SetName(table, field, strVal(llast(castNode(List, option->arg))));
		else if (strcmp(option->defname, "as") == 0)
			SetType(field, PrimitiveBuiltin(defGetTypeName(option)));
		else if (strcmp(option->defname, "owned_by") != 0)
			WalkNoteLine(table->walk, "a sequence's RESTART, LOGGED or UNLOGGED is passed over");
		else if (list_length(castNode(List, option->arg)) == 1)
			WalkNoteLine(table->walk, "OWNED BY NONE is passed over");
	}
}

void
TableSetIdentity(ScriptTable *table, Field *field, const Constraint *identity)
{
	field->identity = identity->generated_when;
	field->nullable = NULLABLE_NO;
	SetOptions(table, field, identity->options);
}

/* If it is CREATE or ALTER SEQUENCE, return the sequence and set its options; else return NULL. */
static RangeVar *
SequenceOf(const Statement *statement, List **options)
{
	if (IsA(statement->node, CreateSeqStmt))
	{
		*options = ((CreateSeqStmt *) statement->node)->options;
		return ((CreateSeqStmt *) statement->node)->sequence;
	}
	if (!IsA(statement->node, AlterSeqStmt))
		return NULL;
	*options = ((AlterSeqStmt *) statement->node)->options;
	return ((AlterSeqStmt *) statement->node)->sequence;
}

/* Is the field's default exactly a call of nextval for this sequence? */
static bool
DrawsFrom(const Field *field, const RangeVar *sequence)
{
	Node *node = field->defaultSql != NULL ? ExpressionParseRaw(field->defaultSql) : NULL;
	FuncCall *call = (FuncCall *) node;

	if (node == NULL || !IsA(node, FuncCall) || list_length(call->args) != 1 ||
		(strcmp(NameListToString(call->funcname), "nextval") != 0 &&
		 strcmp(NameListToString(call->funcname), "pg_catalog.nextval") != 0))
		return false;
	node = linitial(call->args);
	if (IsA(node, TypeCast))
		node = ((TypeCast *) node)->arg;
	return IsA(node, A_Const) && IsA(&((A_Const *) node)->val, String) &&
		   TableNamesMatch(sequence,
						   makeRangeVarFromNameList(NameParse(strVal(&((A_Const *) node)->val))));
}

/* If these options give the sequence to an integer column that draws from it, make that serial. */
static void
MakeSerial(ScriptTable *table, RangeVar *sequence, List *options)
{
	foreach_node(DefElem, option, options)
	{
		List *owner = strcmp(option->defname, "owned_by") == 0 ? (List *) option->arg : NIL;
		Field *field;

		if (owner == NIL || !TableIsNamed(table, list_delete_last(list_copy(owner))))
			continue;
		field = TableColumn(table, strVal(llast(owner)));
		if (!StringsContain(list_make3("smallint", "integer", "bigint"), field->type->name) ||
			!DrawsFrom(field, sequence))
			continue;
		field->type = TypeMakePrimitive(SqlTypeSerialName(SqlTypeResolve(field->type->name).oid));
		field->defaultSql = NULL;
		SetName(table, field, sequence->relname);
	}
}

/* Let statements find the sequences that the server names, unless the script uses those names. */
static void
AddUsualNames(ScriptTable *table, StringMap *created)
{
	foreach_ptr(Field, field, table->schema->fields)
	{
		char *name = makeObjectName(table->name->relname, field->name, "seq");

		if ((field->identity != '\0' || OidIsValid(SqlTypeOfSerial(field->type->name))) &&
			(field->sequence == NULL || field->sequence->parts == NULL) &&
			StringMapGet(created, name) == NULL)
			StringMapAdd(table->sequences, name, field);
	}
}

/* Take the statements about the columns' sequences.  The columns must have their final defaults. */
void
TableReadSequences(ScriptTable *table, List *statements)
{
	List *options = NIL;
	StringMap *created = StringMapCreate(0);
	RangeVar *sequence;

	foreach_ptr(Statement, statement, statements)
	{
		TablePointAt(table, statement->first);
		if ((sequence = SequenceOf(statement, &options)) != NULL)
			MakeSerial(table, sequence, options);
		if (sequence != NULL && IsA(statement->node, CreateSeqStmt))
			StringMapAdd(created, sequence->relname, sequence);
	}
	AddUsualNames(table, created);
	foreach_ptr(Statement, statement, statements)
	{
		Field *field;

		TablePointAt(table, statement->first);
		sequence = SequenceOf(statement, &options);
		if (sequence == NULL || !TableHasInSchema(table, sequence) ||
			(field = StringMapGet(table->sequences, sequence->relname)) == NULL)
			continue;

		/* A sequence is bigint unless it says otherwise, whatever its column is. */
		if (IsA(statement->node, CreateSeqStmt))
			options = lcons(makeDefElem("as", (Node *) makeTypeName("int8"), -1), options);
		SetOptions(table, field, options);
		statement->taken = true;
	}
}
