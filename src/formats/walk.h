/*
 * walk.h
 *		A pass over a schema: where it stands, what it has used of the limits,
 *		and what it has to tell the user.
 */
#ifndef RECONCILE_WALK_H
#define RECONCILE_WALK_H

#include "formats/tree.h"
#include "schema/schema.h"

/* The state of one import or export, which every reader and writer is handed. */
typedef struct Walk
{
	const char *format; /* its name */
	List *path;			/* the steps to the current place, as C strings */
	List *notes;		/* the notices that WalkReport will send */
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
extern void WalkReport(const Walk *walk);
extern char *WalkPlace(const Walk *walk);
extern void WalkError(const Walk *walk, const char *problem, const char *hint);

extern Tree *WalkGet(const Walk *walk, Tree *object, const char *key, TreeKind kind);
extern Tree *WalkRequire(const Walk *walk, Tree *object, const char *key);
extern List *WalkArray(const Walk *walk, Tree *object, const char *key);
extern char *WalkText(const Walk *walk, const Tree *string);
extern List *WalkTexts(const Walk *walk, Tree *object, const char *key);
extern bool WalkBool(const Walk *walk, Tree *object, const char *key, bool absent);
extern int WalkId(const Walk *walk, const Tree *number);

#endif /* RECONCILE_WALK_H */
