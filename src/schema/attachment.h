/*
 * attachment.h
 *		Parsing and printing triggers and row policies.
 */
#ifndef RECONCILE_ATTACHMENT_H
#define RECONCILE_ATTACHMENT_H

#include "schema/expression.h"

extern const char *AttachmentKindName(AttachmentKind kind);
extern const char *AttachmentHint(AttachmentKind kind);
extern char *AttachmentName(const Attachment *attachment);
extern char *AttachmentSql(const Scope *scope, const Attachment *attachment, TextSource source);
extern char *AttachmentKey(const Scope *scope, const Attachment *attachment, char *printed);

#endif /* RECONCILE_ATTACHMENT_H */
