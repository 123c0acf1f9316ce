/*
 * alter.h
 *		What the parts of the planner share while they plan one table.
 */
#ifndef RECONCILE_ALTER_H
#define RECONCILE_ALTER_H

#include "catalog/pg_depend.h"

#include "diff/supply.h"
#include "migrate/plan.h"

typedef enum ColumnAction
{
	COLUMN_KEEP,	/* its values stay as they are */
	COLUMN_CONVERT, /* ALTER TYPE */
	COLUMN_ADD,
	COLUMN_FILL,	/* added empty, then filled by ALTER TYPE ... USING */
	COLUMN_REBUILD, /* dropped and added, to be generated anew */
	COLUMN_DROP
} ColumnAction;

typedef struct ColumnWork
{
	const ColumnChange *change;
	ColumnAction action;
	Supply *supply; /* for CONVERT and FILL */
	Conversion *conversion;
	Supply *fill; /* for the rows where the column is NULL; or NULL */
	Conversion *fillConversion;
	bool readByOthers; /* a supply reads it, so it is dropped late */
	bool notNullDone;  /* an online step has set NOT NULL already */
	List *dependents;  /* FormData_pg_depend, over the table's family */
	List *losses;	   /* descriptions of what a drop takes with it */
	char *sequence;	   /* SQL name of the serial's, where the plan names it */
	bool newSequence;
	bool advancesSequence;
	char *keptDefault; /* the default that stays, if it must be spelled anew for the new type */
	Oid oldSequence;   /* of a replaced table, whose name and grants the new one takes */
} ColumnWork;

/* An index or constraint to build, and the one that it takes the place of, if any. */
typedef struct ObjectWork
{
	ObjectKind kind;
	char *name;
	Definition *definition;
	const TableObject *replaces;
} ObjectWork;

/* Things that stand in a change's way, in the order to drop them. */
typedef struct Dependents
{
	List *objects; /* ObjectAddresses; a view is its relation */
	List *seen;
} Dependents;

typedef struct Alteration
{
	MigrationPlan *plan;
	Comparison *comparison;
	List *columns;	   /* ColumnWorks */
	List *drops;	   /* TableObjects; foreign keys first */
	List *builds;	   /* ObjectWorks; foreign keys last */
	List *renames;	   /* ObjectDiffs */
	List *validations; /* ObjectDiffs */
	List *rechecked;   /* OIDs of tables whose foreign keys the main ALTER TABLE checks again */
	List *neighbors;   /* OIDs of the other tables at either end of those */
} Alteration;

/* alter.c */
extern Alteration *AlterationCreate(MigrationPlan *plan);
extern const char *AlterationObstacle(const Alteration *alteration, const char **hint);
extern void AlterationPlan(Alteration *alteration);
extern void AlterationPlanCore(Alteration *alteration, List *drops, bool withObjects);
extern void AlterationPlanColumnRenames(Alteration *alteration);
extern ColumnWork *AlterationColumn(const Alteration *alteration, const char *currentName);

/* columns.c */
extern List *ColumnsDecide(MigrationPlan *plan);
extern char *ColumnDefinition(const ColumnWork *work);
extern void ColumnsPlanPreparations(Alteration *alteration);
extern void ColumnsPlanDrops(Alteration *alteration, bool late);
extern void ColumnsPlanDescriptions(Alteration *alteration);
extern char *ColumnValueSql(const ColumnWork *work,
							char *(*print)(const Conversion *, const char *) );
extern char *ColumnConvertDefault(const MigrationPlan *plan, const ColumnWork *work,
								  const char *sql);
extern bool ColumnBecomesNotNull(const ColumnWork *work);
extern bool ColumnRestatesDefault(const ColumnWork *work);

/* children.c */
extern void ChildrenPlanBefore(Alteration *alteration);
extern void ChildrenPlan(Alteration *alteration);

/* partition_indexes.c */
extern void PartitionIndexesPlan(MigrationPlan *plan, Oid old, const char *successor,
								 const Definition *definition);
extern void PartitionIndexesPlanRetyped(Alteration *alteration);

/* alter_table.c */
extern void AlterTablePlan(Alteration *alteration);

/* cost.c */
extern bool CostConversionRewrites(const Alteration *alteration, const ColumnWork *work);
extern bool CostRetypeScans(const Alteration *alteration, const ColumnWork *work);
extern bool CostAddRewrites(const ColumnWork *work, bool *scans);
extern bool CostNotNullScans(const Alteration *alteration, const ColumnWork *work);

/* sequences.c */
extern void SequencesPlanBefore(Alteration *alteration);
extern void SequencesPlanAfter(Alteration *alteration);
extern void SequenceRequireUnshared(MigrationPlan *plan, const Field *column);
extern char *SequenceDefault(const ColumnWork *work);
extern char *IdentityClause(const Field *field, const char *sequence);

/* composites.c */
extern List *CompositesStoredIn(const MigrationPlan *plan, Oid type);
extern void CompositesPlan(MigrationPlan *plan);
extern void CompositesPlanLate(MigrationPlan *plan);

/* objects.c */
extern void ObjectsDecide(Alteration *alteration);
extern const TableObject *ObjectsFind(const Alteration *alteration, Oid classId, Oid objectId);
extern const ObjectWork *ObjectsReplacement(const Alteration *alteration,
											const TableObject *object);
extern bool ObjectsDropped(const Alteration *alteration, Oid classId, Oid objectId);
extern void ObjectsSucceed(const Alteration *alteration, ObjectWork *work, const TableObject *old);
extern void ObjectsAddBuild(Alteration *alteration, ObjectKind kind, const char *name,
							Definition *definition, const TableObject *replaces);

/* object_steps.c */
extern char *ObjectDescription(ObjectKind kind, const char *name);
extern char *ObjectNeighborNote(const Definition *definition);
extern char *ObjectIndexSql(const ObjectWork *work, const char *name, const char *table,
							bool concurrently);
extern void ObjectPlanDrop(MigrationPlan *plan, const TableObject *object);
extern void ObjectPlanBuild(MigrationPlan *plan, const ObjectWork *work);
extern void ObjectPlanRestore(MigrationPlan *plan, const ObjectWork *work);
extern void ObjectPlanValidation(MigrationPlan *plan, Oid relid, const char *name,
								 const Definition *definition);
extern void ObjectsPlanValidations(Alteration *alteration);
extern void ObjectsPlanRenames(Alteration *alteration);

/* blockers.c */
extern void BlockersCheck(Alteration *alteration);

/* dependents.c */
extern void DependentsOfColumn(Alteration *alteration, Dependents *dependents, ColumnWork *work);
extern void DependentsOfObject(Alteration *alteration, Dependents *dependents,
							   const TableObject *object);
extern void DependentsRefuseReaders(const MigrationPlan *plan, const Field *column);
extern Oid DependentIndex(const FormData_pg_depend *dependent);
extern bool DependentsHaveKey(const Alteration *alteration, List *columns);
extern void DependentsOfTable(MigrationPlan *plan, Dependents *dependents);

/* rebuild.c */
extern void RebuildPlanDrops(MigrationPlan *plan, const Dependents *dependents);
extern void RebuildPlanViewParts(MigrationPlan *plan, Oid view, List *fields);
extern void RebuildPlanCreates(MigrationPlan *plan, const Dependents *dependents);

/* forecast.c */
typedef struct Forecast Forecast;

extern Forecast *ForecastCreate(const MigrationPlan *plan);
extern char *ForecastView(Forecast *forecast, Oid view, const char *select, List *fields);
extern char *ForecastCondition(Forecast *forecast, const char *description, const char *create);

/* attributes.c */
extern void AttributesPlanOwner(MigrationPlan *plan, Oid relid, const char *keyword);
extern void AttributesPlanGrants(MigrationPlan *plan, Oid relid);
extern void AttributesPlanColumn(MigrationPlan *plan, Oid relid, AttrNumber attnum,
								 const char *name, Oid newType);
extern List *AttributesStorageCommands(Oid relid, AttrNumber attnum, const char *name, Oid newType,
									   bool all);
extern bool AttributesSameStorage(Oid relid, AttrNumber attnum, Oid other, AttrNumber otherAttnum);
extern List *AttributesOptions(Oid relid);
extern char *AttributesWithClause(Oid relid);
extern const char *AttributesRoleSql(Oid role);
extern const char *AttributesPrivilegeName(char letter);

/* create.c */
extern void CreatePlan(MigrationPlan *plan);
extern void ReplacePlan(MigrationPlan *plan, const char *reason);

/* online.c */
extern void OnlinePlan(Alteration *alteration);

#endif /* RECONCILE_ALTER_H */
