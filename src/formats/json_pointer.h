/*
 * json_pointer.h
 *		Following a JSON Schema "$ref" within its own file.
 */
#ifndef RECONCILE_JSON_POINTER_H
#define RECONCILE_JSON_POINTER_H

#include "formats/walk.h"

extern StringMap *JsonPointerIndex(Walk *walk, Tree *root);
extern Tree *JsonPointerFollow(Walk *walk, StringMap *index, Tree *reference);

#endif /* RECONCILE_JSON_POINTER_H */
