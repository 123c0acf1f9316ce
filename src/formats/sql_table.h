/*
 * sql_table.h
 *		The table that an SQL script builds, and what the files of its reader share.
 *
 * They raise plain errors.  sql.c adds the place to them, with the walk's line.
 */
#ifndef RECONCILE_SQL_TABLE_H
#define RECONCILE_SQL_TABLE_H

#include "formats/sql_script.h"

#define NOTE_COLUMN_STORAGE "a column's storage, compression or options are passed over"

typedef struct ScriptTable
{
	Walk *walk;
	Script *script;
	RangeVar *name;
	List *namesakes; /* the RangeVars of the script's other tables with the same bare name */
	Schema *schema;
	StringMap *columns;		/* Fields by their names */
	StringMap *sequences;	/* the Fields that own sequences, by the bare names of those */
	StringMap *parts;		/* see TableAddPart */
	bool forcesRowSecurity; /* FORCE counts only once row security is enabled too */
} ScriptTable;

/* sql_table.c */
extern bool TableNamesMatch(const RangeVar *a, const RangeVar *b);
extern bool TableIs(const ScriptTable *table, const RangeVar *name);
extern bool TableIsNamed(const ScriptTable *table, List *name);
extern bool TableHasInSchema(const ScriptTable *table, const RangeVar *name);
extern Field *TableColumn(const ScriptTable *table, const char *name);
extern void TableAddPart(ScriptTable *table, ObjectType type, const char *name, void *part);
extern void *TablePart(const ScriptTable *table, ObjectType type, const char *name);
extern void TablePointAt(ScriptTable *table, int token);
NORETURN extern void TableRefuse(const char *what);

/* sql_sequences.c */
extern Schema *TableSequenceParts(Field *field);
extern void TableSetIdentity(ScriptTable *table, Field *field, const Constraint *identity);
extern void TableReadSequences(ScriptTable *table, List *statements);

/* sql_columns.c */
extern void TableAddColumn(ScriptTable *table, const ColumnDef *column);
extern void TableAddConstraint(ScriptTable *table, const Constraint *constraint);
extern void TableAddIndex(ScriptTable *table, const IndexStmt *index, int end);

/* sql_fittings.c */
extern void TableSetOptions(ScriptTable *table, List *options);
extern bool TableAlterFitting(ScriptTable *table, const AlterTableCmd *command);
extern void TableAddTrigger(ScriptTable *table, const Statement *statement);
extern void TableAddPolicy(ScriptTable *table, const Statement *statement);
extern bool TableAddGrants(ScriptTable *table, const GrantStmt *statement);
extern bool TableAddComment(ScriptTable *table, const CommentStmt *statement);

#endif /* RECONCILE_SQL_TABLE_H */
