/*
 * uri.h
 *		Resolving a URI reference against a base.
 */
#ifndef RECONCILE_URI_H
#define RECONCILE_URI_H

extern char *UriResolve(const char *base, const char *reference);

#endif /* RECONCILE_URI_H */
