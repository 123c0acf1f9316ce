/*
 * type_string.c
 *		Nested types written as one string: T[], array<T>, map<K,V>, struct<a:T,...>.
 *
 * The names of primitives are only cut out here; the server parses them when
 * the tree is bound.
 *
 * The text may come from any user.  SchemaCheckDepth bounds the recursion, and
 * SchemaCheckFieldCount the size of the tree.
 */
#include "postgres.h"

#include "parser/scansup.h"

#include "schema/type_string.h"
#include "server/strings.h"

typedef struct TypeScanner
{
	const char *text;
	const char *next;
	int *fieldCount;
} TypeScanner;

static DataType *ScanType(TypeScanner *scanner, int depth);

static void
Expected(const TypeScanner *scanner, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("expected %s at byte %d of the type", what,
				   (int) (scanner->next - scanner->text) + 1),
			errhint("Write a PostgreSQL type, array<T>, map<K,V> or struct<name:T,...>."));
}

static void
SkipSpace(TypeScanner *scanner)
{
	while (scanner_isspace(*scanner->next))
		scanner->next++;
}

static bool
Accept(TypeScanner *scanner, char symbol)
{
	SkipSpace(scanner);
	if (*scanner->next != symbol)
		return false;
	scanner->next++;
	return true;
}

static void
Expect(TypeScanner *scanner, char symbol)
{
	if (!Accept(scanner, symbol))
		Expected(scanner, psprintf("\"%c\"", symbol));
}

/* Accept the word only if "<" follows, so that a user's type may be called "map" or "struct_a". */
static bool
AcceptOpening(TypeScanner *scanner, const char *word)
{
	TypeScanner ahead = *scanner;

	if (pg_strncasecmp(ahead.next, word, strlen(word)) != 0)
		return false;
	ahead.next += strlen(word);
	if (!Accept(&ahead, '<'))
		return false;
	*scanner = ahead;
	return true;
}

/* A field's name: bare, or in double quotes or backticks, which are doubled inside. */
static char *
ScanName(TypeScanner *scanner)
{
	const char *start;
	char quote;
	char *name;
	int length = 0;

	SkipSpace(scanner);
	quote = *scanner->next;
	if (quote != '"' && quote != '`')
	{
		length = (int) strcspn(scanner->next, ":,<> \t\r\n");
		if (length == 0)
			Expected(scanner, "a field name");
		scanner->next += length;
		return pnstrdup(scanner->next - length, length);
	}

	start = ++scanner->next;
	for (; *scanner->next != quote || scanner->next[1] == quote; scanner->next++)
	{
		if (*scanner->next == '\0')
			Expected(scanner, "a closing quote");
		if (*scanner->next == quote)
			scanner->next++;
	}
	if (scanner->next == start)
		Expected(scanner, "a field name");
	name = palloc0(scanner->next - start + 1);
	for (const char *p = start; p < scanner->next; p += *p == quote ? 2 : 1)
		name[length++] = *p;
	scanner->next++;
	return name;
}

static DataType *
ScanStruct(TypeScanner *scanner, int depth)
{
	List *fields = NIL;

	if (Accept(scanner, '>'))
		return TypeMakeStruct(NIL);
	do
	{
		char *name = ScanName(scanner);

		SchemaCheckFieldCount(++*scanner->fieldCount);
		Expect(scanner, ':');
		fields = lappend(fields, FieldMake(name, ScanType(scanner, depth + 1)));
	} while (Accept(scanner, ','));
	Expect(scanner, '>');
	return TypeMakeStruct(fields);
}

/* A primitive runs to the next delimiter outside quotes and parentheses. */
static DataType *
ScanPrimitive(TypeScanner *scanner)
{
	const char *start = scanner->next;
	const char *end;
	bool quoted = false;
	int parentheses = 0;

	for (; *scanner->next != '\0'; scanner->next++)
	{
		char c = *scanner->next;

		if (c == '"')
			quoted = !quoted;
		else if (!quoted && (c == '(' || c == ')'))
			parentheses += c == '(' ? 1 : -1;
		else if (!quoted && parentheses <= 0 && strchr(",<>[", c) != NULL)
			break;
	}
	for (end = scanner->next; end > start && scanner_isspace(end[-1]);)
		end--;
	if (end == start)
		Expected(scanner, "a type name");
	return TypeMakePrimitive(pnstrdup(start, end - start));
}

static DataType *
ScanType(TypeScanner *scanner, int depth)
{
	DataType *type;
	bool array = false;

	SchemaCheckDepth(depth);
	SkipSpace(scanner);
	if (AcceptOpening(scanner, "struct"))
		return ScanStruct(scanner, depth);
	if (AcceptOpening(scanner, "array"))
	{
		type = TypeMakeArray(ScanType(scanner, depth + 1));
		Expect(scanner, '>');
		return type;
	}
	if (AcceptOpening(scanner, "map"))
	{
		DataType *key = ScanType(scanner, depth + 1);

		Expect(scanner, ',');
		type = TypeMakeMap(key, ScanType(scanner, depth + 1));
		Expect(scanner, '>');
		return type;
	}

	/* As in PostgreSQL, int[3][3] is the same type as int[]. */
	type = ScanPrimitive(scanner);
	while (Accept(scanner, '['))
	{
		SkipSpace(scanner);
		scanner->next += strspn(scanner->next, DIGITS);
		Expect(scanner, ']');
		array = true;
	}
	return array ? TypeMakeArray(type) : type;
}

/* Parse a type that stands at the given depth, adding its fields to the count. */
DataType *
TypeStringParse(const char *text, int depth, int *fieldCount)
{
	TypeScanner scanner = {text, text, fieldCount};
	DataType *type = ScanType(&scanner, depth);

	SkipSpace(&scanner);
	if (*scanner.next != '\0')
		Expected(&scanner, "nothing more");
	if (type->kind != TYPE_PRIMITIVE)
		type->spelling = pstrdup(text);
	return type;
}
