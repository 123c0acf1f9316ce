/*
 * print.c
 *		A Step as SQL.
 *
 * Nothing is decided here, and nothing is looked up but the names of types, collations and
 * roles.  Every relation is qualified, so the text means the same under any search_path
 * that has pg_catalog first.
 *
 * Unquoted names (Target.part, Command.name, a rename's new name) and string literals are
 * quoted here.  Target.sql and all other texts are pasted in as they are.  That is safe
 * because the planner makes them only from quoted names and from what the server's deparser
 * prints, never from a document's own text.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "plan/print.h"
#include "schema/sequence.h"
#include "server/role.h"
#include "server/strings.h"
#include "types/collation.h"

/* Most commands are these words, with the command's name between them and its text after. */
static const struct
{
	const char *beforeName;
	const char *afterName;
	bool textIsName;
} commandWords[] = {
	[COMMAND_ADD_BARE_COLUMN] = {"ADD COLUMN ", " "},
	[COMMAND_DROP_COLUMN] = {"DROP COLUMN ", ""},
	[COMMAND_RENAME_COLUMN] = {"RENAME COLUMN ", " TO ", true},
	[COMMAND_SET_DEFAULT] = {"ALTER COLUMN ", " SET DEFAULT "},
	[COMMAND_DROP_DEFAULT] = {"ALTER COLUMN ", " DROP DEFAULT"},
	[COMMAND_SET_NOT_NULL] = {"ALTER COLUMN ", " SET NOT NULL"},
	[COMMAND_DROP_NOT_NULL] = {"ALTER COLUMN ", " DROP NOT NULL"},
	[COMMAND_DROP_EXPRESSION] = {"ALTER COLUMN ", " DROP EXPRESSION"},
	[COMMAND_DROP_IDENTITY] = {"ALTER COLUMN ", " DROP IDENTITY"},
	[COMMAND_SET_STORAGE] = {"ALTER COLUMN ", " SET STORAGE "},
	[COMMAND_SET_COMPRESSION] = {"ALTER COLUMN ", " SET COMPRESSION "},
	[COMMAND_SET_STATISTICS] = {"ALTER COLUMN ", " SET STATISTICS "},
	[COMMAND_SET_COLUMN_OPTIONS] = {"ALTER COLUMN ", " SET "},
	[COMMAND_ADD_CONSTRAINT] = {"ADD CONSTRAINT ", " "},
	[COMMAND_ADD_FOREIGN_KEY] = {"ADD CONSTRAINT ", " "},
	[COMMAND_PRIMARY_KEY_BY_INDEX] = {"ADD PRIMARY KEY USING INDEX ", ""},
	[COMMAND_UNIQUE_BY_INDEX] = {"ADD UNIQUE USING INDEX ", ""},
	[COMMAND_VALIDATE_CONSTRAINT] = {"VALIDATE CONSTRAINT ", ""},
	[COMMAND_RENAME_CONSTRAINT] = {"RENAME CONSTRAINT ", " TO ", true},
	[COMMAND_DROP_CONSTRAINT] = {"DROP CONSTRAINT ", ""},
	[COMMAND_REPLICA_IDENTITY] = {"REPLICA IDENTITY ", ""},
	[COMMAND_REPLICA_INDEX] = {"REPLICA IDENTITY USING INDEX ", ""},
	[COMMAND_CLUSTER_ON] = {"CLUSTER ON ", ""},
	[COMMAND_ENABLE_ROW_SECURITY] = {"ENABLE ROW LEVEL SECURITY", ""},
	[COMMAND_DISABLE_ROW_SECURITY] = {"DISABLE ROW LEVEL SECURITY", ""},
	[COMMAND_SET_OPTIONS] = {"SET ", ""},
	[COMMAND_RESET_OPTIONS] = {"RESET ", ""},
	[COMMAND_SET_PERSISTENCE] = {"SET ", ""},
	[COMMAND_INHERIT] = {"INHERIT ", ""},
	[COMMAND_NO_INHERIT] = {"NO INHERIT ", ""},
	[COMMAND_ATTACH_PARTITION] = {"ATTACH PARTITION ", ""},
	[COMMAND_DETACH_PARTITION] = {"DETACH PARTITION ", ""},
	[COMMAND_FORCE_ROW_SECURITY] = {"FORCE ROW LEVEL SECURITY", ""},
	[COMMAND_NO_FORCE_ROW_SECURITY] = {"NO FORCE ROW LEVEL SECURITY", ""},
	[COMMAND_DROP_ATTRIBUTE] = {"DROP ATTRIBUTE ", ""},
	[COMMAND_RENAME_ATTRIBUTE] = {"RENAME ATTRIBUTE ", " TO ", true},
	[COMMAND_ADD_LABEL] = {"ADD VALUE ", ""},
	[COMMAND_RENAME_LABEL] = {"RENAME VALUE ", ""},
	[COMMAND_DOMAIN_RULE] = {"", ""},
	[COMMAND_SEQUENCE_OPTIONS] = {"AS ", ""},
	[COMMAND_OWNED_BY] = {"OWNED BY ", ""},
	[COMMAND_OWNER_TO] = {"OWNER TO ", ""},
	[COMMAND_RENAME_TO] = {"RENAME TO ", "", true},
};

static const char *
Keyword(ObjectType type)
{
	switch (type)
	{
		case OBJECT_TABLE:
			return "TABLE";
		case OBJECT_FOREIGN_TABLE:
			return "FOREIGN TABLE";
		case OBJECT_VIEW:
			return "VIEW";
		case OBJECT_MATVIEW:
			return "MATERIALIZED VIEW";
		case OBJECT_INDEX:
			return "INDEX";
		case OBJECT_SEQUENCE:
			return "SEQUENCE";
		case OBJECT_TYPE:
			return "TYPE";
		case OBJECT_DOMAIN:
			return "DOMAIN";
		case OBJECT_FUNCTION:
			return "FUNCTION";
		case OBJECT_PROCEDURE:
			return "PROCEDURE";
		case OBJECT_ROUTINE:
			return "ROUTINE";
		case OBJECT_SCHEMA:
			return "SCHEMA";
		case OBJECT_EXTENSION:
			return "EXTENSION";
		case OBJECT_TABCONSTRAINT:
			return "CONSTRAINT";
		case OBJECT_TRIGGER:
			return "TRIGGER";
		case OBJECT_RULE:
			return "RULE";
		case OBJECT_POLICY:
			return "POLICY";
		default:
			elog(ERROR, "unexpected type of target %d", (int) type);
	}
}

/* Append the target as it is written after DROP or COMMENT ON. */
static void
AppendTarget(StringInfo sql, const Target *target)
{
	if (target->part == NULL)
		appendStringInfo(sql, "%s %s", Keyword(target->type), target->sql);
	else if (target->partType == OBJECT_COLUMN)
		appendStringInfo(sql, "COLUMN %s.%s", target->sql, quote_identifier(target->part));
	else
		appendStringInfo(sql, "%s %s ON %s", Keyword(target->partType),
						 quote_identifier(target->part), target->sql);
}

static void
AppendType(StringInfo sql, const Field *field)
{
	appendStringInfo(sql, "%s%s", TypeSql(field->type),
					 CollationClause(field->collationOid, field->type->sql));
}

static const char *
IdentityWords(const Field *field)
{
	return field->identity == ATTRIBUTE_IDENTITY_ALWAYS ? "GENERATED ALWAYS"
														: "GENERATED BY DEFAULT";
}

/* Append GENERATED ...  AS IDENTITY.  If the sequence is NULL, the server chooses its name. */
static void
AppendIdentity(StringInfo sql, const Field *field, const char *sequence)
{
	char *options = SequenceOptionsSql(field->sequence, false);

	if (sequence != NULL)
		options = psprintf(" SEQUENCE NAME %s%s", sequence, options);
	appendStringInfo(sql, "%s AS IDENTITY", IdentityWords(field));
	if (options[0] != '\0')
		appendStringInfo(sql, " (%s)", options + 1);
}

/*
 * Append a column as in CREATE TABLE.  A serial for which the plan names no sequence is
 * printed with the type serial, so that the server creates one.
 */
static void
AppendColumn(StringInfo sql, const Field *field, const char *sequence)
{
	bool serial = field->type->serial && sequence == NULL;

	appendStringInfo(sql, "%s ", FieldSql(field));
	if (serial)
		appendStringInfoString(sql, SqlTypeSerialName(field->type->sql.oid));
	else
		AppendType(sql, field);

	if (field->generatedSql != NULL)
		appendStringInfo(sql, " GENERATED ALWAYS AS (%s) %s", field->generatedSql,
						 field->virtual ? "VIRTUAL" : "STORED");
	else if (field->identity != '\0')
	{
		appendStringInfoChar(sql, ' ');
		AppendIdentity(sql, field, sequence);
	}
	else if (sequence != NULL || field->defaultSql != NULL)
		appendStringInfo(sql, " DEFAULT %s",
						 sequence != NULL ? SequenceNextvalSql(sequence) : field->defaultSql);
	if (FieldIsNotNull(field) && !serial && field->identity == '\0')
		appendStringInfoString(sql, " NOT NULL");
}

static void
AppendPlainCommand(StringInfo sql, const Command *command)
{
	Assert(commandWords[command->kind].beforeName != NULL);
	appendStringInfo(sql, "%s%s%s", commandWords[command->kind].beforeName,
					 command->name != NULL ? quote_identifier(command->name) : "",
					 commandWords[command->kind].afterName);
	if (command->text != NULL)
		appendStringInfoString(sql, commandWords[command->kind].textIsName
										? quote_identifier(command->text)
										: command->text);
}

/* Append one command.  In a CREATE statement, a column or attribute has no ADD before it. */
static void
AppendCommand(StringInfo sql, const Command *command, bool creating)
{
	const char *name = command->name != NULL ? quote_identifier(command->name) : "";

	switch (command->kind)
	{
		case COMMAND_ADD_COLUMN:
			appendStringInfoString(sql, creating ? "" : "ADD COLUMN ");
			AppendColumn(sql, command->field, command->text);
			break;
		case COMMAND_ADD_ATTRIBUTE:
			appendStringInfo(sql, "%s%s ", creating ? "" : "ADD ATTRIBUTE ", name);
			AppendType(sql, command->field);
			break;
		case COMMAND_SET_TYPE:
			appendStringInfo(sql, "ALTER COLUMN %s TYPE ", name);
			AppendType(sql, command->field);
			if (command->text != NULL)
				appendStringInfo(sql, " USING %s", command->text);
			break;
		case COMMAND_ADD_IDENTITY:
			appendStringInfo(sql, "ALTER COLUMN %s ADD ", name);
			AppendIdentity(sql, command->field, command->text);
			break;
		case COMMAND_SET_IDENTITY:
			appendStringInfo(sql, "ALTER COLUMN %s SET %s", name, IdentityWords(command->field));
			break;
		case COMMAND_FIRE_TRIGGER:
		case COMMAND_FIRE_RULE:
			appendStringInfo(sql, "%s %s %s", command->text,
							 command->kind == COMMAND_FIRE_RULE ? "RULE" : "TRIGGER", name);
			break;
		default:
			AppendPlainCommand(sql, command);
	}
}

static void
AppendCommands(StringInfo sql, const Step *step)
{
	foreach_ptr(Command, command, step->commands)
	{
		if (foreach_current_index(command) > 0)
			appendStringInfoString(sql, ", ");
		AppendCommand(sql, command, step->kind != STEP_ALTER);
	}
}

static void
AppendGrant(StringInfo sql, const Step *step)
{
	bool revoke = step->kind == STEP_REVOKE;

	Assert(step->privileges != NIL);
	appendStringInfoString(sql, !revoke				? "GRANT "
								: step->grantOption ? "REVOKE GRANT OPTION FOR "
													: "REVOKE ");
	foreach_ptr(char, privilege, step->privileges)
	{
		appendStringInfo(sql, "%s%s", foreach_current_index(privilege) > 0 ? ", " : "", privilege);
		if (step->target.part != NULL)
			appendStringInfo(sql, " (%s)", quote_identifier(step->target.part));
	}
	appendStringInfo(sql, " ON %s%s %s %s%s",
					 step->target.type == OBJECT_TYPE || !TargetIsRelation(&step->target)
						 ? psprintf("%s ", Keyword(step->target.type))
						 : "",
					 step->target.sql, revoke ? "FROM" : "TO", step->text,
					 step->grantOption && !revoke ? " WITH GRANT OPTION" : "");
}

/*
 * Append a query that moves a sequence past a column's values.  HAVING leaves the sequence
 * alone if it is past them already, or if there are none.
 */
static void
AppendAdvance(StringInfo sql, const Step *step)
{
	char *last =
		psprintf("%s(%s)", step->descending ? "min" : "max", quote_identifier(step->target.part));

	appendStringInfo(sql, "SELECT setval(%s, %s) FROM %s HAVING %s %s (SELECT last_value FROM %s)",
					 quote_literal_cstr(step->text), last, step->target.sql, last,
					 step->descending ? "<=" : ">=", step->text);
}

static void
AppendCreate(StringInfo sql, const Step *step)
{
	const Target *target = &step->target;

	switch (step->kind)
	{
		case STEP_CREATE_TABLE:
			appendStringInfo(sql, "CREATE %sTABLE %s (", step->unlogged ? "UNLOGGED " : "",
							 target->sql);
			AppendCommands(sql, step);
			appendStringInfo(sql, ")%s", step->clauses);
			break;
		case STEP_CREATE_PARTITION:
			appendStringInfo(sql, "CREATE %sTABLE %s PARTITION OF %s%s",
							 step->unlogged ? "UNLOGGED " : "", target->sql, step->text,
							 step->clauses);
			break;
		case STEP_CREATE_TYPE:
			appendStringInfo(sql, "CREATE TYPE %s AS (", target->sql);
			AppendCommands(sql, step);
			appendStringInfoChar(sql, ')');
			break;
		case STEP_CREATE_ENUM:
			appendStringInfo(sql, "CREATE TYPE %s AS ENUM (%s)", target->sql, step->text);
			break;
		case STEP_CREATE_SCHEMA:
		case STEP_CREATE_EXTENSION:
			appendStringInfo(sql, "CREATE %s %s", Keyword(target->type), target->sql);
			if (step->text != NULL)
				appendStringInfo(sql, " SCHEMA %s", step->text);
			break;
		case STEP_CREATE_DOMAIN:
		case STEP_CREATE_SEQUENCE:
			appendStringInfo(sql, "CREATE %s%s %s AS %s", step->unlogged ? "UNLOGGED " : "",
							 Keyword(target->type), target->sql, step->text);
			break;
		case STEP_CREATE_VIEW:
		case STEP_REPLACE_VIEW:
			appendStringInfo(sql, "CREATE %s%s %s%s AS %s%s",
							 step->kind == STEP_REPLACE_VIEW ? "OR REPLACE " : "",
							 Keyword(target->type), target->sql, step->clauses, step->text,
							 target->type == OBJECT_MATVIEW ? " WITH NO DATA" : "");
			break;
		case STEP_CREATE_INDEX:
		case STEP_CREATE_INDEX_CONCURRENTLY:
			appendStringInfo(sql, "CREATE %sINDEX %s%s ON %s %s", step->unique ? "UNIQUE " : "",
							 step->kind == STEP_CREATE_INDEX ? "" : "CONCURRENTLY ",
							 quote_identifier(target->part), target->sql, step->text);
			break;
		case STEP_CREATE_POLICY:
			appendStringInfoString(sql, "CREATE ");
			AppendTarget(sql, target);
			appendStringInfo(sql, " %s", step->text);
			break;
		default:
			elog(ERROR, "unexpected kind of step %d", (int) step->kind);
	}
}

static void
AppendStatement(StringInfo sql, const Step *step)
{
	const Target *target = &step->target;

	switch (step->kind)
	{
		case STEP_RESTORE:
		case STEP_CREATE_FUNCTION:
			appendStringInfoString(sql, step->text);
			break;
		case STEP_ALTER:
			appendStringInfo(
				sql, "ALTER %s %s%s ",
				Keyword(target->type == OBJECT_FOREIGN_TABLE ? OBJECT_TABLE : target->type),
				target->only ? "ONLY " : "", target->sql);
			AppendCommands(sql, step);
			break;
		case STEP_DROP:
			appendStringInfoString(sql, "DROP ");
			AppendTarget(sql, target);
			break;
		case STEP_DROP_CONCURRENTLY:
			appendStringInfo(sql, "DROP INDEX CONCURRENTLY %s", target->sql);
			break;
		case STEP_COMMENT:
			appendStringInfoString(sql, "COMMENT ON ");
			AppendTarget(sql, target);
			appendStringInfo(sql, " IS %s",
							 step->text != NULL ? quote_literal_cstr(step->text) : "NULL");
			break;
		case STEP_GRANT:
		case STEP_REVOKE:
			AppendGrant(sql, step);
			break;
		case STEP_REVOKE_ALL:
			appendStringInfo(sql, "REVOKE ALL ON %s FROM %s", target->sql, step->text);
			break;
		case STEP_REFRESH:
			appendStringInfo(sql, "REFRESH MATERIALIZED VIEW %s", target->sql);
			break;
		case STEP_COPY_POSITION:
			appendStringInfo(sql, "SELECT setval(%s, last_value, is_called) FROM %s",
							 quote_literal_cstr(target->sql), step->text);
			break;
		case STEP_ADVANCE_SEQUENCE:
			AppendAdvance(sql, step);
			break;
		case STEP_BACKFILL:
			appendStringInfo(sql, "UPDATE %s SET %s = %s", target->sql,
							 quote_identifier(target->part), step->text);
			if (step->onlyNull)
				appendStringInfo(sql, " WHERE %s IS NOT DISTINCT FROM NULL",
								 quote_identifier(target->part));
			break;
		case STEP_COPY:
		case STEP_SWAP:
			/*
			 * This stops a script, which would otherwise go on to rewrite the table under a lock.
			 */
			appendStringInfoString(
				sql, "DO $$BEGIN RAISE 'only CALL reconcile.deploy can run this step'; END$$");
			break;
		case STEP_MARK_APPLIED:
			appendStringInfo(sql, "CALL reconcile.mark_applied(%s, %s, %s, once => true)",
							 quote_literal_cstr(target->sql), quote_literal_cstr(target->part),
							 quote_literal_cstr(step->text));
			break;
		case STEP_RUN_BLOCK:
			appendStringInfo(sql, "DO %s", quote_literal_cstr(step->text));
			break;
		default:
			AppendCreate(sql, step);
	}
}

/*
 * The step's statements: its own is in the middle, between any that lift and restore forced row
 * security.  For a step with a grantor, the caller must become that role first.
 */
List *
StepStatements(const Step *step)
{
	StringInfoData sql;
	List *statements;

	initStringInfo(&sql);
	if (step->statement != NULL)
		appendStringInfoString(&sql, step->statement);
	else
		AppendStatement(&sql, step);
	statements = list_make1(sql.data);
	foreach_ptr(char, table, step->unforced)
	{
		statements =
			lcons(psprintf("ALTER TABLE %s NO FORCE ROW LEVEL SECURITY", table), statements);
		statements =
			lappend(statements, psprintf("ALTER TABLE %s FORCE ROW LEVEL SECURITY", table));
	}
	return statements;
}

char *
StepSql(const Step *step)
{
	return StringsJoin(StepStatements(step), ";\n");
}

/*
 * StepSql for a script, which must spell out what the runner does by itself: switch to the grantor
 * and back, have an UPDATE fail rather than miss hidden rows, and run the deferred checks that it
 * leaves, which would stop the next ALTER TABLE.
 */
char *
StepScriptSql(const Step *step)
{
	List *statements = StepStatements(step);

	if (step->kind == STEP_BACKFILL)
	{
		ListCell *update = list_nth_cell(statements, list_length(step->unforced));

		lfirst(update) = psprintf(
			"SET LOCAL row_security = off;\n%s;\nSET CONSTRAINTS ALL IMMEDIATE;\nSET LOCAL row_security = on",
			(char *) lfirst(update));
	}
	if (OidIsValid(step->grantor))
		statements =
			list_make3(psprintf("SET LOCAL ROLE %s", RoleSql(step->grantor)), StepSql(step),
					   psprintf("SET LOCAL ROLE %s",
								quote_literal_cstr(GetConfigOption("role", false, false))));
	return StringsJoin(statements, ";\n");
}

/* Print the step now, and keep that text, since the types that it names may cease to exist. */
void
StepFreeze(Step *step)
{
	step->statement = list_nth(StepStatements(step), list_length(step->unforced));
}
