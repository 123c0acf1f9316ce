/*
 * date_text.h
 *		Recognizing how a date or timestamp is spelled.
 */
#ifndef RECONCILE_DATE_TEXT_H
#define RECONCILE_DATE_TEXT_H

typedef struct DateText
{
	const char *dayFirst;	/* its pattern */
	const char *monthFirst; /* the other one, if its first two numbers are day and month; or NULL */
	bool shortYear;			/* with two digits, the century and the year's place are open */
	bool named;				/* it has a month's name */
	bool clock;
	bool zoned;
} DateText;

extern const char *DateTextMonth(const char *word, size_t length);
extern bool DateTextRead(const char *string, DateText *date);

#endif /* RECONCILE_DATE_TEXT_H */
