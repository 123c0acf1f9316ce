/*
 * partition_indexes.c
 *		Keeping what a partition's index has of its own, when the parent's is built anew.
 *
 * The server then makes the partitions' indexes from the parent's definition alone,
 * so they lose their names, comments and storage, and stop being the replica identity.
 * It also chooses their new names, so the step that mends this must look them up.
 *
 * That step is a DO block.  Each name and comment in it is quoted for its own statement,
 * and that statement again as a literal for EXECUTE.  The old indexes are read while
 * planning, when they still exist.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "commands/comment.h"
#include "commands/tablespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/table/partition_indexes.h"
#include "schema/catalog_fittings.h"
#include "server/strings.h"

/* Does it look like a name that the server chose, such as orders_1_day_idx or orders_1_pkey2? */
static bool
HasUsualName(Oid index, Oid table)
{
	const char *name = get_rel_name(index);
	const char *owner = get_rel_name(table);
	const char *label = strrchr(name, '_');
	size_t common = strlen(name) == NAMEDATALEN - 1 ? NAMEDATALEN / 4 : NAMEDATALEN;

	return label != NULL && strncmp(name, owner, Min(strlen(owner), common)) == 0 &&
		   StringsContain(list_make4("_idx", "_key", "_pkey", "_excl"),
						  pnstrdup(label, strcspn(label, DIGITS)));
}

/*
 * A PL/pgSQL statement that executes before || variable || after.  The variable is
 * "qualified" or "bare": the new index's quoted name, as a regclass prints it or on its
 * own.
 */
static char *
Execute(const char *before, const char *variable, const char *after)
{
	return psprintf("EXECUTE %s || %s || %s;", quote_literal_cstr(before), variable,
					quote_literal_cstr(after));
}

/*
 * The PL/pgSQL statements that give a partition's new index what the old one had.  The
 * definition is that of the parent's new index, or NULL if it stays the same.
 */
static List *
Statements(Oid index, Oid parent, const Definition *definition)
{
	Oid table = IndexGetRelation(index, false);
	Oid constraint = get_index_constraint(index);
	char *alter = psprintf("ALTER TABLE %s ", RelationSql(table));
	char *comment = GetComment(index, RelationRelationId, 0);
	List *options = CatalogOptions(index);
	List *statements = NIL;

	if (get_index_isreplident(index) &&
		(definition == NULL || DefinitionIdentifiesRows(definition)))
		statements = lappend(
			statements, Execute(psprintf("%sREPLICA IDENTITY USING INDEX ", alter), "bare", ""));
	if (get_index_isclustered(index) && (definition == NULL || definition->predicate == NULL))
		statements = lappend(statements, Execute(psprintf("%sCLUSTER ON ", alter), "bare", ""));
	if (comment != NULL)
		statements = lappend(statements, Execute("COMMENT ON INDEX ", "qualified",
												 psprintf(" IS %s", quote_literal_cstr(comment))));
	comment = OidIsValid(constraint) ? GetComment(constraint, ConstraintRelationId, 0) : NULL;
	if (comment != NULL && (definition == NULL || definition->type != CONSTR_NULL))
		statements = lappend(statements, Execute("COMMENT ON CONSTRAINT ", "bare",
												 psprintf(" ON %s IS %s", RelationSql(table),
														  quote_literal_cstr(comment))));
	if (definition == NULL && options != NIL && !equal(options, CatalogOptions(parent)))
		statements =
			lappend(statements, Execute("ALTER INDEX ", "qualified",
										psprintf(" SET %s", DefinitionOptionsSql(options))));
	if (OidIsValid(get_rel_tablespace(index)) &&
		get_rel_tablespace(index) != get_rel_tablespace(parent))
		statements = lappend(
			statements,
			Execute("ALTER INDEX ", "qualified",
					psprintf(" SET TABLESPACE %s",
							 quote_identifier(get_tablespace_name(get_rel_tablespace(index))))));
	if (!HasUsualName(index, table))
		statements = lappend(
			statements,
			psprintf("IF to_regclass(%s) IS NULL THEN %s END IF;",
					 quote_literal_cstr(RelationSql(index)),
					 Execute("ALTER INDEX ", "qualified",
							 psprintf(" RENAME TO %s", quote_identifier(get_rel_name(index))))));
	return statements;
}

/*
 * Add a step for each partition of the old index that has something to keep.  The steps
 * must follow the one that builds the successor, which is given by its SQL name.
 */
void
PartitionIndexesPlan(Section section, Oid old, const char *successor, const Definition *definition)
{
	foreach_oid(index, list_copy_tail(RelationFamily(old), 1))
	{
		Oid table = IndexGetRelation(index, false);
		List *statements = Statements(index, old, definition);
		char *body;

		if (statements == NIL)
			continue;
		body =
			psprintf("DECLARE qualified text; bare text; BEGIN "
					 "SELECT relid::text, quote_ident(relname) INTO STRICT qualified, bare "
					 "FROM pg_partition_tree(%s) JOIN pg_index ON indexrelid = relid::oid "
					 "JOIN pg_class ON oid = indexrelid WHERE indrelid = %s::regclass::oid; %s END",
					 quote_literal_cstr(successor), quote_literal_cstr(RelationSql(table)),
					 StringsJoin(statements, " "));
		PlanAdd(section, STEP_RUN_BLOCK, TargetOf(table),
				psprintf("keep what index %s has of its own", RelationSql(index)), body);
	}
}

/* The same for each partitioned index of a retyped column, which ALTER TYPE builds anew. */
void
PartitionIndexesPlanRetyped(const Alteration *alteration)
{
	List *indexes = NIL;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		foreach_ptr(FormData_pg_depend, dependent,
					work->action == COLUMN_CONVERT ? work->dependents : NIL)
		{
			Oid index = DependentIndex(dependent);

			if (get_rel_relkind(index) == RELKIND_PARTITIONED_INDEX &&
				!get_rel_relispartition(index) &&
				!ObjectsDroppedFirst(alteration, dependent->classid, dependent->objid))
				indexes = list_append_unique_oid(indexes, index);
		}
	}
	foreach_oid(index, indexes)
		PartitionIndexesPlan(AlterationSection(alteration, PHASE_PARTITION_INDEXES), index,
							 RelationSql(index), NULL);
}
