/*
 * view_functions.c
 *		create_view, create_union_view and late_views.
 */
#include "postgres.h"

#include "funcapi.h"

#include "compat.h"
#include "conform/conform_call.h"
#include "conform/late_views.h"
#include "server/call.h"
#include "server/relation.h"
#include "views/union_view.h"
#include "views/view.h"

PG_FUNCTION_INFO_V1(reconcile_create_view);
PG_FUNCTION_INFO_V1(reconcile_create_union_view);
PG_FUNCTION_INFO_V1(reconcile_late_views);

Datum
reconcile_create_view(PG_FUNCTION_ARGS)
{
	char *name = CallText(fcinfo, 0, "name");
	ConformCall call = {.kind = CALL_CONFORM};

	call.source = CallText(fcinfo, 1, "source");
	call.requested = CallJsonb(fcinfo, 2, "requested");
	call.arguments = RowArgumentsUnpack(fcinfo, 3);
	PG_RETURN_OID(ConformCreateView(name, &call, CallBool(fcinfo, 7, "late_binding")));
}

Datum
reconcile_create_union_view(PG_FUNCTION_ARGS)
{
	char *name = CallText(fcinfo, 0, "name");

	CallRequire(fcinfo, 1, "sources");
	PG_RETURN_OID(UnionViewCreate(name, CallTexts(fcinfo, 1, "sources"),
								  CallOptionalJsonb(fcinfo, 2), CallOptionalText(fcinfo, 3)));
}

Datum
reconcile_late_views(PG_FUNCTION_ARGS)
{
	List *views = LateViewsReading(RelationFind(CallText(fcinfo, 0, "relation"), NoLock, true));

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(LateView, view, views)
	{
		ResultRow row = {0};

		RowAdd(&row, ObjectIdGetDatum(view->view), false);
		RowAddText(&row, view->source);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}
