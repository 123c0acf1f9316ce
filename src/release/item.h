/*
 * item.h
 *		A Release, and its Items: what is known of each object while a blueprint is planned.
 *
 * release.c describes the stages that fill these in.
 */
#ifndef RECONCILE_ITEM_H
#define RECONCILE_ITEM_H

#include "catalog/objectaddress.h"

#include "run/preflight.h"
#include "schema/blueprint.h"
#include "schema/neighbors.h"

/* An object that the blueprint lists, or an existing one that the release has to do with. */
typedef struct ReleaseItem
{
	/* What it is.  See resolve.c. */
	EntryKind kind;
	const Entry *entry; /* NULL unless the blueprint asks for it */
	char *schema;		/* NULL for a schema or extension */
	char *name;
	char *sql;					   /* as diff_all and plan_all show it */
	ObjectAddress old;			   /* the OID is invalid if it is missing */
	char *formerName;			   /* its present name, if it is renamed */
	struct ReleaseItem *displaced; /* what has its name now, and is dropped or renamed */
	bool renamed;				   /* that has been planned */
	List *renamedFields;		   /* FieldPairs of the columns that are renamed */
	List *renamedLabels;		   /* the RenamedLabels that are due */
	bool labelsRenamedLate;		   /* that happens after the new labels have been added */
	bool inScope;				   /* not listed, but of a kind and in a schema that are managed */
	bool extra;					   /* it should not exist */
	bool doomed;				   /* and the policy drops it */
	MigrationOptions options;

	/* How it differs.  See differences.c. */
	Comparison *comparison;
	ErrorData *unreadable; /* why its entry does not fit the present catalog, or NULL */
	bool redefined;		   /* of a view or function: its definition changes */
	bool replaced;		   /* the old object is dropped, and a new one is created */

	/* What it has to do with others.  See affected.c and survey.c. */
	bool affected;		 /* it is looked at again, in the future catalog */
	bool shaken;		 /* what depends on it is affected too */
	List *shakenColumns; /* of a table: the names of those whose dependents are affected */
	List *leansOn;		 /* the shaken Items on which the old object depends */
	List *needs;		 /* the Items that must exist before it */
	List *wishes;		 /* those that its defaults or checks name */
	List *follows;		 /* those that should come first, unless that makes a circle */
	List *uses;			 /* those that its indexes and constraints name */
	bool surveyed;
	bool hasStar; /* its query has a *, so it changes when a table gets a column */

	/* Its place in the order.  See order.c. */
	int rank;		  /* from 1; zero if it has none */
	bool visiting;	  /* the Items that come before it are being placed */
	int mark;		  /* of the last search that has seen it */
	bool waits;		  /* something that it wishes comes only after it */
	bool afterTables; /* it needs a table or view that the release changes */
	bool early;		  /* a table or type needs it */

	/* Its future.  See future.c. */
	char *oldText;			   /* of a view or function, with all renames applied */
	StringMap *oldAttachments; /* pointers to Lists of Attachments, by their table's SQL name */
	Oid future;				   /* valid only during the rehearsal */
	char *asideName;		   /* of the old object, if it has been set aside */
	char *text;				   /* of a view or function, as the server prints it */
	Target target;
	List *fields;	   /* of a view */
	char *remark;	   /* how a view changes, for a step's reason */
	ErrorData *broken; /* why an object that is not listed could not be created again */
	Schema *requested; /* of a table or view */
	Comparison *shape; /* of a table's columns only */
	bool readLate;	   /* a backfill reads this doomed table */

	/* Its steps. */
	Migration *migration; /* of a table */
	bool takenDown;
	bool lingerKnown;
	bool lingers; /* the old object stays until the tables have stopped using it */
} ReleaseItem;

/* An existing relation or function, and what has its name during the rehearsal. */
typedef struct Swap
{
	Oid classId;
	Oid old; /* InvalidOid for a new partition */
	Oid future;
	char *name;
} Swap;

typedef struct Release
{
	const Blueprint *blueprint;
	MigrationOptions options;
	const char *policy; /* the call's arguments, which go before a table's own "policies" */
	const char *strategy;
	List *contractOptions; /* in a build, the MigrationOptions for each table's entry in turn */
	bool preflight;		   /* the findings are wanted */

	List *path;	   /* the names of the schemas in the search_path, as it will be */
	List *schemas; /* the names of those that the blueprint manages */
	List *items;
	StringMap *byAddress;
	StringMap *byName; /* Lists of Items, by the bare names that they provide */
	List *unheld;	   /* descriptions of the objects in those schemas that no blueprint can hold */

	List *skipped; /* the names of the entries that "unmanaged" matches */

	StringMap *named; /* the bare names of the relations that the affected Items' texts have */
	List *literals;	  /* the strings in those texts */
	bool groups;	  /* one of them has a GROUP BY, which may need a primary key */
	List *order;	  /* the affected Items, by rank */
	List *newLabels;  /* the labels that are added to existing enums */
	List *swaps;	  /* Swaps, for StandInRestore to undo */
	List *newTypes;	  /* as in FutureColumns */
	Neighbors neighbors;
	List *takenDown; /* ObjectAddresses of what is to be put back, in the order of dropping */

	/* The result. */
	MigrationPlan *plan;
	List *batches;
	List *locks;	/* for each Batch, a Jsonb */
	List *findings; /* TargetFindings */
} Release;

typedef struct TargetFinding
{
	const char *target;
	Finding *finding;
} TargetFinding;

typedef void (*ItemWork)(Release *release, ReleaseItem *item);

extern bool ItemExists(const ReleaseItem *item);
extern bool ItemGoes(const ReleaseItem *item);
extern ReleaseItem *ItemAt(const Release *release, Oid classId, Oid objectId);
extern List *ItemsNamed(const Release *release, const char *name);
extern void ItemProvides(Release *release, ReleaseItem *item, const char *name);
extern ReleaseItem *ItemListed(const Release *release, const char *schema, const char *name,
							   bool function);
extern void ItemPair(Release *release, ReleaseItem *item, Oid objectId);
extern void ItemRegister(Release *release, ReleaseItem *item);
extern ReleaseItem *ItemOf(Release *release, const ObjectAddress *object);
extern ReleaseItem *ItemOwning(const Release *release, Oid relid);
extern NamedRelation *ItemRelation(const Release *release, const ReleaseItem *item, Oid relid);
extern char *ItemDescribe(const ReleaseItem *item);
extern Section ItemSection(const Release *release, const ReleaseItem *item, Phase phase);
NORETURN extern void ItemRefuse(const ReleaseItem *item, const char *verb, int sqlstate,
								const char *problem, const char *hint);
extern void ItemRun(Release *release, ReleaseItem *item, ItemWork work);
NORETURN extern void ItemThrow(const Release *release, const ReleaseItem *item, ErrorData *error);
extern void ItemRead(Release *release, ReleaseItem *item, ItemWork work);
extern ErrorData *ItemTry(Release *release, ReleaseItem *item, ItemWork work, bool keep);
extern ErrorData *ItemTryUnprivileged(Release *release, ReleaseItem *item, ItemWork work);
extern bool ItemNameMatches(List *patterns, const char *schema, const char *name);
extern void ItemBeginComparison(const Release *release, ReleaseItem *item);
extern void ItemReport(const ReleaseItem *item, const char *change, Jsonb *actual, Jsonb *requested,
					   bool required);
extern Oid ItemOriginal(const Release *release, Oid relid);
extern void ItemAddFindings(Release *release, const ReleaseItem *item, List *findings);
extern bool ItemIsDisplaced(const Release *release, const ReleaseItem *item);

#endif /* RECONCILE_ITEM_H */
