/*
 * errors.c
 *		Catching the server's errors, and adding the place to them.
 *
 * A "place" is a phrase that tells the user which part of the input is at fault, such as
 * 'invalid type of "total"'.
 *
 * Only a rollback releases the locks, pins and settings that failed code leaves behind.  So a
 * caught error must be thrown again (AT_PLACE), or be caught around a subtransaction
 * (ErrorCatch), or come from code that holds no such resource (see SqlTypeIsPure).
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "server/errors.h"
#include "server/strings.h"

/*
 * In a PG_CATCH block, copy the error into context and clear the server's error state.  context
 * becomes the current one.  It must not be ErrorContext, which is reset here.
 */
ErrorData *
ErrorTake(MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	FlushErrorState();
	return error;
}

/* Is the error caused by the text or value at hand, rather than by the server's state? */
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

/* Does the SQLSTATE describe the server's state, even if a user's function raised it on purpose? */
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
 * Is a conversion's error the fault of the value?  Only then may on_error drop the value.  Any
 * other error would recur for every row, and so drop them all.
 *
 * Data exceptions, constraint violations and PL/pgSQL's own class always count.  Inside a
 * user's function, so does a RAISE with another code.  Outside one, so do a few codes that
 * input functions and our matching of JSON keys use for bad values; from inside a function,
 * those would mean that the function itself is broken.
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

/*
 * Throw the error again if this statement was really cancelled, or has timed out.  A foreign server
 * or a user's code can raise the same SQLSTATE, and that must not stop the work on other contracts.
 * The error may be NULL.
 */
void
ErrorRethrowCancel(ErrorData *error)
{
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
		StringsSame(error->funcname, "ProcessInterrupts"))
		ReThrowError(error);
}

/*
 * Throw an error from ErrorTake again.  If it blames the input, the place goes before its
 * message, and it gets the hint unless it has one.  The hint may be NULL.
 */
void
ErrorThrowAt(ErrorData *error, const char *place, const char *hint)
{
	if (ErrorBlamesInput(error))
	{
		error->message = psprintf("%s: %s", place, error->message);
		if (error->hint == NULL && hint != NULL)
			error->hint = pstrdup(hint);
	}

	/* The position refers to text that we parsed, but clients would apply it to their statement. */
	error->cursorpos = 0;
	ReThrowError(error);
}

/*
 * Does the error say that something which a text names does not exist?  The server gives these
 * SQLSTATEs to other mistakes too, so the untranslated message decides.
 */
bool
ErrorMissesObject(const ErrorData *error)
{
	switch (error->sqlerrcode)
	{
		case ERRCODE_UNDEFINED_TABLE:
		case ERRCODE_UNDEFINED_FUNCTION:
		case ERRCODE_UNDEFINED_OBJECT:
		case ERRCODE_UNDEFINED_SCHEMA:
			return error->message_id != NULL && strstr(error->message_id, "does not exist") != NULL;
		default:
			return false;
	}
}

/*
 * The hint that fits an error in a user's SQL text, or NULL.  The form says how such a text is
 * written, which helps only if it did not parse.
 */
const char *
ErrorTextHint(const ErrorData *error, const char *form)
{
	int code = error->sqlerrcode;

	if (ErrorMissesObject(error))
		return code == ERRCODE_UNDEFINED_TABLE || code == ERRCODE_UNDEFINED_FUNCTION
				   ? "Check the spelling and the search_path, or create it first."
				   : "Check the name, or create it first.";

	/* A bare word in a default or a bound reads as a column, which neither may have. */
	if (code == ERRCODE_FEATURE_NOT_SUPPORTED && StringsSame(error->funcname, "transformColumnRef"))
		return "If it is meant as a string, put it in single quotes inside the JSON ones: \"'text'\".";
	if (code == ERRCODE_INVALID_TEXT_REPRESENTATION || code == ERRCODE_INVALID_DATETIME_FORMAT)
		return "Write that value in a form that its type takes.";
	return code == ERRCODE_SYNTAX_ERROR ? form : NULL;
}

/*
 * Run the callback in a subtransaction, and return its error or NULL.  Every error is caught,
 * even a cancel, so the caller must throw again those that it does not expect.
 *
 * The subtransaction is rolled back after an error, and also if the callback returns false;
 * that releases its locks.  The callback runs in the caller's memory context, so what it
 * allocates, and the error, outlive the rollback.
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

	/* Ending the subtransaction changes the memory context and resource owner; restore both. */
	if (keep)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return error;
}

/* Like ErrorCatch, but an error that does not blame the input is thrown again. */
ErrorData *
ErrorCatchInput(ErrorsCallback callback, void *arg)
{
	ErrorData *error = ErrorCatch(callback, arg);

	if (error != NULL && !ErrorBlamesInput(error))
		ReThrowError(error);
	return error;
}
