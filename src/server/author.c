/*
 * author.c
 *		On whose behalf a command runs.
 *
 * The watcher lets a migration pass, but not the user's own DDL, nor the changes that a feed
 * brings.
 */
#include "postgres.h"

#include "server/author.h"

Author commandAuthor = AUTHOR_USER;
