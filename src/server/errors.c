/*
 * errors.c
 *		Catching the server's errors, and adding the place to them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "server/errors.h"

/* In a PG_CATCH block, move the error out of the server's hands into context. */
ErrorData *
ErrorTake(MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	FlushErrorState();
	return error;
}

/* Is the error about the text or value at hand, not about the server's state? */
bool
ErrorBlamesInput(const ErrorData *error)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_PLPGSQL_ERROR:
			return true;
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
			return error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE;
		default:
			return error->sqlerrcode == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
	}
}

/* Throw a taken error again, with the place before its message. */
void
ErrorThrowAt(ErrorData *error, const char *place, const char *hint)
{
	if (ErrorBlamesInput(error))
	{
		error->message = psprintf("%s: %s", place, error->message);
		if (error->hint == NULL && hint != NULL)
			error->hint = pstrdup(hint);
	}

	/* A position in our text would point into the user's statement. */
	error->cursorpos = 0;
	ReThrowError(error);
}

/*
 * Run the callback in a subtransaction, and return its error or NULL.
 *
 * If the callback returns false, the subtransaction is rolled back too, which
 * releases its locks.  What the callback allocates stays either way.
 */
ErrorData *
ErrorCatch(ErrorsCallback callback, void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile bool keep = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		keep = callback(arg);
	}
	PG_CATCH();
	{
		error = ErrorTake(context);
	}
	PG_END_TRY();

	if (keep)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return error;
}

/* The same, but an error that does not blame the input goes on. */
ErrorData *
ErrorCatchInput(ErrorsCallback callback, void *arg)
{
	ErrorData *error = ErrorCatch(callback, arg);

	if (error != NULL && !ErrorBlamesInput(error))
		ReThrowError(error);
	return error;
}
