/*
 * settings.h
 *		The policies, and the settings that hold their defaults.
 */
#ifndef RECONCILE_SETTINGS_H
#define RECONCILE_SETTINGS_H

/*
 * Tables in settings.c follow this order.  The three input policies and the three output
 * policies must each stay together and in the same order, because callers reach them by offset.
 */
typedef enum Setting
{
	SETTING_MIGRATION_POLICY,
	SETTING_MIGRATION_STRATEGY,
	SETTING_INPUT_COLUMN_POLICY,
	SETTING_INPUT_TYPE_POLICY,
	SETTING_INPUT_CHAR_POLICY,
	SETTING_OUTPUT_COLUMN_POLICY,
	SETTING_OUTPUT_TYPE_POLICY,
	SETTING_OUTPUT_CHAR_POLICY,
	SETTING_DATE_ORDER,
	SETTING_LOSSY_VALUES,
	SETTING_NAME_MATCHING,
	SETTING_DECIMAL_MARK,
	SETTING_VIEW_RIGHTS,
	SETTING_OUTPUT_MODE,
	SETTING_VERIFY_POLICY,
	SETTING_BUILD_POLICY,
	SETTING_SCHEDULER,
	SETTING_FORCE_DIRTY,
	SETTING_USE_STATE_STORE,
	SETTING_ANALYZE_TABLE,
	SETTING_PARALLELISM,
	SETTING_LOCK_TIMEOUT
} Setting;

#define NUM_SETTINGS (SETTING_LOCK_TIMEOUT + 1)

/*
 * The reading policies say how names and values are read.  No function has an argument for them,
 * so a view or contract keeps them in a document, and leaves out those that have their defaults.
 */
#define FIRST_READING_POLICY SETTING_DATE_ORDER
#define LAST_READING_POLICY SETTING_DECIMAL_MARK

/* The values of the settings, which docs/policies.md and docs/contracts.md explain. */
typedef enum MigrationPolicy
{
	MIGRATION_RELAXED,
	MIGRATION_STRICT
} MigrationPolicy;

typedef enum MigrationStrategy
{
	STRATEGY_NEVER,
	STRATEGY_FAIL,
	STRATEGY_ALTER,
	STRATEGY_ALTER_REPLACE,
	STRATEGY_REPLACE
} MigrationStrategy;

typedef enum ColumnPolicy
{
	COLUMNS_IGNORE,
	COLUMNS_ERROR,
	COLUMNS_ADD_OR_IGNORE,
	COLUMNS_ADD_OR_ERROR,
	COLUMNS_REMOVE_OR_IGNORE,
	COLUMNS_REMOVE_OR_ERROR,
	COLUMNS_ADD_REMOVE
} ColumnPolicy;

typedef enum TypePolicy
{
	TYPES_IGNORE,
	TYPES_ERROR,
	TYPES_COMPATIBLE_OR_ERROR,
	TYPES_COMPATIBLE_OR_IGNORE,
	TYPES_CAST_ALWAYS
} TypePolicy;

typedef enum CharPolicy
{
	CHARS_IGNORE,
	CHARS_PAD,
	CHARS_TRUNCATE,
	CHARS_PAD_AND_TRUNCATE
} CharPolicy;

typedef enum DateOrderPolicy
{
	DATES_SESSION,
	DATES_DMY,
	DATES_MDY,
	DATES_YMD
} DateOrderPolicy;

typedef enum LossyValues
{
	LOSSY_CAST,
	LOSSY_REJECT
} LossyValues;

typedef enum NameMatching
{
	MATCHING_IGNORE_CASE,
	MATCHING_LOOSE
} NameMatching;

typedef enum DecimalMark
{
	DECIMAL_POINT,
	DECIMAL_COMMA
} DecimalMark;

typedef enum ViewRights
{
	RIGHTS_INVOKER,
	RIGHTS_OWNER
} ViewRights;

typedef enum OutputMode
{
	MODE_OVERWRITE,
	MODE_APPEND,
	MODE_UPDATE,
	MODE_IGNORE_IF_EXISTS,
	MODE_ERROR_IF_EXISTS
} OutputMode;

typedef enum VerifyPolicy
{
	VERIFY_EMPTY_AS_FAILURE,
	VERIFY_EMPTY_AS_SUCCESS,
	VERIFY_EMPTY_AS_SUCCESS_WITH_ERRORS
} VerifyPolicy;

typedef enum BuildPolicy
{
	BUILD_ALWAYS,
	BUILD_IF_EMPTY,
	BUILD_IF_TAINTED,
	BUILD_SMART,
	BUILD_COMPAT
} BuildPolicy;

typedef enum Scheduler
{
	SCHEDULER_DEPENDENCY,
	SCHEDULER_MANUAL
} Scheduler;

/* What becomes of a bad value.  This is an argument and a document's key, but no setting. */
typedef enum OnError
{
	ON_ERROR_FAIL,
	ON_ERROR_NULL,
	ON_ERROR_SKIP
} OnError;

/* The values that a document's "policies" gives; zeroed, it gives none. */
typedef struct Policies
{
	bool given[NUM_SETTINGS];
	int values[NUM_SETTINGS]; /* an enum above, a boolean, a count, or milliseconds */
} Policies;

/* These two pace an online rewrite.  They say nothing about a table, so no document gives them. */
extern int onlineBatchPages;
extern int onlinePause; /* in milliseconds */

extern void SettingsInit(void);

extern int SettingParse(Setting setting, const char *text, const char *place);
extern int SettingResolve(Setting setting, const char *argument, const Policies *policies);
extern void SettingsAssumeDefault(Policies *policies, Setting setting);
extern void SettingsAssumeReadingDefaults(Policies *policies);
extern bool SettingIsWorthStoring(Setting setting, int value);
extern const char *SettingValueName(Setting setting, int value);
extern const char *SettingDocumentKey(Setting setting);
extern OnError OnErrorParse(const char *text);
extern const char *OnErrorName(OnError onError);

#endif /* RECONCILE_SETTINGS_H */
