/*
 * sql_fittings.c
 *		What a script says of its table beside columns, constraints and indexes.
 *
 * A key such as "triggers" or "grants" is in the document only if the script has something for
 * it, since a script may well leave those to another.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/formatting.h"

#include "compat.h"
#include "formats/sql_table.h"

/* Return the table's Fittings, and put this key into the document. */
static Fittings *
Manage(Schema *schema, FittingKey key)
{
	schema->fittings.manages[key] = true;
	return &schema->fittings;
}

/* Add storage parameters.  In jsonb the last of two equal keys wins, as the later SET does. */
void
TableSetOptions(ScriptTable *table, List *options)
{
	foreach_node(DefElem, option, options)
	{
		Fittings *fittings;

		/* Old dumps say WITH (oids = false), which the server ignores too. */
		if (strcmp(option->defname, "oids") == 0)
		{
			WalkNoteLine(table->walk, "the option oids is passed over");
			continue;
		}
		if (option->arg == NULL)
			option->arg = (Node *) makeString("true");
		fittings = Manage(table->schema, FITTING_OPTIONS);
		fittings->options = lappend(fittings->options, option);
	}
}

static bool
SetFiring(ScriptTable *table, const char *name, char firing)
{
	Attachment *trigger = TablePart(table, OBJECT_TRIGGER, name);

	if (trigger != NULL)
		trigger->firing = firing;
	return trigger != NULL;
}

/* Apply a command of ALTER TABLE.  Return false if it is not about the fittings. */
bool
TableAlterFitting(ScriptTable *table, const AlterTableCmd *command)
{
	Schema *schema = table->schema;
	ReplicaIdentityStmt *identity = (ReplicaIdentityStmt *) command->def;

	switch (command->subtype)
	{
		case AT_SetRelOptions:
			TableSetOptions(table, (List *) command->def);
			return true;
		case AT_SetLogged:
		case AT_SetUnLogged:
			Manage(schema, FITTING_UNLOGGED)->unlogged = command->subtype == AT_SetUnLogged;
			return true;
		case AT_ReplicaIdentity:
			Manage(schema, FITTING_REPLICA_IDENTITY)->replicaIdentity = identity->identity_type;
			schema->fittings.replicaIndex = identity->name;
			return true;
		case AT_EnableRowSecurity:
			Manage(schema, FITTING_ROW_SECURITY)->rowSecurity =
				table->forcesRowSecurity ? ROW_SECURITY_FORCED : ROW_SECURITY_ON;
			return true;
		case AT_ForceRowSecurity:
			table->forcesRowSecurity = true;
			if (schema->fittings.rowSecurity == ROW_SECURITY_ON)
				schema->fittings.rowSecurity = ROW_SECURITY_FORCED;
			return true;
		case AT_EnableTrig:
			return SetFiring(table, command->name, TRIGGER_FIRES_ON_ORIGIN);
		case AT_EnableAlwaysTrig:
			return SetFiring(table, command->name, TRIGGER_FIRES_ALWAYS);
		case AT_EnableReplicaTrig:
			return SetFiring(table, command->name, TRIGGER_FIRES_ON_REPLICA);
		case AT_DisableTrig:
			return SetFiring(table, command->name, TRIGGER_DISABLED);
		default:
			return false;
	}
}

static void
Attach(ScriptTable *table, AttachmentKind kind, char *name, char *definition)
{
	bool trigger = kind == ATTACHMENT_TRIGGER;
	Fittings *fittings = Manage(table->schema, trigger ? FITTING_TRIGGERS : FITTING_ROW_POLICIES);
	Attachment *attachment = palloc0(sizeof(Attachment));

	*attachment = (Attachment){kind, name, definition};
	TableAddPart(table, trigger ? OBJECT_TRIGGER : OBJECT_POLICY, name, attachment);
	fittings->attachments = lappend(fittings->attachments, attachment);
}

/*
 * The definition leaves out "ON table", so that the document serves for a table of any name.
 * Only a constraint trigger must be a whole statement.
 */
void
TableAddTrigger(ScriptTable *table, const Statement *statement)
{
	CreateTrigStmt *trigger = (CreateTrigStmt *) statement->node;
	Script *script = table->script;
	int name = ScriptFind(script, statement->first, "trigger") + 1;
	int events = ScriptNameEnd(script, script->tokens[name].start);
	int rest = ScriptNameEnd(script, trigger->relation->location);
	int on = ScriptTokenAt(script, trigger->relation->location) - 1;

	Attach(table, ATTACHMENT_TRIGGER, trigger->trigname,
		   trigger->isconstraint ? ScriptText(script, statement->first, statement->end)
								 : psprintf("%s %s", ScriptText(script, events, on),
											ScriptText(script, rest, statement->end)));
}

void
TableAddPolicy(ScriptTable *table, const Statement *statement)
{
	CreatePolicyStmt *policy = (CreatePolicyStmt *) statement->node;
	int rest = ScriptNameEnd(table->script, policy->table->location);

	/* A definition cannot be empty, and FOR ALL is what a policy without clauses means. */
	Attach(table, ATTACHMENT_POLICY, policy->policy_name,
		   rest < statement->end ? ScriptText(table->script, rest, statement->end) : "FOR ALL");
}

/* Return the Schema of the table or of one of its sequences, or NULL for another relation. */
static Schema *
PartsOf(ScriptTable *table, const RangeVar *name)
{
	Field *owner =
		TableHasInSchema(table, name) ? StringMapGet(table->sequences, name->relname) : NULL;

	if (TableIs(table, name))
		return table->schema;
	return owner != NULL ? TableSequenceParts(owner) : NULL;
}

/* Add one Grant for the privileges on the whole relation, and one for each on some columns. */
static void
AddGrants(ScriptTable *table, Schema *parts, const GrantStmt *statement, char *role)
{
	Fittings *fittings = Manage(parts, FITTING_GRANTS);
	List *privileges =
		statement->privileges != NIL ? statement->privileges : list_make1(makeNode(AccessPriv));
	Grant *whole = NULL;

	foreach_node(AccessPriv, privilege, privileges)
	{
		Grant *grant = privilege->cols == NIL ? whole : NULL;
		char *name = privilege->priv_name != NULL ? privilege->priv_name : "all";

		/* Roles times privileges times columns can be far more than the script is long. */
		WalkKeep(table->walk, role);
		if (grant == NULL)
		{
			grant = palloc(sizeof(Grant));
			*grant = (Grant){role, .grantable = statement->grant_option};
			fittings->grants = lappend(fittings->grants, grant);
			SchemaCheckFieldCount(list_length(fittings->grants));
		}
		grant->privileges =
			lappend(grant->privileges, WalkKeep(table->walk, asc_toupper(name, strlen(name))));
		foreach_node(String, column, privilege->cols)
			grant->columns = lappend(grant->columns, WalkKeep(table->walk, strVal(column)));
		if (privilege->cols == NIL)
			whole = grant;
	}
}

/* Take GRANT on the table or its sequences.  Return false if any of it is for something else. */
bool
TableAddGrants(ScriptTable *table, const GrantStmt *statement)
{
	bool whole = statement->is_grant;

	if (statement->targtype != ACL_TARGET_OBJECT ||
		(statement->objtype != OBJECT_TABLE && statement->objtype != OBJECT_SEQUENCE))
		return false;
	foreach_node(RangeVar, name, statement->objects)
	{
		Schema *parts = PartsOf(table, name);

		whole &= parts != NULL;
		if (parts != NULL && !statement->is_grant && parts->fittings.grants != NIL)
			TableRefuse("REVOKE after GRANT");
		foreach_node(RoleSpec, role,
					 parts != NULL && statement->is_grant ? statement->grantees : NIL)
		{
			WalkSpend(table->walk, 0);
			if (role->roletype == ROLESPEC_CSTRING || role->roletype == ROLESPEC_PUBLIC)
				AddGrants(table, parts, statement,
						  role->roletype == ROLESPEC_PUBLIC ? "public" : role->rolename);
			else
				whole = false;
		}
	}
	return whole;
}

/* Return where the description of the object that a COMMENT names is kept, or NULL. */
static char **
DescriptionOf(ScriptTable *table, ObjectType type, List *name)
{
	char *last = strVal(llast(name));
	bool ofTable = type != OBJECT_TABLE && type != OBJECT_SEQUENCE && type != OBJECT_INDEX;
	Schema *parts;
	void *part;

	if (ofTable ? !TableIsNamed(table, list_delete_last(list_copy(name)))
				: !TableHasInSchema(table, makeRangeVarFromNameList(name)))
		return NULL;
	if (type == OBJECT_COLUMN)
		return &TableColumn(table, last)->description;
	if (type == OBJECT_TABLE || type == OBJECT_SEQUENCE)
	{
		if ((parts = PartsOf(table, makeRangeVarFromNameList(name))) == NULL)
			return NULL;
		parts->managesDescription = true;
		return &parts->description;
	}
	if ((part = TablePart(table, type, last)) == NULL)
		return NULL;
	if (type == OBJECT_TRIGGER || type == OBJECT_POLICY)
		return &((Attachment *) part)->description;
	return &((TableObject *) part)->description;
}

/* Take a COMMENT.  Return false if it is on something that the document does not hold. */
bool
TableAddComment(ScriptTable *table, const CommentStmt *statement)
{
	ObjectType type = statement->objtype;
	char **description;

	if (type != OBJECT_TABLE && type != OBJECT_COLUMN && type != OBJECT_SEQUENCE &&
		type != OBJECT_INDEX && type != OBJECT_TABCONSTRAINT && type != OBJECT_TRIGGER &&
		type != OBJECT_POLICY)
		return false;
	description = DescriptionOf(table, type, castNode(List, statement->object));

	/* An empty comment is none. */
	if (description != NULL)
		*description = StringsSame(statement->comment, "") ? NULL : statement->comment;
	return description != NULL;
}
