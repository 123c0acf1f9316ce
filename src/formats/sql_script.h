/*
 * sql_script.h
 *		An SQL script as the server's scanner and parser see it.
 */
#ifndef RECONCILE_SQL_SCRIPT_H
#define RECONCILE_SQL_SCRIPT_H

#include "nodes/parsenodes.h"

#include "formats/walk.h"

typedef struct Token
{
	int start; /* in bytes, as the locations in a parse tree are */
	int end;
	int line;
} Token;

/* A statement's raw parse tree.  Here and below, a token is given by its position in the script. */
typedef struct Statement
{
	Node *node;
	int first;
	int end;	/* the token after its last */
	bool taken; /* has it gone into the document? */
} Statement;

typedef struct Script
{
	char *text;	   /* with blanks for psql's commands and the rows of COPY */
	Token *tokens; /* and an empty one after the last */
	int count;
	List *statements;
} Script;

extern Script *ScriptParse(Walk *walk, const char *text);
extern int ScriptTokenAt(const Script *script, int location);
extern bool ScriptIs(const Script *script, int token, const char *word);
extern int ScriptFind(const Script *script, int token, const char *word);
extern int ScriptItemEnd(const Script *script, int token);
extern int ScriptListEnd(const Script *script, int token);
extern int ScriptRelationEnd(const Script *script, const RangeVar *name);
extern int ScriptNameEnd(const Script *script, int location);
extern char *ScriptText(const Script *script, int first, int end);

#endif /* RECONCILE_SQL_SCRIPT_H */
