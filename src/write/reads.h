/*
 * reads.h
 *		Whether an overwrite's source could notice that the target's rows are deleted.
 */
#ifndef RECONCILE_READS_H
#define RECONCILE_READS_H

#include "write/request.h"

typedef enum Deletion
{
	DELETE_FIRST,		 /* in a statement of its own */
	DELETE_TOGETHER,	 /* in the INSERT's statement, whose snapshot still has the old rows */
	DELETE_AFTER_READING /* there too, but only when the source has been read in full */
} Deletion;

extern Deletion ReadsAllow(const Write *write);

#endif /* RECONCILE_READS_H */
