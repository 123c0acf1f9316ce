/*
 * sql_script.c
 *		An SQL script as the server's scanner and parser see it.
 *
 * The server cannot print a raw parse tree, and analyzing one needs the types and functions that
 * it names.  So the text of a default or constraint is cut out of the source: the tree says where
 * it starts, and the scanner's tokens say where it ends.  Nothing is run.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scanner.h"

#include "compat.h"
#include "formats/sql_script.h"
#include "server/errors.h"
#include "server/session.h"

#define SYNTAX_HINT "Pass SQL that PostgreSQL accepts, such as the output of pg_dump -t."

typedef struct Scan
{
	Walk *walk;
	Script *script;
	core_yy_extra_type extra;
	int capacity;
	int counted;   /* the walk's line is that of this byte */
	int blankEnd;  /* what comes before this byte has been scanned or blanked */
	int statement; /* the first token of the current statement */
} Scan;

/* Is the token this keyword or sign?  A quoted name is not, since its text has the quotes. */
bool
ScriptIs(const Script *script, int token, const char *word)
{
	const Token *at = &script->tokens[Min(Max(token, 0), script->count)];

	return at->end - at->start == (int) strlen(word) &&
		   pg_strncasecmp(script->text + at->start, word, strlen(word)) == 0;
}

/* Return the first token from this one on that is the word, or else the end of the statement. */
int
ScriptFind(const Script *script, int token, const char *word)
{
	while (token < script->count && !ScriptIs(script, token, word) && !ScriptIs(script, token, ";"))
		token++;
	return token;
}

/* Return the first token that starts at or after a location. */
int
ScriptTokenAt(const Script *script, int location)
{
	int low = 0;
	int high = script->count;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (script->tokens[middle].start < location)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Return the comma, closing bracket or end of the statement that ends a list's item. */
int
ScriptItemEnd(const Script *script, int token)
{
	for (int depth = 0; token < script->count; token++)
	{
		char sign = script->text[script->tokens[token].start];

		if (sign == '(' || sign == '[')
			depth++;
		else if (sign == ';' || (sign == ',' && depth == 0) ||
				 ((sign == ')' || sign == ']') && --depth < 0))
			break;
	}
	return Min(token, script->count);
}

/* Return the token after the list whose opening bracket is this token. */
int
ScriptListEnd(const Script *script, int token)
{
	do
		token = ScriptItemEnd(script, token + 1);
	while (ScriptIs(script, token, ","));
	return token + 1;
}

/* Return the token after the name, qualified or not, that starts at a location. */
int
ScriptNameEnd(const Script *script, int location)
{
	int token = ScriptTokenAt(script, location);

	for (;; token += 2)
	{
		if (ScriptIs(script, token + 1, "uescape"))
			token += 2;
		if (!ScriptIs(script, token + 1, "."))
			return Min(token + 1, script->count);
	}
}

/* Return the token after a statement's table, which may be written as ONLY (t) or t *. */
int
ScriptRelationEnd(const Script *script, const RangeVar *name)
{
	int end = ScriptNameEnd(script, name->location);

	return end + (ScriptIs(script, end, ")") || ScriptIs(script, end, "*"));
}

/* Return the source from one token up to another, without the blanks and comments around it. */
char *
ScriptText(const Script *script, int first, int end)
{
	const Token *tokens = script->tokens;

	end = Min(end, script->count);
	if (first >= end)
		return "";
	return pnstrdup(script->text + tokens[first].start, tokens[end - 1].end - tokens[first].start);
}

/* Hide the bytes from start to end, from the parser and from the rest of this scan. */
static void
Blank(Scan *scan, int start, int end)
{
	for (int i = start; i < end; i++)
	{
		if (scan->script->text[i] == '\n')
			continue;
		scan->script->text[i] = ' ';

		/* The scanner has a zero byte after the current token, which it will replace itself. */
		if (scan->extra.scanbuf[i] != '\0')
			scan->extra.scanbuf[i] = ' ';
	}
	scan->blankEnd = end;
}

/* Hide the line of a psql command, such as the \restrict that pg_dump writes. */
static void
SkipCommand(Scan *scan, int start)
{
	const char *command = scan->script->text + start;

	WalkNoteLine(scan->walk, "a psql command is passed over");
	Blank(scan, start, start + (int) strcspn(command, "\r\n"));
}

/* If the statement that has just ended is COPY FROM stdin, hide its rows, up to the line \. */
static void
SkipRows(Scan *scan, int after)
{
	Script *script = scan->script;
	int from = ScriptFind(script, scan->statement, "from");
	int start = after + (int) strcspn(script->text + after, "\n");
	const char *end = script->text + start;

	if (!ScriptIs(script, from + 1, "stdin"))
		return;
	while ((end = strstr(end, "\n\\.")) != NULL)
	{
		end += strlen("\n\\.");
		if (*end == '\0' || *end == '\r' || *end == '\n')
			break;
	}
	if (end == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the rows of COPY have no end"),
				errhint("End them with a line that has only \\. on it."));

	/* Many such statements on one line would each pass over the rows of those before. */
	WalkSpend(scan->walk, end - script->text - after);
	Blank(scan, start, (int) (end - script->text));

	/* Tokens on the rest of the statement's own line still count. */
	scan->blankEnd = after;
}

static void
AddToken(Scan *scan, Token token)
{
	Script *script = scan->script;

	if (script->count == MAX_TREE_VALUES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("it has more than %d tokens", MAX_TREE_VALUES),
				errhint("Pass only the part that defines the table."));
	if (script->count + 2 > scan->capacity)
	{
		scan->capacity *= 2;
		script->tokens = repalloc(script->tokens, scan->capacity * sizeof(Token));
	}
	script->tokens[script->count++] = token;
	script->tokens[script->count] = (Token){token.end, token.end, token.line};
}

/* Find the tokens.  Only the scanner can tell a psql command from a backslash in a string. */
static void
ScanTokens(Scan *scan)
{
	Script *script = scan->script;
	int level = SessionPinParsing();
	core_yyscan_t scanner =
		scanner_init(script->text, &scan->extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	YYLTYPE start;
	int code;

	while ((code = core_yylex(&value, &start, scanner)) != 0)
	{
		CHECK_FOR_INTERRUPTS();
		for (; scan->counted < start; scan->counted++)
			scan->walk->line += script->text[scan->counted] == '\n';
		if (start < scan->blankEnd)
			continue;
		if (code == '\\' && isalpha((unsigned char) script->text[start + 1]))
		{
			SkipCommand(scan, start);
			continue;
		}

		/* The scanner ends the current token with a zero byte in its own copy of the text. */
		AddToken(scan, (Token){start, start + (int) strlen(scan->extra.scanbuf + start),
							   scan->walk->line});
		if (code != ';')
			continue;
		if (ScriptIs(script, scan->statement, "copy"))
			SkipRows(scan, start + 1);
		scan->statement = script->count;
	}
	scanner_finish(scanner);
	SessionUnpin(level);
}

static void
ParseStatements(Script *script)
{
	foreach_node(RawStmt, raw, SessionParse(script->text, RAW_PARSE_DEFAULT))
	{
		Statement *statement = palloc0(sizeof(Statement));

		statement->node = raw->stmt;
		statement->first = ScriptTokenAt(script, raw->stmt_location);
		statement->end = raw->stmt_len > 0
							 ? ScriptTokenAt(script, raw->stmt_location + raw->stmt_len)
							 : script->count;
		script->statements = lappend(script->statements, statement);
	}
}

/* Throw a syntax error again with its line.  Its position counts characters, from 1. */
NORETURN static void
ThrowWithLine(Walk *walk, const char *text, ErrorData *error)
{
	int length = pg_mbcharcliplen(text, (int) strlen(text), Max(error->cursorpos - 1, 0));

	if (error->cursorpos > 0)
		walk->line = 1;
	for (int i = 0; i < length; i++)
		walk->line += text[i] == '\n';
	ErrorThrowAt(error, WalkPlace(walk), SYNTAX_HINT);
}

/* Scan and parse a script.  An error is always thrown again, so it needs no subtransaction. */
Script *
ScriptParse(Walk *walk, const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	Script *script = palloc0(sizeof(Script));
	Scan scan = {walk, script, .capacity = 256};

	if (strlen(text) > MAX_DOCUMENT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the SQL is larger than %d MB", MAX_DOCUMENT_BYTES / (1024 * 1024)),
				errhint("Leave the rows out, as pg_dump --schema-only does."));
	script->text = pstrdup(text);
	script->tokens = palloc0(scan.capacity * sizeof(Token));
	walk->line = 1;
	PG_TRY();
	{
		ScanTokens(&scan);
		walk->line = 0;
		ParseStatements(script);
	}
	PG_CATCH();
	{
		ThrowWithLine(walk, script->text, ErrorTake(context));
	}
	PG_END_TRY();
	return script;
}
