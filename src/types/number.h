/*
 * number.h
 *		Reading a number by a to_number pattern.
 */
#ifndef RECONCILE_NUMBER_H
#define RECONCILE_NUMBER_H

extern bool NumberRead(const char *string, const char *format, Datum *number);

#endif /* RECONCILE_NUMBER_H */
