/*
 * date_text.c
 *		Recognizing how a date or timestamp is spelled.
 *
 * This only finds the pattern that a text seems to have.  Whether it is a date is left to that
 * pattern's own reader.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "compat.h"
#include "load/date_text.h"
#include "server/strings.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The keyword for a word that begins as a month's English name does; NULL for another word. */
const char *
DateTextMonth(const char *word, size_t length)
{
	for (int i = 0; length >= 3 && i < MONTHS_PER_YEAR; i++)
		if (pg_strncasecmp(word, months[i], 3) == 0)
			return length == 3 ? "Mon" : "Month";
	return NULL;
}

/*
 * Read the three parts of a date.  Each gets a letter in "form": Y for four digits, n for fewer,
 * and w for a month's name.
 */
static const char *
ReadParts(const char *p, char *form, const char **month, char *separator)
{
	for (int i = 0; i < 3; i++)
	{
		size_t gap = i > 0 ? strspn(p, " -./,") : 0;
		size_t digits = strspn(p + gap, DIGITS);
		size_t length = digits > 0 ? digits : strspn(p + gap, LETTERS);

		if (gap > 2 || (i > 0 && gap == 0) || digits == 3 || digits > 4 ||
			(digits == 0 && (*month = DateTextMonth(p + gap, length)) == NULL) ||
			(i == 2 && length < 2 && form[0] != 'Y'))
			return NULL;
		if (i > 0)
			*separator = (char) (i == 1 || *separator == *p ? *p : ' ');
		form[i] = (char) (digits == 4 ? 'Y' : digits > 0 ? 'n' : 'w');
		p += gap + length;
	}
	return p;
}

/* The pattern of what follows the date; NULL if that is no time of day. */
static const char *
ReadClock(const char *p, DateText *date)
{
	const char *joint = *p == 'T' ? "\"T\"" : " ";
	const char *rest = "";
	bool meridiem;

	if (*p == '\0')
		return "";
	p += *p == 'T' ? 1 : strspn(p, ", ");
	p += strspn(p, DIGITS);
	if (*p != ':')
		return NULL;
	p += 1 + strspn(p + 1, DIGITS);
	if (*p == ':')
	{
		p += 1 + strspn(p + 1, DIGITS);
		rest = *p == '.' ? ":SS.US" : ":SS";
		p += *p == '.' ? 1 + strspn(p + 1, DIGITS) : 0;
	}
	p += strspn(p, " ");
	meridiem = pg_strncasecmp(p, "AM", 2) == 0 || pg_strncasecmp(p, "PM", 2) == 0;
	p += meridiem ? 2 + strspn(p + 2, " ") : 0;
	date->clock = true;
	date->zoned = *p != '\0';
	if (date->zoned && *p != '+' && *p != '-' && strcmp(p, "Z") != 0 && strcmp(p, "UTC") != 0 &&
		strcmp(p, "GMT") != 0)
		return NULL;
	return psprintf("%sHH%s:MI%s%s%s", joint, meridiem ? "12" : "24", rest, meridiem ? " AM" : "",
					date->zoned ? " TZH:TZM" : "");
}

/*
 * Find the patterns of a text that has no blanks around it.  Return false if it does not look like
 * a date.
 */
bool
DateTextRead(const char *string, DateText *date)
{
	char form[4] = {0};
	const char *month = NULL;
	char gap = '-';
	const char *rest = ReadParts(string, form, &month, &gap);
	const char *year = form[2] == 'Y' ? "YYYY" : "YY";
	const char *clock;

	*date = (DateText){.shortYear = strchr(form, 'Y') == NULL, .named = month != NULL};
	clock = rest != NULL && (month != NULL || strchr("-./", gap) != NULL) ? ReadClock(rest, date)
																		  : NULL;
	if (clock == NULL)
		return false;
	if (strcmp(form, "Ynn") == 0)
		date->dayFirst = psprintf("YYYY%cMM%cDD%s", gap, gap, clock);
	else if (strcmp(form, "nwY") == 0 || strcmp(form, "nwn") == 0)
		date->dayFirst = psprintf("DD %s %s%s", month, year, clock);
	else if (strcmp(form, "wnY") == 0 || strcmp(form, "wnn") == 0)
		date->dayFirst = psprintf("%s DD, %s%s", month, year, clock);
	else if (strcmp(form, "nnY") == 0 || strcmp(form, "nnn") == 0)
	{
		date->dayFirst = psprintf("DD%cMM%c%s%s", gap, gap, year, clock);
		date->monthFirst = psprintf("MM%cDD%c%s%s", gap, gap, year, clock);
	}
	return date->dayFirst != NULL;
}
