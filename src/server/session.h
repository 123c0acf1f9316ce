/*
 * session.h
 *		Pinning the session's settings while SQL is printed, parsed or run.
 *
 * Each Pin function returns a level for SessionUnpin.  After an error, the
 * (sub)transaction's abort restores the settings.
 */
#ifndef RECONCILE_SESSION_H
#define RECONCILE_SESSION_H

#include "nodes/pg_list.h"
#include "parser/parser.h"

extern void SessionSet(const char *name, const char *value);
extern void SessionSetPrivileged(const char *name, const char *value);
extern int SessionPinParsing(void);
extern int SessionPinStyles(void);
extern int SessionPinPrinting(void);
extern char *SessionCatalogFirstPath(void);
extern int SessionPinCatalogFirst(void);
extern int SessionPinLockTimeout(int milliseconds);
extern void SessionUnpin(int level);
extern List *SessionParse(const char *sql, RawParseMode mode);
extern List *SessionTokens(const char *sql);
extern Datum SessionReadInUtc(PGFunction reader, Datum string, Datum second);

#endif /* RECONCILE_SESSION_H */
