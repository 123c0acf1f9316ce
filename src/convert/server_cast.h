/*
 * server_cast.h
 *		Running the server's own cast on single values.
 */
#ifndef RECONCILE_SERVER_CAST_H
#define RECONCILE_SERVER_CAST_H

#include "nodes/primnodes.h"

#include "types/sqltype.h"

typedef struct ServerCast ServerCast;

extern ServerCast *ServerCastOfExpression(Node *expression);
extern ServerCast *ServerCastCreate(SqlType from, SqlType to, bool cut);
extern ServerCast *ServerCastOfJsonPath(List *steps);
extern bool ServerCastIsUsers(const ServerCast *cast);
extern Datum ServerCastApply(ServerCast *cast, Datum value, bool *isnull);
extern Datum ServerCastApplyPinned(ServerCast *cast, Datum value, bool *isnull);

#endif /* RECONCILE_SERVER_CAST_H */
