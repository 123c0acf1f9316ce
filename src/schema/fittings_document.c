/*
 * fittings_document.c
 *		A table's Fittings, from and to the keys of its document.
 *
 * As in document_read.c, only the form is checked, and nothing is looked up in the catalog.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"

#include "compat.h"
#include "schema/attachment.h"
#include "schema/fittings_document.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/strings.h"

static const char *const fittingKeys[] = {FITTING_KEYS};

StaticAssertDecl(lengthof(fittingKeys) == NUM_FITTING_KEYS, "each FittingKey needs its name");

/* A value that a key may have.  A list of them ends with a NULL word. */
typedef struct Choice
{
	const char *word;
	int value;
} Choice;

static const Choice firings[] = {{"true", TRIGGER_FIRES_ON_ORIGIN},
								 {"false", TRIGGER_DISABLED},
								 {"always", TRIGGER_FIRES_ALWAYS},
								 {"replica", TRIGGER_FIRES_ON_REPLICA},
								 {NULL}};
static const Choice rowSecurities[] = {{"true", ROW_SECURITY_ON},
									   {"false", ROW_SECURITY_OFF},
									   {"forced", ROW_SECURITY_FORCED},
									   {NULL}};
static const Choice replicaIdentities[] = {{"default", REPLICA_IDENTITY_DEFAULT},
										   {"full", REPLICA_IDENTITY_FULL},
										   {"nothing", REPLICA_IDENTITY_NOTHING},
										   {NULL}};

static int
ReadChoice(const Place *place, const Choice *choices, const char *hint)
{
	char *word = PlaceScalar(place);

	while (choices->word != NULL && pg_strcasecmp(choices->word, word) != 0)
		choices++;
	if (choices->word == NULL)
		PlaceError(place, psprintf("unknown value \"%s\"", word), hint);
	return choices->value;
}

static void
WriteChoice(JsonBuilder *json, const char *key, const Choice *choices, int value)
{
	while (choices->value != value)
		choices++;
	if (strcmp(choices->word, "true") == 0 || strcmp(choices->word, "false") == 0)
		JsonAddBool(json, key, choices->word[0] == 't');
	else
		JsonAddString(json, key, choices->word);
}

/* A trigger or policy is an object, or just its CREATE statement. */
static Attachment *
ReadAttachment(const Place *place, AttachmentKind kind)
{
	static const char *const keys[][5] = {
		[ATTACHMENT_TRIGGER] = {"name", "definition", "description", "enabled"},
		[ATTACHMENT_POLICY] = {"name", "definition", "description"}};
	Attachment *attachment = palloc0(sizeof(Attachment));

	attachment->kind = kind;
	if (place->value->type == jbvString)
		attachment->definition = PlaceName(place);
	foreach_ptr(JsonMember, member, attachment->definition == NULL ? PlaceObject(place) : NIL)
	{
		Place at = MEMBER_PLACE(place, member);
		const char *key = keys[kind][PlaceKey(&at, keys[kind])];

		if (at.value->type == jbvNull)
			continue;
		if (strcmp(key, "name") == 0)
			attachment->name = PlaceName(&at);
		else if (strcmp(key, "definition") == 0)
			attachment->definition = PlaceName(&at);
		else if (strcmp(key, "description") == 0)
			attachment->description = PlaceString(&at);
		else
			attachment->firing =
				(char) ReadChoice(&at, firings, "Use true, false, \"always\" or \"replica\".");
	}
	if (attachment->definition == NULL)
		PlaceRequired(place, "definition");
	AT_PLACE(PlaceInvalid(place), AttachmentHint(kind),
			 attachment->name = AttachmentName(attachment));
	return attachment;
}

static void
ReadAttachments(Fittings *fittings, const Place *place, AttachmentKind kind)
{
	StringMap *names = StringMapCreate(0);

	foreach_ptr(JsonMember, member, PlaceArray(place))
	{
		Place at = MEMBER_PLACE(place, member);
		Attachment *attachment = ReadAttachment(&at, kind);

		if (StringMapAdd(names, attachment->name, attachment) != NULL)
			PlaceError(&at, psprintf("the name \"%s\" stands twice", attachment->name),
					   "Rename or remove one of the two.");
		fittings->attachments = lappend(fittings->attachments, attachment);
	}
}

static Grant *
ReadGrant(const Place *place)
{
	static const char *const keys[] = {"role", "privileges", "columns", "grantable", NULL};
	Grant *grant = palloc0(sizeof(Grant));

	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		const char *key = keys[PlaceKey(&at, keys)];

		if (at.value->type == jbvNull)
			continue;
		if (strcmp(key, "role") == 0)
			grant->role = PlaceName(&at);
		else if (strcmp(key, "privileges") == 0)
			grant->privileges = PlaceNames(&at);
		else if (strcmp(key, "grantable") == 0)
			grant->grantable = PlaceBool(&at);
		else if ((grant->columns = PlaceNames(&at)) == NIL)
			PlaceError(&at, "the list is empty", "For the whole table, leave the key out.");
	}
	PlaceRequired(place, "role");
	PlaceRequired(place, "privileges");
	return grant;
}

static List *
ReadGrants(const Place *place)
{
	List *grants = NIL;

	foreach_ptr(JsonMember, member, PlaceArray(place))
		grants = lappend(grants, ReadGrant(&MEMBER_PLACE(place, member)));
	return grants;
}

/* Read storage options as DefElems.  That of a TOAST table is written "toast.name". */
static List *
ReadOptions(const Place *place)
{
	List *options = NIL;

	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		char *name = NameFold(member->key);
		char *dot = strchr(name, '.');

		if (member->value.type != jbvNull)
			options = lappend(
				options,
				makeDefElemExtended(dot != NULL ? pnstrdup(name, dot - name) : NULL,
									dot != NULL ? dot + 1 : name,
									(Node *) makeString(PlaceScalar(&MEMBER_PLACE(place, member))),
									DEFELEM_UNSPEC, -1));
	}
	return options;
}

static void
ReadReplicaIdentity(Fittings *fittings, const Place *place)
{
	static const char *const keys[] = {"index", NULL};
	Place index;

	if (!JsonIsObject(place->value))
	{
		fittings->replicaIdentity = (char) ReadChoice(
			place, replicaIdentities,
			"Use \"default\", \"full\", \"nothing\" or {\"index\": \"its name\"}.");
		return;
	}
	foreach_ptr(JsonMember, member, PlaceObject(place))
		PlaceKey(&MEMBER_PLACE(place, member), keys);
	index = PlaceRequired(place, "index");
	fittings->replicaIdentity = REPLICA_IDENTITY_INDEX;
	fittings->replicaIndex = PlaceName(&index);
}

/* Read the value of one key, which is not JSON null. */
void
FittingsRead(Fittings *fittings, FittingKey key, const Place *at)
{
	fittings->manages[key] = true;
	switch (key)
	{
		case FITTING_TRIGGERS:
			ReadAttachments(fittings, at, ATTACHMENT_TRIGGER);
			break;
		case FITTING_ROW_POLICIES:
			ReadAttachments(fittings, at, ATTACHMENT_POLICY);
			break;
		case FITTING_ROW_SECURITY:
			fittings->rowSecurity = ReadChoice(at, rowSecurities, "Use true, false or \"forced\".");
			break;
		case FITTING_GRANTS:
			fittings->grants = ReadGrants(at);
			break;
		case FITTING_OPTIONS:
			fittings->options = ReadOptions(at);
			break;
		case FITTING_REPLICA_IDENTITY:
			ReadReplicaIdentity(fittings, at);
			break;
		case FITTING_UNLOGGED:
			fittings->unlogged = PlaceBool(at);
			break;
		case FITTING_INHERITS:
			fittings->parents = PlaceNames(at);
			break;
	}
}

static void
WriteAttachment(JsonBuilder *json, const Attachment *attachment)
{
	JsonBeginObject(json, NULL);
	JsonAddString(json, "name", attachment->name);
	JsonAddString(json, "definition", attachment->definition);
	if (attachment->description != NULL)
		JsonAddString(json, "description", attachment->description);
	if (attachment->firing != '\0')
		WriteChoice(json, "enabled", firings, attachment->firing);
	JsonEndObject(json);
}

static void
WriteGrant(JsonBuilder *json, const Grant *grant)
{
	JsonBeginObject(json, NULL);
	JsonAddString(json, "role", grant->role);
	JsonAddStrings(json, "privileges", grant->privileges);
	if (grant->columns != NIL)
		JsonAddStrings(json, "columns", grant->columns);
	if (grant->grantable)
		JsonAddBool(json, "grantable", true);
	JsonEndObject(json);
}

void
FittingsWriteGrants(JsonBuilder *json, const char *name, List *grants)
{
	JsonBeginArray(json, name);
	foreach_ptr(Grant, grant, grants)
		WriteGrant(json, grant);
	JsonEndArray(json);
}

/* An option's name, as a document writes it. */
char *
FittingsOptionName(const DefElem *option)
{
	return option->defnamespace != NULL ? psprintf("%s.%s", option->defnamespace, option->defname)
										: option->defname;
}

/* Write the value of one key, under the given name, which is NULL for a value on its own. */
static void
WriteKey(JsonBuilder *json, const char *name, const Fittings *fittings, FittingKey key)
{
	switch (key)
	{
		case FITTING_TRIGGERS:
		case FITTING_ROW_POLICIES:
			JsonBeginArray(json, name);
			foreach_ptr(Attachment, attachment, fittings->attachments)
				if ((attachment->kind == ATTACHMENT_TRIGGER) == (key == FITTING_TRIGGERS))
					WriteAttachment(json, attachment);
			JsonEndArray(json);
			break;
		case FITTING_ROW_SECURITY:
			WriteChoice(json, name, rowSecurities, fittings->rowSecurity);
			break;
		case FITTING_GRANTS:
			FittingsWriteGrants(json, name, fittings->grants);
			break;
		case FITTING_OPTIONS:
			JsonBeginObject(json, name);
			foreach_node(DefElem, option, fittings->options)
				JsonAddString(json, FittingsOptionName(option), defGetString(option));
			JsonEndObject(json);
			break;
		case FITTING_REPLICA_IDENTITY:
			if (fittings->replicaIdentity != REPLICA_IDENTITY_INDEX)
			{
				WriteChoice(json, name, replicaIdentities, fittings->replicaIdentity);
				break;
			}
			JsonBeginObject(json, name);
			JsonAddString(json, "index", fittings->replicaIndex);
			JsonEndObject(json);
			break;
		case FITTING_UNLOGGED:
			JsonAddBool(json, name, fittings->unlogged);
			break;
		case FITTING_INHERITS:
			JsonAddStrings(json, name, fittings->parents);
			break;
	}
}

/* Add the managed keys to the open object of a table. */
void
FittingsWrite(JsonBuilder *json, const Fittings *fittings)
{
	for (int key = 0; key < NUM_FITTING_KEYS; key++)
		if (fittings->manages[key])
			WriteKey(json, fittingKeys[key], fittings, key);
}

const char *
FittingsKeyName(FittingKey key)
{
	return fittingKeys[key];
}

/* The value of one key, as a Difference shows it. */
Jsonb *
FittingsValue(const Fittings *fittings, FittingKey key)
{
	JsonBuilder json = {0};

	WriteKey(&json, NULL, fittings, key);
	return JsonFinish(&json);
}

Jsonb *
FittingsAttachmentValue(const Attachment *attachment)
{
	JsonBuilder json = {0};

	WriteAttachment(&json, attachment);
	return JsonFinish(&json);
}
