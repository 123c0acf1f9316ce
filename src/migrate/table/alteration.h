/*
 * alteration.h
 *		What is decided about one table, while its steps are planned.
 *
 * A Comparison says how the table differs from the request.  An Alteration says how the
 * server is to get there.  Once the steps are in the plan, it is only read.  A table that
 * is created has one too, in which everything is new.
 *
 * In this folder, an "object" is an index or a constraint of the table.  A "dependent" is a
 * view, rule, trigger, policy or incoming foreign key that needs a column or an object.
 */
#ifndef RECONCILE_ALTERATION_H
#define RECONCILE_ALTERATION_H

#include "compare/comparison.h"
#include "convert/supply.h"
#include "migrate/options.h"
#include "migrate/subject.h"
#include "schema/definition.h"

typedef enum ColumnAction
{
	COLUMN_KEEP,	/* its values stay as they are */
	COLUMN_CONVERT, /* ALTER TYPE */
	COLUMN_ADD,
	COLUMN_FILL,	/* added empty, then filled by ALTER TYPE ... USING */
	COLUMN_REBUILD, /* dropped and added, to be generated anew */
	COLUMN_DROP
} ColumnAction;

/* How the server is to carry out one ColumnChange. */
typedef struct ColumnWork
{
	const ColumnChange *change;
	ColumnAction action;

	/* For CONVERT and FILL: where its new values come from. */
	Supply *supply;
	Conversion *conversion;
	Supply *fill; /* used instead where the column is NULL; or NULL */
	Conversion *fillConversion;
	char *keptDefault; /* its old default, if that must be rewritten for the new type */

	Expression *backfill; /* if that runs */

	bool readByOthers; /* a Supply or a backfill reads it, so any drop must follow the conversion */
	bool readsWholeRow; /* its own Supply does */
	bool notNullApart;	/* it is made NOT NULL in steps of their own */
	List *dependents;	/* FormData_pg_depend, over the table's family; NIL for KEEP */
	List *losses;		/* descriptions of what a drop takes with it */

	/* Of a serial or an identity. */
	char *sequence;		   /* its SQL name, where the plan names it */
	Oid oldSequence;	   /* the replaced table's; the new one takes its name and grants */
	bool advancesSequence; /* a step moves the sequence past the column's values */
} ColumnWork;

/* An index or constraint to build, and the one that it takes the place of, if any. */
typedef struct ObjectWork
{
	ObjectKind kind;
	char *name;
	Definition *definition;
	const TableObject *replaces;
} ObjectWork;

typedef struct Alteration
{
	const Subject *subject;
	const Comparison *comparison;
	const MigrationOptions *options;
	bool hasRows; /* does the table, or any that inherits from it, store rows? */

	List *columns;	   /* ColumnWorks */
	List *drops;	   /* TableObjects; foreign keys first */
	List *builds;	   /* ObjectWorks; foreign keys last */
	List *renames;	   /* ObjectDiffs */
	List *validations; /* ObjectDiffs */
	List *partitions;  /* the Alterations of the partitions that change something of their own */
	List *carriedKeys; /* OIDs of the foreign keys that ALTER TYPE makes anew by itself */

	bool copied;	 /* its new rows are written to a copy, and its steps run while it is empty */
	Phase notBefore; /* the parts of a view wait until that has been created */

	/* Only an online plan sets these. */
	List *outlasting; /* those of the drops that stay until the columns have changed */
	int coreBatch;	  /* the batch of the steps that change the columns */
	int renameBatch;  /* the batch of those that rename them */
} Alteration;

extern Alteration *AlterationCreate(const Subject *subject, const Comparison *comparison,
									const MigrationOptions *options);
extern Section AlterationSection(const Alteration *alteration, Phase phase);
extern Target ComparisonTarget(const Comparison *comparison);
extern Target AlterationTarget(const Alteration *alteration);
extern Step *AlterationAlter(const Alteration *alteration, Phase phase, const char *reason,
							 Command *command);
extern void AlterationScans(const Alteration *alteration, Step *step);
extern void AlterationRemembers(const Alteration *alteration, const Step *step,
								const ColumnChange *change);
extern ColumnWork *AlterationColumn(const Alteration *alteration, const char *currentName);
extern char *AlterationChooseNameFor(const Alteration *alteration, const char *table, Oid namespace,
									 List *columns, const char *label);
extern char *AlterationChooseName(const Alteration *alteration, List *columns, const char *label);
extern char *ObjectDescription(ObjectKind kind, const char *name);
extern const TableObject *ObjectsFind(const Alteration *alteration, Oid classId, Oid objectId);
extern bool ObjectsDropped(const Alteration *alteration, Oid classId, Oid objectId);
extern const ObjectWork *ObjectsReplacement(const Alteration *alteration,
											const TableObject *object);
extern bool ObjectsDroppedFirst(const Alteration *alteration, Oid classId, Oid objectId);

#endif /* RECONCILE_ALTERATION_H */
