/*
 * import.h
 *		What the readers of all formats share.
 */
#ifndef RECONCILE_IMPORT_H
#define RECONCILE_IMPORT_H

#include "formats/walk.h"
#include "schema/schema.h"

#define NOTE_PARTITIONING "partitioning is left out"
#define NOTE_COLLATION "a collation is left out"
#define NOTE_SPELLED_NULL "null or ~ without quotes is read as no value"

#define CHOICE_HINT "Name one, as in: import_schema(source, NULL, 'name')."

/*
 * Reads a type.  A format that keeps nullability in the type, as Avro does, sets *nullable.
 * The others leave it as the caller has set it.
 */
typedef DataType *(*TypeReader)(Walk *walk, Tree *type, bool *nullable);

/* Fills in a Field that has only its name so far.  The walk has already entered the field. */
typedef void (*FieldReader)(Walk *walk, Tree *source, Field *field);

extern Field *ImportEnterField(Walk *walk, char *name);
extern void ImportCheckNames(Walk *walk, List *fields);
extern List *ImportFields(Walk *walk, Tree *owner, FieldReader read);
extern void ImportType(Walk *walk, Tree *source, Field *field, TypeReader read, bool nullable);
extern DataType *ImportMember(Walk *walk, const char *step, Tree *type, TypeReader read,
							  bool nullable);
extern bool ImportIsAmong(const char *key, const char *const *keys);
extern void ImportNoteOtherKeys(Walk *walk, Tree *source, const char *const *known);
extern void ImportNoteRequired(Walk *walk);
extern char *ImportDescription(Walk *walk, Tree *owner, const char *key);
extern void ImportMetadata(Walk *walk, Field *field, Tree *owner,
						   bool (*chosen)(const Tree *member));
extern void ImportId(Walk *walk, Field *field, const Tree *id);
extern TableObject *ImportObject(Schema *schema, ObjectKind kind, List *columns);
extern TableObject *ImportDefinition(Walk *walk, Schema *schema, ObjectKind kind, char *definition);
extern void ImportCheckDefinition(const TableObject *object);
extern void ImportMergeKeys(Walk *walk, Schema *schema);
extern void ImportNotePartitions(Walk *walk, List *columns);
extern int ImportChoose(Walk *walk, List *names, const char *what);
extern Jsonb *ImportFinish(Walk *walk, Schema *schema);

#endif /* RECONCILE_IMPORT_H */
