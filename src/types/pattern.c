/*
 * pattern.c
 *		What the patterns of numbers and of times share.
 *
 * A pattern is the "format" of a field.  The functions here assume nothing about the session.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/formatting.h"

#include "types/pattern.h"

/* Can a pattern read values of this type?  The caller has looked through any domain. */
bool
PatternCanRead(SqlType type)
{
	return SqlTypeIsNumber(type) || SqlTypeHasDate(type) || type.oid == TIMEOID;
}

/*
 * The pattern in upper case, with a double quote in place of each byte of quoted text.  A
 * search for a keyword in the result cannot match quoted text, and its offset is valid in the
 * pattern.
 */
char *
PatternKeywords(const char *format)
{
	char *keywords = asc_toupper(format, strlen(format));
	bool quoted = false;

	for (char *p = keywords; *p != '\0'; p++)
	{
		if (*p == '\\' && (quoted ? p[1] != '\0' : p[1] == '"'))
		{
			*p++ = '"';
			*p = '"';
		}
		else if (*p == '"')
			quoted = !quoted;
		else if (quoted)
			*p = '"';
	}
	return keywords;
}

void
PatternRefuse(const char *format, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("values cannot be read reliably by the pattern \"%s\"", format),
			errhint("%s", hint));
}

/* Is the Unicode code point a blank, a no-break or thin one, or a byte order mark? */
bool
PatternIsBlank(pg_wchar code)
{
	return (code < 0x80 && scanner_isspace((char) code)) || code == 0xA0 || code == 0x2009 ||
		   code == 0x202F || code == 0xFEFF;
}

bool
PatternIsCurrency(pg_wchar code)
{
	return code == '$' || code == 0xA3 || code == 0xA5 || (code >= 0x20A0 && code <= 0x20CF);
}

/* The character at p, as a Unicode code point; zero at the end, and for an unknown one. */
pg_wchar
PatternCodeAt(const char *p)
{
	if (!IS_HIGHBIT_SET(*p))
		return (unsigned char) *p;
	return GetDatabaseEncoding() == PG_UTF8 ? utf8_to_unicode((const unsigned char *) p) : 0;
}
