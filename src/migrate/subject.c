/*
 * subject.c
 *		The relation whose steps are being decided.
 *
 * The caller has locked the relation for reading, unless it is missing.  SubjectCreate
 * locks its partitions and children in the same mode, so the planner can read the whole
 * family from the catalog.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/subject.h"

/* Make a Subject.  The verb, such as "migrate", goes into errors: "cannot migrate ...". */
Subject *
SubjectCreate(MigrationPlan *plan, const NamedRelation *relation, const char *verb)
{
	Subject *subject = palloc0(sizeof(Subject));

	subject->plan = plan;
	subject->relation = relation;
	subject->task = psprintf("%s %s", verb, relation->sql);
	if (OidIsValid(relation->relid))
		subject->family = RelationFamily(relation->relid);
	return subject;
}

/* The subject's partitions and inheritance children, at any depth. */
List *
SubjectChildren(const Subject *subject)
{
	return list_copy_tail(subject->family, 1);
}

/* Where the subject's steps of a phase go, each as a batch of its own. */
Section
SubjectSection(const Subject *subject, Phase phase)
{
	return (Section){subject->plan, subject->task, phase, OWN_BATCH};
}

/* Raise the error "cannot <task>: <problem>".  This is for planning, when no step has run. */
NORETURN void
SubjectRefuse(const Subject *subject, int sqlstate, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(sqlstate), errmsg("cannot %s: %s", subject->task, problem),
			errhint("%s", hint));
}
