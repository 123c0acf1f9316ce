/*
 * compare_access.c
 *		A migration policy applied to the description and grants of what is no table or view.
 */
#include "postgres.h"

#include "commands/comment.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compare/compare_access.h"
#include "compare/compare_grants.h"
#include "compat.h"
#include "schema/sequence.h"
#include "server/catalogs.h"
#include "server/json.h"

/*
 * Compare an object with the requested parts, and report the differences.
 *
 * The object is missing if its OID is invalid.  If it is missing or remade, the changes start from
 * what a new object gets in the namespace.  A remade one keeps all that the policy does not take
 * away.
 */
AccessChanges
CompareAccess(Comparison *comparison, const Schema *requested, const Owned *object, bool remade)
{
	bool exists = OidIsValid(object->oid);
	bool managed = requested->fittings.manages[FITTING_GRANTS];
	Oid owner = exists ? CatalogsOwner(object->classId, object->oid) : GetUserId();
	char *description = exists && (remade || requested->managesDescription)
							? GetComment(object->oid, object->classId, 0)
							: NULL;
	List *actual = managed || remade ? PrivilegesOfObject(object, owner) : NIL;
	List *wanted = managed ? PrivilegesRequested(requested->fittings.grants, owner,
												 PrivilegesPossible(object->type), NULL)
						   : NIL;
	AccessChanges changes = {false, description};
	Comparison silent = {.strict = true};

	if (requested->managesDescription && !DescriptionsSame(description, requested->description))
	{
		changes.redescribed = comparison->strict || requested->description != NULL;
		changes.description = changes.redescribed ? requested->description : description;
		if (exists)
			CompareReport(comparison,
						  (Difference){object->word, object->sql, "description",
									   JsonOfString(description),
									   JsonOfString(requested->description), changes.redescribed});
	}
	if (managed)
		changes.grants = CompareGrants(exists ? comparison : &silent, actual, wanted);
	if (!remade)
		return changes;

	foreach_ptr(Holding, holding, managed && comparison->strict ? NIL : actual)
		wanted = PrivilegesAdd(wanted, (Holding){holding->grantee, InvalidOid, NULL,
												 holding->rights, holding->options});
	changes.grants = CompareGrants(
		&silent,
		PrivilegesOfObject(&(Owned){.type = object->type, .namespace = object->namespace}, owner),
		wanted);
	changes.redescribed = !DescriptionsSame(NULL, changes.description);
	return changes;
}

static bool
AccessChangesAny(const AccessChanges *changes)
{
	return changes->redescribed || changes->grants.granted != NIL || changes->grants.revoked != NIL;
}

/* The name that the column's existing sequence is to get, or NULL if it keeps its own. */
static const char *
NewName(const Comparison *comparison, const ColumnChange *column, Oid sequence)
{
	const SequenceOptions *requested = column->requested->sequence;
	const char *name = requested->parts->name;

	if (name == NULL && requested->usualName)
		name = makeObjectName(comparison->table->name, column->final->name, "seq");
	if (name == NULL || strcmp(name, get_rel_name(sequence)) == 0 ||
		(requested->parts->name == NULL &&
		 (!comparison->strict || OidIsValid(get_relname_relid(name, get_rel_namespace(sequence))))))
		return NULL;
	return name;
}

static void
CompareSequence(Comparison *comparison, const ColumnChange *column)
{
	const SequenceOptions *requested = column->requested->sequence;
	Oid sequence = column->actual != NULL ? column->actual->stored->sequenceOid : InvalidOid;
	SequenceChange *change = palloc0(sizeof(SequenceChange));
	Comparison own = {.strict = comparison->strict};

	change->column = column;
	change->access = CompareAccess(&own, requested->parts,
								   &(Owned){RelationRelationId, sequence, OBJECT_SEQUENCE,
											comparison->table->namespace, "sequence", column->path},
								   false);
	foreach_ptr(Difference, difference, own.differences)
	{
		if (strcmp(difference->object, "grant") == 0)
			difference->path = psprintf("%s on %s", difference->path, RelationSql(sequence));
		CompareReport(comparison, *difference);
	}
	if (OidIsValid(sequence))
	{
		Oid type = requested->type != NULL ? SqlTypeResolve(requested->type).oid
										   : column->final->type->sql.oid;

		change->name = NewName(comparison, column, sequence);
		change->retyped =
			(requested->type != NULL || (requested->usualName && comparison->strict)) &&
			type != (column->cast == CAST_IDENTICAL ? SequenceType(sequence)
													: column->final->type->sql.oid);
		if (change->retyped)
			CompareReport(comparison,
						  (Difference){"sequence", column->path, "type",
									   JsonOfString(format_type_be(SequenceType(sequence))),
									   JsonOfString(format_type_be(type)), true});
	}
	if (change->name != NULL)
		CompareReport(comparison, (Difference){"sequence", column->path, "renamed",
											   JsonOfString(get_rel_name(sequence)),
											   JsonOfString(change->name), true});
	if (AccessChangesAny(&change->access) || change->name != NULL || change->retyped ||
		(!OidIsValid(sequence) && (requested->parts->name != NULL || requested->type != NULL)))
		comparison->sequences = lappend(comparison->sequences, change);
}

/* Fill in the Comparison's sequences.  The columns have been compared. */
void
CompareSequences(Comparison *comparison)
{
	foreach_ptr(ColumnChange, column, comparison->columns)
	{
		ValueSource source = FieldValueSource(column->final);

		if (column->requested != NULL && column->requested->sequence != NULL &&
			column->requested->sequence->parts != NULL &&
			(source == SOURCE_SERIAL || source == SOURCE_IDENTITY))
			CompareSequence(comparison, column);
	}
}
