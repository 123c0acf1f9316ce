/*
 * options.c
 *		How a migration is asked to go about its work.
 *
 * The options are resolved before planning, from the call's arguments, the document's
 * policies and the session's settings.  The planner reads those policies only from here.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/options.h"

/* The options of a plain migrate call.  The policy and the strategy may be NULL. */
MigrationOptions
MigrationOptionsResolve(const Schema *requested, const char *policy, const char *strategy)
{
	MigrationOptions options = {
		.policy = SettingResolve(SETTING_MIGRATION_POLICY, policy, &requested->policies),
		.strategy = SettingResolve(SETTING_MIGRATION_STRATEGY, strategy, &requested->policies),
		.lockTimeout = SettingResolve(SETTING_LOCK_TIMEOUT, NULL, &requested->policies),
		.dateOrder = SettingResolve(SETTING_DATE_ORDER, NULL, &requested->policies),
		.numbers = PolicyNumberStyle(&requested->policies),
		.allowRewrite = true,
	};

	/* Naming a replacing strategy in the call is consent; a setting or a document is not. */
	options.allowDrop = strategy != NULL && options.strategy >= STRATEGY_ALTER_REPLACE;
	return options;
}

/* Let a table of a blueprint have its own policies, where the call's arguments say nothing. */
void
MigrationOptionsOverride(MigrationOptions *options, const Policies *own, const char *policy,
						 const char *strategy)
{
	if (own->given[SETTING_MIGRATION_POLICY] && policy == NULL)
		options->policy = own->values[SETTING_MIGRATION_POLICY];
	if (own->given[SETTING_MIGRATION_STRATEGY] && strategy == NULL)
		options->strategy = own->values[SETTING_MIGRATION_STRATEGY];
	if (own->given[SETTING_DATE_ORDER])
		options->dateOrder = own->values[SETTING_DATE_ORDER];
	if (own->given[SETTING_DECIMAL_MARK] ||
		(own->given[SETTING_LOSSY_VALUES] && options->numbers != NUMBERS_COMMA))
		options->numbers = PolicyNumberStyle(own);
}
