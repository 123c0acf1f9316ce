/*
 * errors.h
 *		Catching the server's errors, and adding the place to them.
 */
#ifndef RECONCILE_ERRORS_H
#define RECONCILE_ERRORS_H

#include "compat.h"

/* Returns true to keep what it has done in the database, and false to have it rolled back. */
typedef bool (*ErrorsCallback)(void *arg);

extern ErrorData *ErrorTake(MemoryContext context);
extern bool ErrorBlamesInput(const ErrorData *error);
extern bool ErrorBlamesValue(const ErrorData *error, bool insideFunction);
extern void ErrorRethrowCancel(ErrorData *error);
NORETURN extern void ErrorThrowAt(ErrorData *error, const char *place, const char *hint);
extern bool ErrorMissesObject(const ErrorData *error);
extern const char *ErrorTextHint(const ErrorData *error, const char *form);
extern ErrorData *ErrorCatch(ErrorsCallback callback, void *arg);
extern ErrorData *ErrorCatchInput(ErrorsCallback callback, void *arg);

/*
 * Run a C statement, and pass any error through ErrorThrowAt.  place and hint are evaluated
 * only after an error, which they may read as placeError.  No subtransaction is needed, because the
 * error is always thrown again.  The statement must not leave the block by return, break or goto.
 */
#define AT_PLACE(place, hint, statement)                     \
	do                                                       \
	{                                                        \
		MemoryContext placeContext = CurrentMemoryContext;   \
		PG_TRY();                                            \
		{                                                    \
			statement;                                       \
		}                                                    \
		PG_CATCH();                                          \
		{                                                    \
			ErrorData *placeError = ErrorTake(placeContext); \
			ErrorThrowAt(placeError, place, hint);           \
		}                                                    \
		PG_END_TRY();                                        \
	} while (0)

/* AT_PLACE for a statement that reads a user's SQL text.  ErrorTextHint chooses the hint. */
#define AT_TEXT(place, form, statement) AT_PLACE(place, ErrorTextHint(placeError, form), statement)

#endif /* RECONCILE_ERRORS_H */
