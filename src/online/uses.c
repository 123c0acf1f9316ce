/*
 * uses.c
 *		The objects on which the new rows of an online rewrite depend.
 *
 * The plain plan computes the rows at one moment, in the middle of its steps.  A copy computes
 * them earlier, and for a long time.  The results are the same only if what they use is then as it
 * would have been, and stays so.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "parser/scansup.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "online/uses.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_objects.h"
#include "schema/schema.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/strings.h"
#include "types/sqltype.h"

static void
AppendText(StringInfo state, Oid catalog, HeapTuple tuple, AttrNumber column)
{
	bool isnull;
	Datum value = CatalogsAttribute(catalog, tuple, column, &isnull);

	appendStringInfo(state, " %s", isnull ? "" : TextDatumGetCString(value));
}

static void
AppendTypeRules(StringInfo state, Form_pg_type form)
{
	appendStringInfo(state, "%d %s", form->typnotnull, StringsQuoteNames(CatalogLabels(form->oid)));
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(ConstraintRelationId, ConstraintTypidIndexId,
							 Anum_pg_constraint_contypid, form->oid))
		appendStringInfo(state, " %u", ((Form_pg_constraint) GETSTRUCT(tuple))->oid);
	foreach_ptr(Field, field,
				OidIsValid(form->typrelid) ? CatalogColumns(form->typrelid)->fields : NIL)
		appendStringInfo(state, " %d %s %u", field->stored->attnum, quote_identifier(field->name),
						 field->type->sql.oid);
}

/* A text that changes with what the object does, but not with its name or its grants. */
char *
UseState(const Use *use)
{
	const ObjectAddress *object = &use->object;
	HeapTuple tuple = object->objectSubId != 0
						  ? SearchSysCacheCopyAttNum(object->objectId, (int16) object->objectSubId)
						  : SearchSysCacheCopy1(get_object_catcache_oid(object->classId),
												ObjectIdGetDatum(object->objectId));
	StringInfoData state;

	if (tuple == NULL)
		return "missing";
	initStringInfo(&state);
	if (object->objectSubId != 0)
		appendStringInfo(&state, "%u %d", ((Form_pg_attribute) GETSTRUCT(tuple))->atttypid,
						 ((Form_pg_attribute) GETSTRUCT(tuple))->atttypmod);
	else if (object->classId == ProcedureRelationId)
	{
		bool isnull;
		Datum settings =
			CatalogsAttribute(ProcedureRelationId, tuple, Anum_pg_proc_proconfig, &isnull);

		appendStringInfo(&state, "%d %d %s", ((Form_pg_proc) GETSTRUCT(tuple))->proisstrict,
						 ((Form_pg_proc) GETSTRUCT(tuple))->prosecdef,
						 isnull ? "" : SqlTypePrint(TEXTARRAYOID, settings));
		AppendText(&state, ProcedureRelationId, tuple, Anum_pg_proc_proargdefaults);
		AppendText(&state, ProcedureRelationId, tuple, Anum_pg_proc_prosrc);
		AppendText(&state, ProcedureRelationId, tuple, Anum_pg_proc_prosqlbody);
	}
	else if (object->classId == TypeRelationId && use->deep)
		AppendTypeRules(&state, (Form_pg_type) GETSTRUCT(tuple));
	else if (object->classId == RelationRelationId &&
			 get_rel_relkind(object->objectId) == RELKIND_SEQUENCE)
		appendStringInfoString(&state,
							   SequenceOptionsSql(SequenceRead(object->objectId, INT8OID), true));
	else if (object->classId == RelationRelationId)
		foreach_ptr(HeapTupleData, rule,
					CatalogsScan(RewriteRelationId, RewriteRelRulenameIndexId,
								 Anum_pg_rewrite_ev_class, object->objectId))
			AppendText(&state, RewriteRelationId, rule, Anum_pg_rewrite_ev_action);
	return state.data;
}

/*
 * Add an object to the list, and return whether it is new to it.  Those that come with the server
 * never change.
 */
static bool
Note(List **uses, Oid classId, Oid objectId, int column, bool deep)
{
	Use *use;

	check_stack_depth();
	if (objectId < FirstNormalObjectId)
		return false;
	foreach_ptr(Use, known, *uses)
		if (known->object.classId == classId && known->object.objectId == objectId &&
			known->object.objectSubId == column && known->deep >= deep)
			return false;
	use = palloc(sizeof(Use));
	*use = (Use){{classId, objectId, column}, deep};
	use->description = getObjectDescription(&use->object, false);
	use->state = UseState(use);
	*uses = lappend(*uses, use);
	return true;
}

void
UsesNoteType(List **uses, Oid type, bool deep)
{
	if (!Note(uses, TypeRelationId, type, 0, deep) || !deep)
		return;
	if (get_typtype(type) == TYPTYPE_DOMAIN)
		UsesNoteType(
			uses, ((Form_pg_type) GETSTRUCT(CatalogsRow(TypeRelationId, type)))->typbasetype, true);
	else if (type_is_array(type))
		UsesNoteType(uses, get_element_type(type), true);
	else if (OidIsValid(get_typ_typrelid(type)))
		foreach_ptr(Field, field, CatalogColumns(get_typ_typrelid(type))->fields)
			UsesNoteType(uses, field->type->sql.oid, true);
}

/* Does a body in quotes have this name before an opening parenthesis? */
static bool
Calls(const char *body, const char *name)
{
	for (const char *at = strcasestr(body, name); at != NULL; at = strcasestr(at + 1, name))
	{
		const char *after = at + strlen(name);

		if ((at == body || (!isalnum((unsigned char) at[-1]) && at[-1] != '_')) &&
			after[strspn(after, "\" \t\r\n")] == '(')
			return true;
	}
	return false;
}

/*
 * Note a function, and those that it calls.  The catalog does not know them for a body in quotes.
 */
static bool
NoteFunction(Oid function, void *uses)
{
	HeapTuple tuple;
	bool isnull;
	Datum body;

	if (!Note(uses, ProcedureRelationId, function, 0, true))
		return false;
	tuple = CatalogsRow(ProcedureRelationId, function);
	body = CatalogsAttribute(ProcedureRelationId, tuple, Anum_pg_proc_prosqlbody, &isnull);

	/* These are the parts of an aggregate, and what the defaults of arguments call. */
	foreach_ptr(FormData_pg_depend, needed, CatalogsDependencies(ProcedureRelationId, function))
		if (needed->refclassid == ProcedureRelationId)
			NoteFunction(needed->refobjid, uses);
	if (!isnull)
		UsesNote(uses, stringToNode(TextDatumGetCString(body)));
	else if (((Form_pg_proc) GETSTRUCT(tuple))->prolang != ClanguageId)
	{
		char *source = TextDatumGetCString(
			CatalogsAttribute(ProcedureRelationId, tuple, Anum_pg_proc_prosrc, &isnull));

		foreach_ptr(HeapTupleData, other, CatalogsUsersRows(ProcedureRelationId))
			if (Calls(source, NameStr(((Form_pg_proc) GETSTRUCT(other))->proname)))
				NoteFunction(((Form_pg_proc) GETSTRUCT(other))->oid, uses);
	}
	return false;
}

static void
NoteRelation(List **uses, Oid relid, const Bitmapset *selected)
{
	Relation relation = relation_open(relid, AccessShareLock);

	if (Note(uses, RelationRelationId, relid, 0, true) && relation->rd_rel->relkind == RELKIND_VIEW)
		UsesNote(uses, (Node *) get_view_query(relation));
	for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(relation); attnum++)
		if (!TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attisdropped &&
			(bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, selected) ||
			 bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, selected)))
			Note(uses, RelationRelationId, relid, attnum, true);
	relation_close(relation, NoLock);
}

static bool
NoteNode(Node *node, void *uses)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		foreach_node(RangeTblEntry, entry, ((Query *) node)->rtable)
			if (entry->rtekind == RTE_RELATION)
				NoteRelation(uses, entry->relid, SelectedColumns((Query *) node, entry));
		return query_tree_walker((Query *) node, NoteNode, uses, 0);
	}
	if (IsA(node, Var) || IsA(node, Const) || IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) ||
		IsA(node, FuncExpr) || IsA(node, RowExpr))
		UsesNoteType(uses, exprType(node), true);
	if (IsA(node, Const) && ((Const *) node)->consttype == REGCLASSOID &&
		!((Const *) node)->constisnull &&
		get_rel_name(DatumGetObjectId(((Const *) node)->constvalue)) != NULL)
		Note(uses, RelationRelationId, DatumGetObjectId(((Const *) node)->constvalue), 0, true);
	check_functions_in_node(node, NoteFunction, uses);
	return expression_tree_walker(node, NoteNode, uses);
}

/* Add what an expression or a query uses to a list of Uses, as it is now. */
void
UsesNote(List **uses, Node *node)
{
	NoteNode(node, uses);
}

/* The first of the Uses that is not as it was noted, or NULL. */
const Use *
UsesChanged(List *uses)
{
	foreach_ptr(Use, use, uses)
		if (strcmp(use->state, UseState(use)) != 0)
			return use;
	return NULL;
}
