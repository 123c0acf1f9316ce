/*
 * errors.c
 *		Catching the server's errors, and adding the place to them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "server/errors.h"
#include "server/strings.h"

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

/* A function can raise any SQLSTATE on purpose, but these always speak of the server's state. */
static bool
IsAboutTheServer(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_INTERNAL_ERROR:
			return true;
		default:
			return sqlstate == ERRCODE_UNDEFINED_TABLE ||
				   sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE;
	}
}

/*
 * Is the error of a conversion the value's fault?  Only then may on_error drop
 * the value: any other error would recur for every row, and drop them all.
 *
 * Beside the classes 22 and 23, that is what a user's function raises on
 * purpose, and the few other codes that types' parsers and our match of keys use.
 * Inside a user's function, those same codes mean that the function itself is broken.
 */
bool
ErrorBlamesValue(const ErrorData *error, bool insideFunction)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_PLPGSQL_ERROR:
			return true;
		default:
			break;
	}
	if (insideFunction)
		return StringsSame(error->funcname, "exec_stmt_raise") &&
			   !IsAboutTheServer(error->sqlerrcode);
	return error->sqlerrcode == ERRCODE_SYNTAX_ERROR ||
		   error->sqlerrcode == ERRCODE_NAME_TOO_LONG ||
		   error->sqlerrcode == ERRCODE_AMBIGUOUS_COLUMN ||
		   error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   error->sqlerrcode == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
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
