/*
 * uri.c
 *		Resolving a URI reference against a base, by section 5 of RFC 3986.
 *
 * A URI here only names a part of the source.  Nothing is ever retrieved.
 *
 * Any text is accepted: the parts are split at their delimiters, and are not validated.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "formats/uri.h"

/* Each part includes its delimiters, and is empty if it is absent. */
typedef struct Uri
{
	char *scheme;
	char *authority;
	char *path;
	char *query;
} Uri;

/* Return a copy of the first "length" bytes of *text, and move *text past them. */
static char *
Take(const char **text, size_t length)
{
	*text += length;
	return pnstrdup(*text - length, length);
}

static Uri
Split(const char *text)
{
	size_t word = strcspn(text, ":/?#");
	Uri uri;

	uri.scheme = Take(&text, text[word] == ':' ? word + 1 : 0);
	uri.authority = Take(&text, strncmp(text, "//", 2) == 0 ? 2 + strcspn(text + 2, "/?#") : 0);
	uri.path = Take(&text, strcspn(text, "?#"));
	uri.query = Take(&text, strcspn(text, "#"));
	return uri;
}

/* A relative path replaces the last segment of the base's path. */
static char *
MergePaths(const Uri *base, const char *path)
{
	const char *slash = strrchr(base->path, '/');

	if (slash == NULL)
		return psprintf("%s%s", base->authority[0] != '\0' ? "/" : "", path);
	return psprintf("%.*s/%s", (int) (slash - base->path), base->path, path);
}

/* The path without its "." and ".." segments. */
static char *
RemoveDots(const char *path)
{
	StringInfoData result;

	initStringInfo(&result);
	while (*path != '\0')
	{
		const char *segment = path + (*path == '/');
		size_t length = strcspn(segment, "/");
		bool dots = (length == 1 || length == 2) && strspn(segment, ".") == length;

		if (dots && length == 2)
		{
			const char *slash = result.data + result.len;

			while (slash > result.data && *slash != '/')
				slash--;
			result.len = (int) (slash - result.data);
			result.data[result.len] = '\0';
		}
		if (!dots)
			appendBinaryStringInfo(&result, path, (int) (segment + length - path));
		else if (segment[length] == '\0')
			appendStringInfoChar(&result, '/');
		path = segment + length;
	}
	return result.data;
}

/* Resolve a reference against a base, which must be absolute.  The result has no fragment. */
char *
UriResolve(const char *base, const char *reference)
{
	Uri outer = Split(base);
	Uri uri = Split(reference);

	if (uri.scheme[0] == '\0' && uri.authority[0] == '\0')
	{
		uri.authority = outer.authority;
		if (uri.path[0] == '\0')
		{
			uri.path = outer.path;
			uri.query = uri.query[0] != '\0' ? uri.query : outer.query;
		}
		else if (uri.path[0] != '/')
			uri.path = MergePaths(&outer, uri.path);
	}
	return psprintf("%s%s%s%s", uri.scheme[0] != '\0' ? uri.scheme : outer.scheme, uri.authority,
					RemoveDots(uri.path), uri.query);
}
