/*
 * author.h
 *		On whose behalf a command runs.
 */
#ifndef RECONCILE_AUTHOR_H
#define RECONCILE_AUTHOR_H

typedef enum Author
{
	AUTHOR_USER,
	AUTHOR_MIGRATION,
	AUTHOR_FEED
} Author;

extern Author commandAuthor;

/* Run a C statement as this author, unless its caller has named one already. */
#define AS_AUTHOR(author, statement)                                             \
	do                                                                           \
	{                                                                            \
		Author outerAuthor = commandAuthor;                                      \
		PG_TRY();                                                                \
		{                                                                        \
			commandAuthor = outerAuthor != AUTHOR_USER ? outerAuthor : (author); \
			statement;                                                           \
		}                                                                        \
		PG_FINALLY();                                                            \
		{                                                                        \
			commandAuthor = outerAuthor;                                         \
		}                                                                        \
		PG_END_TRY();                                                            \
	} while (0)

#endif /* RECONCILE_AUTHOR_H */
