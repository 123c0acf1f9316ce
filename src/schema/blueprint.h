/*
 * blueprint.h
 *		The Blueprint: the requested schema of a whole application.
 *
 * Like a Schema from a document, it holds only text, and nothing in it has been looked up.
 */
#ifndef RECONCILE_BLUEPRINT_H
#define RECONCILE_BLUEPRINT_H

#include "schema/place.h"
#include "schema/schema.h"

/* In the order of blueprint_of's result. */
typedef enum EntryKind
{
	ENTRY_SCHEMA,
	ENTRY_EXTENSION,
	ENTRY_ENUM,
	ENTRY_DOMAIN,
	ENTRY_COMPOSITE,
	ENTRY_SEQUENCE,
	ENTRY_FUNCTION, /* or a procedure, or an aggregate */
	ENTRY_TABLE,
	ENTRY_VIEW, /* plain or materialized */
	ENTRY_OTHER /* an existing object of a kind that no blueprint holds */
} EntryKind;

/* In a blueprint, this name of a schema stands for the first one in the search_path. */
#define CURRENT_SCHEMA_NAME "$current"

/* A label of an enum, and the name that it may still have. */
typedef struct RenamedLabel
{
	char *label;
	char *former;
} RenamedLabel;

/* One object of a blueprint.  The members are its keys; see docs/blueprints.md. */
typedef struct Entry
{
	EntryKind kind;
	const Place *place; /* NULL if it is from the catalog */
	char *name;			/* as in SQL, but that of a schema or extension as it is */
	List *renamedFrom;
	bool absent;
	bool implied;  /* it is a struct that only a field's type spells out */
	Schema *parts; /* all keys that a table's document has too */

	char *schema; /* of an extension */
	List *labels;
	List *renamedLabels;
	char *definition; /* of a domain or function; a view's query */
	SequenceOptions *sequence;
	bool materialized;
	char *source; /* these three are those of a conformed view */
	Jsonb *requested;
	bool earlyBinding;
} Entry;

typedef struct Blueprint
{
	Jsonb *document;
	List *entries;
	List *keys;		/* those of its lists that are present, such as "views" */
	bool complete;	/* a key that is absent stands for none, unless it is ignored */
	List *ignored;	/* the keys that "complete" gives as false */
	bool outline;	/* see BlueprintRead */
	Schema *shared; /* has "policies", "unmanaged" and "enforce" */
} Blueprint;

extern const char *EntryListKey(EntryKind kind);
extern const char *EntryWord(EntryKind kind);
extern bool EntryIsType(EntryKind kind);
extern bool BlueprintManages(const Blueprint *blueprint, EntryKind kind);
extern List *EntryUsualGrants(EntryKind kind);
extern Schema *EntryReadParts(const Blueprint *blueprint, const Entry *entry);
extern Entry *BlueprintAddTable(Blueprint *blueprint, const char *name, Jsonb *document);
extern Blueprint *BlueprintMake(void);
extern Blueprint *BlueprintRead(Jsonb *document, bool outline);

#endif /* RECONCILE_BLUEPRINT_H */
