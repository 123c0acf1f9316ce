/*
 * sql.c
 *		One CREATE TABLE of an SQL script, with what later statements add to it.
 *
 * The script is parsed by the server and never run.  Each statement either goes into the
 * document, or is passed over with a notice.  One that would change or remove what the document
 * has is an error, since following a script's history is the server's job.
 */
#include "postgres.h"

#include "tcop/utility.h"
#include "utils/builtins.h"

#include "compat.h"
#include "formats/format.h"
#include "formats/import.h"
#include "formats/sql_table.h"
#include "server/errors.h"

static bool
Recognizes(Tree *source)
{
	return source->kind == TREE_VERBATIM;
}

static char *
NameText(const RangeVar *name)
{
	return name->schemaname != NULL ? psprintf("%s.%s", name->schemaname, name->relname)
									: name->relname;
}

/* Return the tables that the script attaches as partitions, as pg_dump does, by their NameText. */
static StringMap *
FindAttached(const Script *script)
{
	StringMap *attached = StringMapCreate(0);

	foreach_ptr(Statement, statement, script->statements)
	{
		if (!IsA(statement->node, AlterTableStmt))
			continue;
		foreach_node(AlterTableCmd, command, ((AlterTableStmt *) statement->node)->cmds)
			if (command->subtype == AT_AttachPartition)
				StringMapAdd(attached, NameText(castNode(PartitionCmd, command->def)->name),
							 command);
	}
	return attached;
}

/*
 * Return the position of the CREATE TABLE to import.  A partition is no table of its own, unless
 * it lists its columns and is named by the caller, or is all that the script has.
 */
static int
ChooseTable(Walk *walk, const Script *script)
{
	StringMap *attached = FindAttached(script);
	List *names = NIL;
	List *positions = NIL;
	List *unattached = NIL;

	foreach_ptr(Statement, statement, script->statements)
	{
		CreateStmt *create = (CreateStmt *) statement->node;

		if (!IsA(create, CreateStmt) || create->partbound != NULL)
			continue;
		names = lappend(names, NameText(create->relation));
		positions = lappend_int(positions, foreach_current_index(statement));
		if (StringMapGet(attached, llast(names)) == NULL)
			unattached = lappend_int(unattached, foreach_current_index(statement));
	}
	walk->line = 0;
	if (names == NIL)
		WalkError(
			walk, "it has no CREATE TABLE that lists its columns",
			"Pass the statement, or the output of pg_dump -t. For a query, use schema_of_query.");
	if (walk->choice == NULL && list_length(unattached) == 1)
		return linitial_int(unattached);
	return list_nth_int(positions, ImportChoose(walk, names, "tables"));
}

/* Return the text after PARTITION BY. */
static char *
ReadPartitioning(const Script *script, const PartitionSpec *spec)
{
	int first = ScriptTokenAt(script, spec->location) + 2;

	return ScriptText(script, first, ScriptListEnd(script, ScriptFind(script, first, "(")));
}

static void
ReadCreate(ScriptTable *table, const CreateStmt *create)
{
	Schema *schema = table->schema;

	if (create->inhRelations != NIL || create->ofTypename != NULL)
		TableRefuse("a table that takes columns from a parent or a type");
	if (create->relation->relpersistence == RELPERSISTENCE_TEMP)
		WalkNoteLine(table->walk, "TEMPORARY is passed over");
	if (create->tablespacename != NULL || create->accessMethod != NULL)
		WalkNoteLine(table->walk, "a table's tablespace or access method is passed over");
	if (create->relation->relpersistence == RELPERSISTENCE_UNLOGGED)
		TableAlterFitting(table, &(AlterTableCmd){.subtype = AT_SetUnLogged});
	TableSetOptions(table, create->options);
	schema->managesPartitioning = create->partspec != NULL;
	if (create->partspec != NULL)
		schema->partitionBy = ReadPartitioning(table->script, create->partspec);

	/* A constraint may stand before the columns that it names. */
	foreach_ptr(Node, element, create->tableElts)
	{
		if (IsA(element, TableLikeClause))
			TableRefuse("LIKE");
		if (IsA(element, ColumnDef))
			TableAddColumn(table, (ColumnDef *) element);
	}
	foreach_ptr(Node, element, create->tableElts)
		if (IsA(element, Constraint))
			TableAddConstraint(table, (Constraint *) element);
	ImportMergeKeys(table->walk, schema);

	/* Of two equal keys, the one that is kept may have taken the other's name. */
	table->parts = StringMapCreate(0);
	foreach_ptr(TableObject, object, schema->objects)
		TableAddPart(table, OBJECT_TABCONSTRAINT, object->name, object);
}

/* Apply a command of ALTER TABLE, which has these tokens. */
static void
ReadCommand(ScriptTable *table, const AlterTableCmd *command, int first, int end)
{
	Script *script = table->script;
	Field *field;

	switch (command->subtype)
	{
		case AT_AddColumn:
			if (command->missing_ok &&
				StringMapGet(table->columns, castNode(ColumnDef, command->def)->colname) != NULL)
				WalkNoteLine(table->walk, "IF NOT EXISTS for what exists is passed over");
			else
				TableAddColumn(table, castNode(ColumnDef, command->def));
			break;
		case AT_AddConstraint:
			TableAddConstraint(table, castNode(Constraint, command->def));
			break;
		case AT_AddIdentity:
			TableSetIdentity(table, TableColumn(table, command->name),
							 castNode(Constraint, command->def));
			break;
		case AT_ColumnDefault:
			field = TableColumn(table, command->name);
			if (OidIsValid(SqlTypeOfSerial(field->type->name)))
				TableRefuse("a change to the default of a serial column");
			field->defaultSql =
				command->def != NULL
					? ScriptText(script, ScriptFind(script, first, "default") + 1, end)
					: NULL;
			break;
		case AT_SetNotNull:
		case AT_DropNotNull:
			TableColumn(table, command->name)->nullable =
				command->subtype == AT_SetNotNull ? NULLABLE_NO : NULLABLE_YES;
			break;
		case AT_ChangeOwner:
			WalkNoteLine(table->walk, "OWNER TO is passed over");
			break;
		case AT_AttachPartition:
			WalkNoteLine(table->walk, "ATTACH PARTITION is passed over");
			break;
		case AT_SetStatistics:
		case AT_SetOptions:
		case AT_SetStorage:
		case AT_SetCompression:
			WalkNoteLine(table->walk, NOTE_COLUMN_STORAGE);
			break;
		case AT_ClusterOn:
		case AT_SetTableSpace:
		case AT_SetAccessMethod:
			WalkNoteLine(table->walk,
						 "a table's tablespace, access method or CLUSTER is passed over");
			break;
		case AT_EnableRule:
		case AT_EnableAlwaysRule:
		case AT_EnableReplicaRule:
		case AT_DisableRule:
			WalkNoteLine(table->walk, "the state of a rule is passed over");
			break;
		default:
			if (!TableAlterFitting(table, command))
				TableRefuse(psprintf("ALTER TABLE ... %s", ScriptText(script, first, end)));
	}
}

/* The commands have no locations in the parse tree, but commas stand between them. */
static void
ReadAlter(ScriptTable *table, const AlterTableStmt *alter)
{
	Script *script = table->script;
	int first = ScriptRelationEnd(script, alter->relation);

	foreach_node(AlterTableCmd, command, alter->cmds)
	{
		int end = ScriptItemEnd(script, first);

		TablePointAt(table, first);
		ReadCommand(table, command, first, end);
		first = end + 1;
	}
}

/* Is it the table, or one of its indexes?  The name may be NULL. */
static bool
IsInDocument(const ScriptTable *table, const RangeVar *name)
{
	return name != NULL && (TableIs(table, name) ||
							(TableHasInSchema(table, name) &&
							 (TablePart(table, OBJECT_INDEX, name->relname) != NULL ||
							  TablePart(table, OBJECT_TABCONSTRAINT, name->relname) != NULL)));
}

/* Does the statement drop, rename or redefine something that the document has by now? */
static bool
Undoes(const ScriptTable *table, Node *node)
{
	DropStmt *drop = (DropStmt *) node;

	if (IsA(node, RenameStmt))
		return IsInDocument(table, ((RenameStmt *) node)->relation);
	if (IsA(node, AlterObjectSchemaStmt))
		return IsInDocument(table, ((AlterObjectSchemaStmt *) node)->relation);
	if (IsA(node, TransactionStmt))
		return ((TransactionStmt *) node)->kind == TRANS_STMT_ROLLBACK ||
			   ((TransactionStmt *) node)->kind == TRANS_STMT_ROLLBACK_TO;
	if (IsA(node, AlterPolicyStmt))
		return IsInDocument(table, ((AlterPolicyStmt *) node)->table);
	if (!IsA(node, DropStmt))
		return false;
	if (drop->removeType == OBJECT_TABLE || drop->removeType == OBJECT_INDEX)
		foreach_node(List, name, drop->objects)
			if (IsInDocument(table, makeRangeVarFromNameList(name)))
				return true;
	if (drop->removeType == OBJECT_TRIGGER || drop->removeType == OBJECT_POLICY)
		foreach_node(List, name, drop->objects)
			if (TableIsNamed(table, list_delete_last(list_copy(name))) &&
				TablePart(table, drop->removeType, strVal(llast(name))) != NULL)
				return true;
	return false;
}

/* Take a statement that follows the CREATE TABLE.  Return false if it adds nothing to the table. */
static bool
ReadAddition(ScriptTable *table, const Statement *statement)
{
	Node *node = statement->node;
	IndexStmt *index = (IndexStmt *) node;

	if (Undoes(table, node))
		TableRefuse(psprintf("%s that changes what the script has made",
							 GetCommandTagName(CreateCommandTag(node))));
	if (IsA(node, AlterTableStmt) && TableIs(table, ((AlterTableStmt *) node)->relation))
		ReadAlter(table, (AlterTableStmt *) node);
	else if (IsA(node, IndexStmt) && TableIs(table, index->relation) &&
			 !(index->if_not_exists && TablePart(table, OBJECT_INDEX, index->idxname) != NULL))
		TableAddIndex(table, index, statement->end);
	else if (IsA(node, CreateTrigStmt) && TableIs(table, ((CreateTrigStmt *) node)->relation))
		TableAddTrigger(table, statement);
	else if (IsA(node, CreatePolicyStmt) && TableIs(table, ((CreatePolicyStmt *) node)->table))
		TableAddPolicy(table, statement);
	else
		return false;
	return true;
}

/* The script was parsed with this setting on.  With it off, its strings would have other values. */
static void
RefuseOtherStrings(Node *node)
{
	VariableSetStmt *set = (VariableSetStmt *) node;
	A_Const *value;
	bool on = false;

	if (!IsA(node, VariableSetStmt) || set->kind != VAR_SET_VALUE ||
		pg_strcasecmp(set->name, "standard_conforming_strings") != 0)
		return;
	value = linitial(set->args);
	if (!IsA(value, A_Const) || !IsA(&value->val, String) ||
		!parse_bool(strVal(&value->val), &on) || !on)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("standard_conforming_strings must be on"),
				errhint("Dump the table again with that setting on."));
}

/* Build the table from the CREATE TABLE at this position, and the statements around it. */
static void
ReadStatements(ScriptTable *table, int position)
{
	List *statements = table->script->statements;
	Statement *create = list_nth(statements, position);
	List *later = list_copy_tail(statements, position + 1);

	TablePointAt(table, create->first);
	table->name = castNode(CreateStmt, create->node)->relation;
	foreach_ptr(Statement, statement, statements)
	{
		CreateStmt *other = (CreateStmt *) statement->node;

		if (statement != create && IsA(other, CreateStmt) &&
			strcmp(other->relation->relname, table->name->relname) == 0)
			table->namesakes = lappend(table->namesakes, other->relation);
	}
	ReadCreate(table, castNode(CreateStmt, create->node));
	create->taken = true;
	foreach_ptr(Statement, statement, later)
	{
		TablePointAt(table, statement->first);
		statement->taken = ReadAddition(table, statement);
	}

	/* Comments and grants may name a sequence, which is known to be a column's only now. */
	TableReadSequences(table, statements);
	foreach_ptr(Statement, statement, later)
	{
		TablePointAt(table, statement->first);
		if (IsA(statement->node, CommentStmt))
			statement->taken = TableAddComment(table, (CommentStmt *) statement->node);
		else if (IsA(statement->node, GrantStmt))
			statement->taken = TableAddGrants(table, (GrantStmt *) statement->node);
	}
	foreach_ptr(Statement, statement, statements)
	{
		TablePointAt(table, statement->first);
		RefuseOtherStrings(statement->node);
		if (!statement->taken)
			WalkNoteLine(table->walk,
						 psprintf("%s is passed over",
								  GetCommandTagName(CreateCommandTag(statement->node))));
	}
}

static Schema *
Read(Walk *walk, Tree *source)
{
	Schema *schema = SchemaMake(NIL);
	ScriptTable table = {.walk = walk,
						 .script = ScriptParse(walk, source->text),
						 .schema = schema,
						 .columns = StringMapCreate(0),
						 .sequences = StringMapCreate(0),
						 .parts = StringMapCreate(0)};
	int position = ChooseTable(walk, table.script);

	AT_PLACE(WalkPlace(walk), "Correct the statement.", ReadStatements(&table, position));
	walk->line = 0;
	if (table.forcesRowSecurity && schema->fittings.rowSecurity == ROW_SECURITY_OFF)
		WalkNote(walk, "FORCE ROW LEVEL SECURITY without ENABLE is passed over");
	ImportCheckNames(walk, schema->fields);

	/* As from schema_of, a kind of object that the table lacks is stated as none. */
	memset(schema->managesObjects, true, sizeof(schema->managesObjects));
	schema->name = quote_qualified_identifier(table.name->schemaname, table.name->relname);
	return schema;
}

const Format SqlFormat = {"sql", Recognizes, Read, .chooses = true};
