/*
 * pattern.c
 *		What the patterns of numbers and of times share.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "types/pattern.h"

/* Are there patterns for this type, which is no domain? */
bool
PatternCanRead(SqlType type)
{
	return SqlTypeIsNumber(type) || SqlTypeHasDate(type) || type.oid == TIMEOID;
}

/* The pattern in upper case, with a double quote in place of each byte of quoted text. */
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
