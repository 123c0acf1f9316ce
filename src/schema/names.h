/*
 * names.h
 *		Finding fields by name, without regard to case.
 */
#ifndef RECONCILE_NAMES_H
#define RECONCILE_NAMES_H

#include "schema/schema.h"
#include "server/strings.h"

/* Which names are paired.  Under each rule, a closer match comes first. */
typedef enum NameRule
{
	NAMES_EXACT,
	NAMES_IGNORE_CASE,
	NAMES_LOOSE /* see NameLoose */
} NameRule;

static inline NameRule
NameRuleOf(bool caseSensitive)
{
	return caseSensitive ? NAMES_EXACT : NAMES_IGNORE_CASE;
}

typedef struct FieldIndex
{
	List *fields;
	bool caseSensitive;
	StringMap *exact;  /* to the field's cell in the list */
	StringMap *folded; /* to a list of fields; built when first needed */
	StringMap *loose;  /* the same, by NameLoose */
} FieldIndex;

extern char *NameFold(const char *name);
extern char NamePrefix(const char *name);
extern char *NameLoose(const char *name);

extern FieldIndex *FieldIndexCreate(List *fields, bool caseSensitive);
extern Field *FieldIndexExact(FieldIndex *index, const char *name);
extern List *FieldIndexCandidates(FieldIndex *index, const char *name);
extern List *FieldIndexLookalikes(FieldIndex *index, const char *name);
extern List *FieldIndexMatches(FieldIndex *index, const char *name, NameRule rule);
extern Field *FieldIndexFind(FieldIndex *index, const char *name);
extern int FieldIndexPosition(FieldIndex *index, const Field *field);
extern void FieldsAmbiguous(const char *name, List *candidates);

extern List *FieldsDuplicates(List *fields, bool caseSensitive);
extern bool FieldsNeedCase(List *fields);
extern void FieldsRefuseDuplicates(List *fields, bool caseSensitive, const char *context);

#endif /* RECONCILE_NAMES_H */
