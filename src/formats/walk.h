/*
 * walk.h
 *		A pass over a schema: where it stands, what it has used of the limits,
 *		and what it has to tell the user.
 */
#ifndef RECONCILE_WALK_H
#define RECONCILE_WALK_H

#include "compat.h"
#include "formats/tree.h"
#include "schema/schema.h"

#define NULL_HINT "In YAML, null and ~ mean no value. Put them in quotes to mean the text."

/* The state of one import or export, which every reader and writer is handed. */
typedef struct Walk
{
	const char *format; /* its name */
	List *path;			/* the steps to the current place, as C strings */
	List *notes;		/* the notices that WalkReport will send */
	const char *choice; /* the name of the table to import, or NULL */
	int line;			/* of what was read last; zero if it is unknown, as in JSON */
	List *strings;		/* the Trees with a line that WalkText has read */
	int fieldCount;
	Size bytes;		/* of the names, descriptions and defaults so far */
	int64 effort;	/* see WalkSpend */
	StringMap *ids; /* the field ids that are taken, as text */
	int highestId;
	bool caseSensitive;				 /* have two sibling names differed only in case? */
	bool keysSorted;				 /* has the source been through jsonb? */
	bool quiet;						 /* are notes thrown away? */
	const struct DataType *nullType; /* the latest result of PrimitiveNull */
	void *state;					 /* private to the format's reader or writer */
} Walk;

extern Walk *WalkMake(const char *format);
extern void WalkEnter(Walk *walk, const char *step);
extern void WalkEnterField(Walk *walk, const char *name);
extern void WalkLeave(Walk *walk);
extern void WalkVisit(Walk *walk, const Tree *tree);
extern void WalkSpend(Walk *walk, Size bytes);
extern char *WalkKeep(Walk *walk, char *text);
extern bool WalkTakeId(Walk *walk, int id);

extern void WalkNote(Walk *walk, const char *message);
extern void WalkNoteAt(Walk *walk, const char *step, const char *message);
extern void WalkNoteLine(Walk *walk, const char *message);
extern void WalkReport(const Walk *walk);
extern void WalkBlame(Walk *walk, const char *text);
extern char *WalkPlace(const Walk *walk);
NORETURN extern void WalkError(const Walk *walk, const char *problem, const char *hint);

extern Tree *WalkGet(Walk *walk, Tree *object, const char *key, TreeKind kind);
extern Tree *WalkRequire(Walk *walk, Tree *object, const char *key);
extern List *WalkArray(Walk *walk, Tree *object, const char *key);
extern char *WalkText(Walk *walk, Tree *string);
extern List *WalkTexts(Walk *walk, Tree *object, const char *key);
extern bool WalkBool(Walk *walk, Tree *object, const char *key, bool absent);
extern int WalkId(Walk *walk, const Tree *number);

#endif /* RECONCILE_WALK_H */
