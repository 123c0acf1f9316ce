/*
 * spool.c
 *		Rows that are kept for a later statement, in work_mem and then in a temporary file.
 *
 * A spool belongs to the memory context and the subtransaction in which it was created.  So one
 * that was created outside a subtransaction keeps its rows if that is rolled back.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/queryenvironment.h"

#include "server/spool.h"

Spool *
SpoolCreate(TupleDesc columns)
{
	Spool *spool = palloc(sizeof(Spool));

	*spool = (Spool){tuplestore_begin_heap(false, false, work_mem), columns};
	return spool;
}

/* A QueryRowCallback.  A spool that was created without columns gets those of its first row. */
void
SpoolAddSlot(TupleTableSlot *slot, void *arg)
{
	Spool *spool = arg;

	if (spool->columns == NULL)
		spool->columns = CreateTupleDescCopy(slot->tts_tupleDescriptor);
	tuplestore_puttupleslot(spool->rows, slot);
}

/* The inputs of a statement that reads the rows as the table SPOOL_TABLE. */
QueryInputs
SpoolAsTable(const Spool *spool)
{
	EphemeralNamedRelation table = palloc0(sizeof(EphemeralNamedRelationData));
	QueryInputs inputs = {NULL, create_queryEnv()};

	table->md = (EphemeralNamedRelationMetadataData){pstrdup(SPOOL_TABLE), InvalidOid,
													 spool->columns, ENR_NAMED_TUPLESTORE,
													 (double) tuplestore_tuple_count(spool->rows)};
	table->reldata = spool->rows;
	register_ENR(inputs.spools, table);
	return inputs;
}
