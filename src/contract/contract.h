/*
 * contract.h
 *		A requested schema that the database remembers, and running it as its owner.
 */
#ifndef RECONCILE_CONTRACT_H
#define RECONCILE_CONTRACT_H

#include "schema/blueprint.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/relation.h"

/*
 * The name of a relation, of which neither it nor its schema need exist.  A blueprint's name has an
 * empty schema.
 */
typedef struct ContractName
{
	char *schema;
	char *table;
	char *sql; /* qualified and quoted; a blueprint's as it is */
} ContractName;

/* One version of a contract, as the registry stores it. */
typedef struct Contract
{
	ContractName name;
	char *owner;
	int version;
	Jsonb *requested;
	Jsonb *policies;	 /* the frozen ones, under their keys in a document */
	char *searchPath;	 /* quoted schema names; never empty */
	ContractName source; /* zeroed unless it is a build target */
	Jsonb *partition;	 /* or NULL */
	bool creatable;		 /* does the document say enough to create it again? */
} Contract;

extern ContractName ContractNameMake(const char *schema, const char *table);
extern bool ContractNameFitsBlueprint(const char *name);
extern void ContractNameWrite(JsonBuilder *json, const char *key, const ContractName *name);
extern ContractName ContractNameRead(Jsonb *request, const char *key);
extern bool ContractIsBlueprint(const Contract *contract);
extern char *ContractFreezeSearchPath(void);
extern Jsonb *ContractFreezePolicies(const Policies *policies);
extern Schema *ContractSchema(const Contract *contract);
extern Blueprint *ContractBlueprint(const Contract *contract, bool outline);
extern JsonbValue *ContractKey(const Contract *contract, const char *key);
extern ErrorData *ContractRun(const Contract *contract, ErrorsCallback callback, void *arg);
extern void ContractRunOrFail(const Contract *contract, ErrorsCallback callback, void *arg);
extern NamedRelation *ContractRelation(const Contract *contract, LOCKMODE lockmode);

#endif /* RECONCILE_CONTRACT_H */
