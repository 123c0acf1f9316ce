/*
 * schema.h
 *		The Schema tree: what a document asks for, or what a relation has.
 *
 * A tree read from a document holds only text, so merging and importing need
 * no table.  Binding fills in the members marked "bound".  A tree read from
 * the catalog is bound already.  A NULL or NIL member is an absent key.
 */
#ifndef RECONCILE_SCHEMA_H
#define RECONCILE_SCHEMA_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "settings.h"
#include "types/sqltype.h"

#define MAX_DOCUMENT_BYTES (16 * 1024 * 1024)
#define MAX_DOCUMENT_DEPTH 64
#define MAX_DOCUMENT_FIELDS 100000

/* An absent id, version or highestFieldId. */
#define NO_ID (-1)

typedef enum TypeKind
{
	TYPE_PRIMITIVE,
	TYPE_STRUCT,
	TYPE_ARRAY,
	TYPE_MAP
} TypeKind;

typedef struct DataType
{
	TypeKind kind;
	char *name;				  /* of an unbound primitive, or a struct's composite type; as SQL */
	List *fields;			  /* of a struct */
	struct DataType *element; /* of an array; the value of a map */
	struct DataType *key;	  /* of a map */
	char *spelling;			  /* a nested type that was written as one string */

	/* bound */
	SqlType sql; /* of the column that holds it; see TypeIsUncreated */
	bool serial;
} DataType;

typedef enum Nullability
{
	NULLABLE_UNSTATED,
	NULLABLE_YES,
	NULLABLE_NO
} Nullability;

typedef enum SequenceOption
{
	SEQUENCE_START,
	SEQUENCE_INCREMENT,
	SEQUENCE_MIN,
	SEQUENCE_MAX,
	SEQUENCE_CACHE,
	SEQUENCE_CYCLE
} SequenceOption;

#define NUM_SEQUENCE_OPTIONS (SEQUENCE_CYCLE + 1)

/*
 * Options by SequenceOption.  From a document, only the given values are set.  From the catalog
 * all are, and those that differ from the default count as given.
 */
typedef struct SequenceOptions
{
	bool given[NUM_SEQUENCE_OPTIONS];
	int64 values[NUM_SEQUENCE_OPTIONS];

	/* Only a document has these. */
	struct Schema *parts; /* a column's sequence's own name, description and grants; or NULL */
	char *type;			  /* its type, where that is not the column's */
	bool usualName;		  /* without a name, it is to have the one that the server would choose */
} SequenceOptions;

/* What only the catalog can say of a column. */
typedef struct StoredColumn
{
	char *name;
	AttrNumber attnum;
	bool inherited;
	Oid sequenceOid; /* of the serial or identity */
	bool notNullUnvalidated;
	bool nullDefault; /* it has a DEFAULT NULL, which counts as none */
} StoredColumn;

/*
 * A column, or a member of a struct.  The members before "bound" are the keys of a field in a
 * document; see docs/document.md.
 */
typedef struct Field
{
	char *name;
	DataType *type;
	Nullability nullable;
	char *description;
	char *collation;
	char *defaultSql;
	char *generatedSql;
	bool virtual;
	char identity; /* ATTRIBUTE_IDENTITY_ALWAYS, ..._BY_DEFAULT, or zero */
	SequenceOptions *sequence;
	List *renamedFrom; /* C strings, as are from, nullIf and format */
	char *usingSql;
	char *computeSql;
	char *backfillSql;
	List *from;
	List *nullIf;
	List *format;
	bool rescue;   /* it takes what no other field reads */
	bool onlyNull; /* no value has been seen, so in a merge its type gives way to any other */
	int id;
	Jsonb *metadata;

	/* bound */
	Oid collationOid;

	/*
	 * The existing column that this field describes, or that a migration turns into
	 * it; NULL in a request.  The two names differ while a rename is still to come.
	 */
	StoredColumn *stored;

	/* Set by a release. */
	char *formerName; /* the column had this name, until the release's first steps renamed it */
	struct Expression *backfill; /* backfillSql, analyzed over the other tables' future columns */
} Field;

typedef enum ObjectKind
{
	OBJECT_KIND_PRIMARY_KEY,
	OBJECT_KIND_INDEX,
	OBJECT_KIND_CONSTRAINT
} ObjectKind;

#define NUM_OBJECT_KINDS (OBJECT_KIND_CONSTRAINT + 1)

/* A primary key, index or constraint.  It has columns, a definition, or both. */
typedef struct TableObject
{
	ObjectKind kind;
	char *name;
	bool unique;   /* of an index */
	List *columns; /* C strings */
	char *definition;
	char *description;

	/* from the catalog */
	Oid relid;
	Oid constraintOid;
	Oid indexOid;
	char contype;
	bool invalid; /* an invalid index, or an unvalidated constraint */
	bool inherited;
} TableObject;

typedef enum AttachmentKind
{
	ATTACHMENT_TRIGGER,
	ATTACHMENT_POLICY
} AttachmentKind;

/* A trigger or a row policy. */
typedef struct Attachment
{
	AttachmentKind kind;
	char *name;
	char *definition;
	char *description;
	char firing; /* of a trigger, as in pg_trigger.tgenabled; zero if it is not stated */

	/* from the catalog */
	Oid oid;

	/* Set by a release, which has analyzed the definition over the other tables' future columns. */
	char *printed;
	bool unchanged;
} Attachment;

/* Privileges that one role has on an object, or on some of its columns. */
typedef struct Grant
{
	char *role;		  /* "public" stands for everyone */
	List *privileges; /* C strings, as are the columns */
	List *columns;
	bool grantable;
} Grant;

typedef enum RowSecurity
{
	ROW_SECURITY_OFF,
	ROW_SECURITY_ON,
	ROW_SECURITY_FORCED
} RowSecurity;

/* The keys of a document that Fittings hold.  fittings_document.c has their names. */
typedef enum FittingKey
{
	FITTING_TRIGGERS,
	FITTING_ROW_POLICIES,
	FITTING_ROW_SECURITY,
	FITTING_GRANTS,
	FITTING_OPTIONS,
	FITTING_REPLICA_IDENTITY,
	FITTING_UNLOGGED,
	FITTING_INHERITS
} FittingKey;

#define NUM_FITTING_KEYS (FITTING_INHERITS + 1)

/* What a table has beside its columns, indexes, constraints and partitions. */
typedef struct Fittings
{
	bool manages[NUM_FITTING_KEYS]; /* was the key present? */
	List *attachments;
	RowSecurity rowSecurity;
	List *grants;
	List *options;		  /* DefElems, whose values are strings */
	char replicaIdentity; /* as in pg_class.relreplident */
	char *replicaIndex;
	bool unlogged;
	List *parents; /* their names, as in SQL */
} Fittings;

/* A condition on a table's rows. */
typedef struct DataCheck
{
	char *name;
	char *sql;
	bool overall; /* it is about all rows together, and not about each */
} DataCheck;

/* The keys that only a contract acts on. */
typedef struct Terms
{
	List *checks;
	OnError onError;
	bool enforce;
} Terms;

typedef struct Schema
{
	Jsonb *document; /* the document that it was read from, if any */
	List *fields;
	List *objects;
	bool managesObjects[NUM_OBJECT_KINDS]; /* was the kind's key present? */
	bool managesPartitioning;			   /* was "partitionBy" present, even as null? */
	bool managesDescription;			   /* the same for "description" */
	char *partitionBy;
	char *description;
	char *name; /* as in SQL; only a partition must have one */
	Fittings fittings;
	bool managesPartitions;
	List *partitions; /* Schemas without fields */
	char *bound;	  /* of a partition */
	bool caseSensitive;
	bool keepShape;
	List *unmanaged;	 /* C strings, as are nullIf */
	List *nullIf;		 /* binding adds these to the fields */
	Jsonb *policiesJson; /* as written */
	Policies policies;
	Terms terms;
	int version;
	int highestFieldId;

	/* Set by a blueprint. */
	bool describesParts;  /* an index, constraint or view's column without a description has none */
	bool followsParents;  /* the table's parents see to the columns that it inherits */
	List *inherited;	  /* those columns, as the Fields that the parents will have */
	List *newlyInherited; /* those of them that an existing table gets from a new parent */

	/* from the catalog */
	Oid relid;
	char relkind; /* also of a requested view */
} Schema;

extern Schema *SchemaMake(List *fields);
extern Field *FieldMake(const char *name, DataType *type);
extern Field *FieldCopy(const Field *field);
extern char *FieldCurrentName(const Field *field);
extern bool FieldIsRenamed(const Field *field);
extern bool FieldIsNotNull(const Field *field);
extern const char *FieldSql(const Field *field);
extern List *FieldsInTableOrder(List *fields);
extern DataType *TypeMakePrimitive(const char *name);
extern DataType *TypeMakeStruct(List *fields);
extern DataType *TypeMakeArray(DataType *element);
extern DataType *TypeMakeSpelledArray(DataType *element);
extern DataType *TypeMakeMap(DataType *key, DataType *value);
extern TableObject *SchemaPrimaryKey(const Schema *schema);
extern Field *SchemaRescue(const Schema *schema);
extern char *TableObjectText(const TableObject *object);
extern const char *ObjectKindName(ObjectKind kind);
extern char *PathAppend(const char *path, const char *name);
extern void SchemaCheckBytes(Size bytes);
extern void SchemaCheckDepth(int depth);
extern void SchemaCheckFieldCount(int count);
extern bool TypeIsUncreated(const DataType *type);
extern bool TypeLivesInJson(const DataType *type);
extern const DataType *TypeInnermost(const DataType *type);
extern char *TypeSql(const DataType *type);

#endif /* RECONCILE_SCHEMA_H */
