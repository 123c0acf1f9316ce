/*
 * step.h
 *		A Step: one statement of a plan, as data.
 *
 * A step says what is done, to which object, in which phase and under which locks. print.c
 * turns it into a statement.  Its texts are ready-made pieces of SQL, such as an expression
 * or the definition of an index as the server prints it.
 */
#ifndef RECONCILE_STEP_H
#define RECONCILE_STEP_H

#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"

#include "schema/schema.h"

/*
 * The order of a plan.  Steps run by phase, and within a phase by rank and then as they were
 * added.  So the parts of the planner may be called in any order, and for many objects.
 */
typedef enum Phase
{
	/* A release starts with new labels, and then gives all that it renames the final names. */
	PHASE_LABELS,
	PHASE_GROUNDWORK, /* the new types and functions that the copy of a table needs */
	PHASE_NAMES,

	PHASE_PREPARE_TABLES,

	/* Only an online plan has these: the slow work that precedes the change of the columns. */
	PHASE_LEFTOVERS,
	PHASE_EARLY_NOT_NULL,
	PHASE_EARLY_INDEXES,

	/* Create what the tables will need, and remove what is in the way of changing them. */
	PHASE_TYPES,
	PHASE_TAKE_DOWN,
	PHASE_DROP_OBJECTS,
	PHASE_DETACH,
	PHASE_DROP_RELATIONS,
	PHASE_REATTACH,
	PHASE_FOUNDATION, /* a release's types, sequences and functions that need no table of it */
	PHASE_PREPARE_COLUMNS,
	PHASE_DROP_COLUMNS,
	PHASE_SEQUENCES,
	PHASE_PREPARE_CHILDREN,

	/* Each relation is created or altered, in one statement. */
	PHASE_RELATIONS,

	/* The columns have their final types, so all that depends on them can be created. */
	PHASE_PARTITION_INDEXES,
	PHASE_BACKFILL,
	PHASE_DROP_READ_COLUMNS,
	PHASE_PARTITIONS,
	PHASE_FINISH_SEQUENCES,
	PHASE_DESCRIPTIONS,
	PHASE_FINISH_CHILDREN,
	PHASE_RENAME_OBJECTS,
	PHASE_INDEXES,
	PHASE_FOREIGN_KEYS,
	PHASE_ACCESS,
	PHASE_PUT_BACK,
	PHASE_LATE_RENAMES,

	/* New rules and validations.  The three late phases serve online plans. */
	PHASE_NEW_RULES,
	PHASE_LATE_OBJECTS,
	PHASE_LATE_KEYS,
	PHASE_VALIDATE,
	PHASE_LATE_DROPS,

	/* Renames come last, because each "using" and all printed SQL use the columns' old names. */
	PHASE_RENAME_COLUMNS,
	PHASE_FINISH_TYPES,

	PHASE_INHERIT,
	PHASE_REMOVE, /* what a release drops, but its tables have used until now */
	PHASE_REFRESH,

	/*
	 * No step reads rows any more, so row security can hide none.  Grants come once it is in force.
	 */
	PHASE_ROW_SECURITY,
	PHASE_GRANTS
} Phase;

/*
 * What a step acts on: an object, or a named part of one.
 *
 * The statement finds the object by its name.  The OID serves to lock it before the plan
 * runs, so for a relation that is dropped and created again it may be the old one's.
 */
typedef struct Target
{
	ObjectType type;
	Oid relid;		 /* what to lock; InvalidOid if there is nothing to lock yet */
	const char *sql; /* qualified and quoted */
	bool only;		 /* its partitions and children are left out */
	bool plainType;	 /* it is a type, but no composite one */
	ObjectType partType;
	const char *part; /* the unquoted name of a column, constraint, trigger, ...; or NULL */
} Target;

/*
 * The comment beside a kind says what Step.text holds for it.  StartGroundwork relies on the
 * order from STEP_CREATE_TYPE to STEP_CREATE_SEQUENCE: those are the kinds that it can undo.
 */
typedef enum StepKind
{
	STEP_CREATE_TABLE,	   /* none; its commands add the columns */
	STEP_CREATE_PARTITION, /* its table and its bound, as after PARTITION OF */
	STEP_CREATE_TYPE,	   /* none; its commands add the attributes */
	STEP_CREATE_ENUM,	   /* its labels, as literals */
	STEP_CREATE_DOMAIN,	   /* its definition after AS */
	STEP_CREATE_SCHEMA,
	STEP_CREATE_EXTENSION, /* its schema, or NULL */
	STEP_CREATE_FUNCTION,  /* the server's own CREATE for a function, procedure or aggregate */
	STEP_CREATE_SEQUENCE,  /* its type and options */
	STEP_CREATE_VIEW,	   /* its query */
	STEP_REPLACE_VIEW,	   /* its query */
	STEP_CREATE_INDEX,	   /* its definition from USING on */
	STEP_CREATE_INDEX_CONCURRENTLY, /* the same */
	STEP_CREATE_POLICY,				/* its definition from AS on */
	STEP_RESTORE,					/* the server's own CREATE for a trigger, rule or index */
	STEP_ALTER,						/* none; it has commands */
	STEP_DROP,
	STEP_DROP_CONCURRENTLY,
	STEP_COMMENT,	 /* the comment, or NULL to remove it */
	STEP_GRANT,		 /* the grantee */
	STEP_REVOKE,	 /* the grantee; with grantOption, only that is revoked */
	STEP_REVOKE_ALL, /* the grantees */
	STEP_REFRESH,
	STEP_COPY_POSITION,	   /* the sequence whose position the target takes */
	STEP_ADVANCE_SEQUENCE, /* the sequence to move past the target column's values */
	STEP_BACKFILL,		   /* the value for the target column */
	STEP_MARK_APPLIED,	   /* the target column's "using" or "from", as JSON */
	STEP_COPY,			   /* none; online/rewrite.c does these two, and no statement can */
	STEP_SWAP,
	STEP_RUN_BLOCK /* PL/pgSQL, for objects whose names are not known yet */
} StepKind;

/*
 * The parts of an ALTER statement, and the columns of a CREATE.  print.c has the words for
 * each, and step.c its lock.  The comment beside a kind says what it needs in the Command.
 */
typedef enum CommandKind
{
	COMMAND_ADD_COLUMN,		 /* field; text is its sequence's SQL name, or NULL */
	COMMAND_ADD_BARE_COLUMN, /* text is the type; there is no default or NOT NULL */
	COMMAND_DROP_COLUMN,
	COMMAND_RENAME_COLUMN,
	COMMAND_SET_TYPE, /* field; text is the USING expression, or NULL */
	COMMAND_SET_DEFAULT,
	COMMAND_DROP_DEFAULT,
	COMMAND_SET_NOT_NULL,
	COMMAND_DROP_NOT_NULL,
	COMMAND_DROP_EXPRESSION,
	COMMAND_ADD_IDENTITY, /* as COMMAND_ADD_COLUMN */
	COMMAND_SET_IDENTITY, /* field */
	COMMAND_DROP_IDENTITY,
	COMMAND_SET_STORAGE,
	COMMAND_SET_COMPRESSION,
	COMMAND_SET_STATISTICS,
	COMMAND_SET_COLUMN_OPTIONS,
	COMMAND_ADD_CONSTRAINT,
	COMMAND_ADD_FOREIGN_KEY,
	COMMAND_PRIMARY_KEY_BY_INDEX,
	COMMAND_UNIQUE_BY_INDEX,
	COMMAND_VALIDATE_CONSTRAINT,
	COMMAND_RENAME_CONSTRAINT,
	COMMAND_DROP_CONSTRAINT,
	COMMAND_REPLICA_IDENTITY, /* StepRecurses relies on the order, from here to NO_FORCE */
	COMMAND_REPLICA_INDEX,
	COMMAND_CLUSTER_ON,
	COMMAND_ENABLE_ROW_SECURITY,
	COMMAND_DISABLE_ROW_SECURITY,
	COMMAND_FORCE_ROW_SECURITY,
	COMMAND_NO_FORCE_ROW_SECURITY,
	COMMAND_FIRE_TRIGGER, /* text is DISABLE or a form of ENABLE */
	COMMAND_FIRE_RULE,	  /* the same */
	COMMAND_SET_OPTIONS,
	COMMAND_RESET_OPTIONS,
	COMMAND_SET_PERSISTENCE,
	COMMAND_INHERIT,
	COMMAND_NO_INHERIT,
	COMMAND_ATTACH_PARTITION, /* as text, the partition and its bound */
	COMMAND_DETACH_PARTITION,
	COMMAND_ADD_ATTRIBUTE, /* field */
	COMMAND_DROP_ATTRIBUTE,
	COMMAND_RENAME_ATTRIBUTE,
	COMMAND_ADD_LABEL,	  /* as text, the literal and its position */
	COMMAND_RENAME_LABEL, /* as text, both literals */
	COMMAND_DOMAIN_RULE,  /* as text, SET or DROP of the default or of NOT NULL */
	COMMAND_SEQUENCE_OPTIONS,
	COMMAND_OWNED_BY,
	COMMAND_OWNER_TO,
	COMMAND_RENAME_TO
} CommandKind;

typedef struct Command
{
	CommandKind kind;
	const char *name; /* of the column, constraint or other part that it is about; not quoted */
	const char *text; /* SQL, such as an expression; for a rename, the unquoted new name */
	const Field *field;
} Command;

typedef struct RelationLock
{
	Oid relid;
	LOCKMODE mode;
} RelationLock;

typedef struct Step
{
	StepKind kind;
	Target target;
	const char *reason; /* shown to the user; NULL if another step of its batch says it */
	List *reasons;		/* the parts of that, if it has several */

	/* Its place in the plan. */
	Phase phase;
	int batch;			/* steps that share one must commit together, and show as one row */
	int rank;			/* see MigrationPlan */
	const char *object; /* see MigrationPlan */
	int position;		/* counts the steps as they are added */
	const char *task;	/* completes "cannot ...", if the step fails */

	/* What it does; each kind uses some of these. */
	const char *statement; /* set by StepFreeze, and then used instead of printing the rest */
	const char *text;
	const char *clauses; /* of a table or view: partitioning, storage and options */
	List *commands;
	bool unlogged;
	bool unique;
	bool descending; /* the sequence to advance counts down */
	bool onlyNull;	 /* the backfill leaves the other rows alone */
	bool unchecked;	 /* whoever runs it answers for the foreign key that it adds */
	List *privileges;
	bool grantOption;
	Oid grantor;	/* the role that makes a grant; InvalidOid for the owner */
	List *unforced; /* SQL names of the tables whose row security is not forced while it runs */

	/* What it costs. */
	LOCKMODE lock; /* on the target */
	bool
		alone; /* the server leaves the target's partitions and children alone, even without ONLY */
	List *locks;	  /* RelationLocks on other relations */
	bool scan;		  /* it reads all rows */
	bool rewrite;	  /* it writes the table anew */
	Oid reads;		  /* the relation that it scans or rewrites, if that exists */
	bool destructive; /* it drops stored values, or may change them */
	bool drops;		  /* it needs allow_drop */
} Step;

extern Target TargetNamed(ObjectType type, Oid relid, const char *sql);
extern Target TargetOf(Oid relid);
extern Target TargetOnly(Oid relid);
extern Target TargetOfObject(Oid classId, Oid objectId);
extern Target TargetPart(Target whole, ObjectType type, const char *name);
extern Command *CommandMake(CommandKind kind, const char *name, const char *text);
extern Command *CommandOnField(CommandKind kind, const Field *field, const char *text);
extern Command *CommandFiring(Target target, char firing);
extern bool TargetIsRelation(const Target *target);
extern Step *StepMake(StepKind kind, Target target, const char *reason, List *commands);
extern void StepLocks(Step *step, Oid relid, LOCKMODE mode);
extern void StepScans(Step *step, Oid relid);
extern void StepSeesAllRows(Step *step, Oid relid);
extern bool StepIsTransactional(const Step *step);
extern bool StepReadsRows(const Step *step);
extern bool StepRecurses(const Step *step);
extern bool StepHasCommand(const Step *step, CommandKind kind);
extern bool StepPreparesSwap(const Step *step);

#endif /* RECONCILE_STEP_H */
