/*
 * attachment.c
 *		Parsing and printing triggers and row policies.
 *
 * As with indexes, the server prints only those that exist.  So a definition is parsed as a
 * statement that is never run, and printed from the tree; both sides of a comparison go through
 * that printer.
 *
 * A definition is a whole CREATE statement, or the part after the name.  That part may leave out
 * "ON table", so that one document serves for tables of any name.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "parser/parse_func.h"
#include "parser/scanner.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/attachment.h"
#include "schema/definition.h"
#include "schema/row_expression.h"
#include "server/errors.h"
#include "server/role.h"
#include "server/session.h"

const char *
AttachmentKindName(AttachmentKind kind)
{
	return kind == ATTACHMENT_TRIGGER ? "trigger" : "policy";
}

/* The hint of an error in a definition. */
const char *
AttachmentHint(AttachmentKind kind)
{
	return kind == ATTACHMENT_TRIGGER
			   ? "Write one CREATE TRIGGER, or a name and a definition such as \"BEFORE UPDATE FOR EACH ROW EXECUTE FUNCTION touch()\"."
			   : "Write one CREATE POLICY, or a name and a definition such as \"FOR SELECT USING (owner = current_user)\".";
}

/* Does this keyword or comma stand at the start of the text? */
static bool
StartsWith(const char *text, const char *word)
{
	size_t length = strlen(word);

	return pg_strncasecmp(text, word, length) == 0 &&
		   (word[0] == ',' || !(isalnum((unsigned char) text[length]) || text[length] == '_'));
}

/* Does it join two of a trigger's events or columns? */
static bool
IsJoiner(const char *token)
{
	return StartsWith(token, "OF") || StartsWith(token, "OR") || StartsWith(token, ",");
}

/* Where "ON table" belongs in the part after the name: first, or after a trigger's events. */
static const char *
TablePosition(AttachmentKind kind, List *tokens)
{
	if (kind == ATTACHMENT_POLICY)
		return linitial(tokens);
	for (int i = 2; i < list_length(tokens); i++)
		if (!IsJoiner(list_nth(tokens, i)) && !IsJoiner(list_nth(tokens, i - 1)))
			return list_nth(tokens, i);
	return llast(tokens);
}

/* Parse the definition as a whole statement, which is on this table if it names none. */
Node *
AttachmentParseRaw(const Attachment *attachment, const char *table)
{
	bool trigger = attachment->kind == ATTACHMENT_TRIGGER;
	NodeTag tag = trigger ? T_CreateTrigStmt : T_CreatePolicyStmt;
	const char *sql = attachment->definition;
	List *tokens = SessionTokens(sql);
	const char *rest = TablePosition(attachment->kind, tokens);

	if (StartsWith(linitial(tokens), "CREATE"))
		return DefinitionParseAfter("", sql, tag);
	if (attachment->name == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the %s has no name", AttachmentKindName(attachment->kind)));
	if (!StartsWith(rest, "ON"))
		sql = psprintf("%s ON %s %s", pnstrdup(sql, rest - sql), table, rest);
	return DefinitionParseAfter(psprintf("CREATE %s %s", trigger ? "TRIGGER" : "POLICY",
										 quote_identifier(attachment->name)),
								sql, tag);
}

/* Check the definition's syntax, and return the name that it or the key "name" gives. */
char *
AttachmentName(const Attachment *attachment)
{
	Node *statement;
	char *name;

	if (attachment->name != NULL)
		NameCheckLength(attachment->name);
	statement = AttachmentParseRaw(attachment, "t");
	name = IsA(statement, CreateTrigStmt) ? ((CreateTrigStmt *) statement)->trigname
										  : ((CreatePolicyStmt *) statement)->policy_name;
	if (attachment->name != NULL && strcmp(name, attachment->name) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the definition has another name, \"%s\"", name),
				errhint("Give the name only once."));
	return name;
}

static void
CheckTable(const NamedRelation *table, const RangeVar *named)
{
	if (strcmp(named->relname, table->name) != 0 ||
		(named->schemaname != NULL &&
		 LookupNamespaceNoError(named->schemaname) != table->namespace))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("it is defined on %s, not on %s",
				   quote_qualified_identifier(named->schemaname, named->relname), table->sql),
			errhint(
				"Correct the table's name, or write only the part after the name, without ON."));
}

static char *
EventsSql(const Scope *scope, const CreateTrigStmt *trigger, TextSource source)
{
	List *events = NIL;
	List *columns = NIL;

	foreach_node(String, column, trigger->columns)
		columns = lappend(columns, pstrdup(FieldSql(ScopeColumn(scope, strVal(column), source))));
	if (trigger->events & TRIGGER_TYPE_INSERT)
		events = lappend(events, "INSERT");
	if (trigger->events & TRIGGER_TYPE_DELETE)
		events = lappend(events, "DELETE");
	if (trigger->events & TRIGGER_TYPE_UPDATE)
		events =
			lappend(events, columns != NIL ? psprintf("UPDATE OF %s", StringsJoin(columns, ", "))
										   : "UPDATE");
	if (trigger->events & TRIGGER_TYPE_TRUNCATE)
		events = lappend(events, "TRUNCATE");
	return StringsJoin(events, " OR ");
}

static char *
CallSql(const CreateTrigStmt *trigger)
{
	Oid function = LookupFuncName(trigger->funcname, 0, NULL, false);
	List *arguments = NIL;

	foreach_node(String, argument, trigger->args)
		arguments = lappend(arguments, quote_literal_cstr(strVal(argument)));
	return psprintf("%s(%s)", NameQualify(get_func_namespace(function), get_func_name(function)),
					StringsJoin(arguments, ", "));
}

static char *
ConditionSql(const Scope *scope, Node *raw, TextSource source, ParseExprKind kind)
{
	return RowExpressionTransform(scope, raw, source, kind, NULL)->sql;
}

static void
PrintTrigger(StringInfo sql, const Scope *scope, const CreateTrigStmt *trigger, TextSource source)
{
	List *transitions = NIL;

	appendStringInfo(sql, "CREATE %sTRIGGER %s %s %s ON %s",
					 trigger->isconstraint ? "CONSTRAINT " : "",
					 quote_identifier(trigger->trigname),
					 trigger->timing == TRIGGER_TYPE_BEFORE	 ? "BEFORE"
					 : trigger->timing == TRIGGER_TYPE_AFTER ? "AFTER"
															 : "INSTEAD OF",
					 EventsSql(scope, trigger, source), scope->relation->sql);
	if (trigger->constrrel != NULL)
		appendStringInfo(sql, " FROM %s",
						 RelationSql(RangeVarGetRelid(trigger->constrrel, AccessShareLock, false)));
	if (trigger->deferrable)
		appendStringInfo(sql, " DEFERRABLE%s", trigger->initdeferred ? " INITIALLY DEFERRED" : "");
	foreach_node(TriggerTransition, transition, trigger->transitionRels)
		transitions =
			lappend(transitions, psprintf("%s %s AS %s", transition->isNew ? "NEW" : "OLD",
										  transition->isTable ? "TABLE" : "ROW",
										  quote_identifier(transition->name)));
	StringsSort(transitions);
	if (transitions != NIL)
		appendStringInfo(sql, " REFERENCING %s", StringsJoin(transitions, " "));
	appendStringInfo(sql, " FOR EACH %s", trigger->row ? "ROW" : "STATEMENT");
	if (trigger->whenClause != NULL)
		appendStringInfo(sql, " WHEN (%s)",
						 ConditionSql(scope, trigger->whenClause, source, EXPR_KIND_TRIGGER_WHEN));
	appendStringInfo(sql, " EXECUTE FUNCTION %s", CallSql(trigger));
}

static void
PrintPolicy(StringInfo sql, const Scope *scope, const CreatePolicyStmt *policy, TextSource source)
{
	List *roles = NIL;

	foreach_node(RoleSpec, role, policy->roles)
	{
		char *name = pstrdup(RoleSql(
			role->roletype == ROLESPEC_PUBLIC ? ACL_ID_PUBLIC : get_rolespec_oid(role, false)));

		if (!StringsContain(roles, name))
			roles = lappend(roles, name);
	}

	/* The server stores no other role beside PUBLIC, which includes them all. */
	if (StringsContain(roles, "PUBLIC"))
		roles = list_make1("PUBLIC");
	StringsSort(roles);
	appendStringInfo(sql, "AS %s FOR %s TO %s", policy->permissive ? "PERMISSIVE" : "RESTRICTIVE",
					 asc_toupper(policy->cmd_name, strlen(policy->cmd_name)),
					 StringsJoin(roles, ", "));
	if (policy->qual != NULL)
		appendStringInfo(sql, " USING (%s)",
						 ConditionSql(scope, policy->qual, source, EXPR_KIND_POLICY));
	if (policy->with_check != NULL)
		appendStringInfo(sql, " WITH CHECK (%s)",
						 ConditionSql(scope, policy->with_check, source, EXPR_KIND_POLICY));
}

static char *
Print(const Scope *scope, const Attachment *attachment, TextSource source)
{
	Node *statement = AttachmentParseRaw(attachment, scope->relation->sql);
	int level = ExpressionPinFor(source);
	StringInfoData sql;

	initStringInfo(&sql);
	if (source == TEXT_REQUESTED)
		CheckTable(scope->relation, IsA(statement, CreateTrigStmt)
										? ((CreateTrigStmt *) statement)->relation
										: ((CreatePolicyStmt *) statement)->table);
	if (IsA(statement, CreateTrigStmt))
		PrintTrigger(&sql, scope, (CreateTrigStmt *) statement, source);
	else
		PrintPolicy(&sql, scope, (CreatePolicyStmt *) statement, source);
	SessionUnpin(level);
	return sql.data;
}

/*
 * The definition as printed over the scope's columns: a trigger's whole statement, or a policy's
 * text from AS on.  An error names the attachment.
 */
char *
AttachmentSql(const Scope *scope, const Attachment *attachment, TextSource source)
{
	char *sql;

	AT_TEXT(psprintf("invalid %s \"%s\"", AttachmentKindName(attachment->kind), attachment->name),
			NULL, sql = Print(scope, attachment, source));
	return sql;
}

/* A text that two printed definitions share if they mean the same; see ExpressionKey. */
static char *
KeyOf(const Scope *scope, const Attachment *attachment, char *printed)
{
	Attachment copy = *attachment;

	for (int round = 0; round < MAX_PRINT_ROUNDS; round++)
	{
		copy.definition = printed;
		printed = AttachmentSql(scope, &copy, TEXT_PRINTED);
		if (strcmp(printed, copy.definition) == 0)
			break;
	}
	return printed;
}

/* The attachment in the list that has this one's kind and name, or NULL. */
const Attachment *
AttachmentFind(List *attachments, const Attachment *like)
{
	foreach_ptr(Attachment, attachment, attachments)
		if (attachment->kind == like->kind && strcmp(attachment->name, like->name) == 0)
			return attachment;
	return NULL;
}

typedef struct Reparse
{
	const Scope *scope;
	const Attachment *attachment;
	char *key;
} Reparse;

static bool
RunReparse(void *arg)
{
	Reparse *reparse = arg;

	reparse->key = KeyOf(reparse->scope, reparse->attachment, reparse->attachment->definition);
	return true;
}

/* An actual definition that does not fit the new columns differs from any that does. */
bool
AttachmentsSame(const Scope *scope, const Attachment *actual, const Attachment *final)
{
	Reparse reparse = {scope, actual, NULL};

	if (strcmp(actual->definition, final->definition) == 0)
		return true;
	ErrorCatchInput(RunReparse, &reparse);
	return StringsSame(reparse.key, KeyOf(scope, final, final->definition));
}
