/*
 * attachment.h
 *		Parsing and printing triggers and row policies.
 */
#ifndef RECONCILE_ATTACHMENT_H
#define RECONCILE_ATTACHMENT_H

#include "schema/expression.h"

extern const char *AttachmentKindName(AttachmentKind kind);
extern const char *AttachmentHint(AttachmentKind kind);
extern Node *AttachmentParseRaw(const Attachment *attachment, const char *table);
extern char *AttachmentName(const Attachment *attachment);
extern char *AttachmentSql(const Scope *scope, const Attachment *attachment, TextSource source);
extern const Attachment *AttachmentFind(List *attachments, const Attachment *like);
extern bool AttachmentsSame(const Scope *scope, const Attachment *actual, const Attachment *final);

#endif /* RECONCILE_ATTACHMENT_H */
