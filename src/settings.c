/*
 * settings.c
 *		The reconcile.* settings, and the spelling of their values.
 *
 * A value can come from a function's argument, a document's "policies" or the session, and all
 * three accept the same spellings.  In C every value is an int: a member of an enum in
 * settings.h, a boolean, a count, or milliseconds.
 *
 * Nothing here reads the catalog.  SettingsInit must have run before a setting is resolved.
 */
#include "postgres.h"

#include <limits.h>

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "settings.h"

/* Each list is in the order of its enum. */
static const char *const migrationPolicies[] = {"RELAXED", "STRICT", NULL};
static const char *const strategies[] = {"NEVER",		  "FAIL",	 "ALTER",
										 "ALTER_REPLACE", "REPLACE", NULL};
static const char *const columnPolicies[] = {"IGNORE",
											 "ERROR",
											 "ADD_COLUMNS_OR_IGNORE",
											 "ADD_COLUMNS_OR_ERROR",
											 "REMOVE_COLUMNS_OR_IGNORE",
											 "REMOVE_COLUMNS_OR_ERROR",
											 "ADD_REMOVE_COLUMNS",
											 NULL};
static const char *const typePolicies[] = {
	"IGNORE",	   "ERROR", "CAST_COMPATIBLE_OR_ERROR", "CAST_COMPATIBLE_OR_IGNORE",
	"CAST_ALWAYS", NULL};
static const char *const charPolicies[] = {"IGNORE", "PAD", "TRUNCATE", "PAD_AND_TRUNCATE", NULL};
static const char *const dateOrders[] = {"SESSION", "DMY", "MDY", "YMD", NULL};
static const char *const lossyValues[] = {"CAST", "REJECT", NULL};
static const char *const nameMatchings[] = {"IGNORE_CASE", "LOOSE", NULL};
static const char *const decimalMarks[] = {"POINT", "COMMA", NULL};
static const char *const viewRights[] = {"INVOKER", "OWNER", NULL};
static const char *const modes[] = {"OVERWRITE",		"APPEND",		   "UPDATE",
									"IGNORE_IF_EXISTS", "ERROR_IF_EXISTS", NULL};
static const char *const verifyPolicies[] = {"EMPTY_AS_FAILURE", "EMPTY_AS_SUCCESS",
											 "EMPTY_AS_SUCCESS_WITH_ERRORS", NULL};
static const char *const buildPolicies[] = {"ALWAYS", "IF_EMPTY", "IF_TAINTED",
											"SMART",  "COMPAT",	  NULL};
static const char *const schedulers[] = {"DEPENDENCY", "MANUAL", NULL};

/*
 * Other accepted spellings.  PAD_AND_TRUUNCATE is a typo in Flowman's manual that users may
 * copy.
 */
static const struct
{
	const char *const *values;
	const char *name;
	int value;
} aliases[] = {
	{charPolicies, "PAD_AND_TRUUNCATE", CHARS_PAD_AND_TRUNCATE},
	{modes, "UPSERT", MODE_UPDATE},
};

#define MAX_PARALLELISM 1024

typedef struct SettingInfo
{
	const char *name;
	const char *documentKey;
	const char *const *values; /* NULL for the booleans and the numbers */
	int initial;
	const char *description;
} SettingInfo;

/* In the order of enum Setting. */
static const SettingInfo settings[NUM_SETTINGS] = {
	{"reconcile.migration_policy", "migrationPolicy", migrationPolicies, MIGRATION_RELAXED,
	 "Which differences a migration must remove."},
	{"reconcile.migration_strategy", "migrationStrategy", strategies, STRATEGY_ALTER,
	 "How a migration removes differences."},
	{"reconcile.input_column_mismatch_policy", "inputColumnMismatchPolicy", columnPolicies,
	 COLUMNS_IGNORE, "What read does with extra and missing columns."},
	{"reconcile.input_type_mismatch_policy", "inputTypeMismatchPolicy", typePolicies, TYPES_IGNORE,
	 "What read does with a column of another type."},
	{"reconcile.input_char_varchar_policy", "inputCharVarcharPolicy", charPolicies, CHARS_IGNORE,
	 "Whether read pads and truncates strings."},
	{"reconcile.output_column_mismatch_policy", "outputColumnMismatchPolicy", columnPolicies,
	 COLUMNS_ADD_REMOVE, "What conform and write do with extra and missing columns."},
	{"reconcile.output_type_mismatch_policy", "outputTypeMismatchPolicy", typePolicies,
	 TYPES_CAST_ALWAYS, "What conform and write do with a column of another type."},
	{"reconcile.output_char_varchar_policy", "outputCharVarcharPolicy", charPolicies,
	 CHARS_PAD_AND_TRUNCATE, "Whether conform and write pad and truncate strings."},
	{"reconcile.date_order", "dateOrder", dateOrders, DATES_SESSION,
	 "The order of day, month and year in text that has no format."},
	{"reconcile.lossy_values", "lossyValues", lossyValues, LOSSY_CAST,
	 "Whether a value that a read or write would change is a bad value."},
	{"reconcile.name_matching", "nameMatching", nameMatchings, MATCHING_IGNORE_CASE,
	 "How a read or write pairs the names of columns."},
	{"reconcile.decimal_mark", "decimalMark", decimalMarks, DECIMAL_POINT,
	 "What stands before the decimals in text that has no format."},
	{"reconcile.view_rights", "viewRights", viewRights, RIGHTS_INVOKER,
	 "With whose rights a new late-binding view reads its source."},
	{"reconcile.output_mode", "outputMode", modes, MODE_OVERWRITE, "How build writes a target."},
	{"reconcile.verify_policy", "verifyPolicy", verifyPolicies, VERIFY_EMPTY_AS_FAILURE,
	 "Whether an empty build target passes verification."},
	{"reconcile.build_policy", "buildPolicy", buildPolicies, BUILD_SMART,
	 "When a build target is dirty."},
	{"reconcile.scheduler", "scheduler", schedulers, SCHEDULER_DEPENDENCY,
	 "How build orders its targets."},
	{"reconcile.force_dirty", "forceDirty", NULL, false, "Makes every build target dirty."},
	{"reconcile.use_state_store", "useStateStore", NULL, false,
	 "Makes build trust its history instead of looking at the rows."},
	{"reconcile.analyze_table", "analyzeTable", NULL, true, "Analyzes a target after writing it."},
	{"reconcile.parallelism", "parallelism", NULL, 1,
	 "How many workers monitor and run_builds use."},
	{"reconcile.lock_timeout", "lockTimeout", NULL, 5000,
	 "How long a migration or a check waits for a lock; 0 waits forever."},
};

/* The session's values, which the server maintains.  Each setting uses the member for its kind. */
static struct
{
	char *text;
	bool flag;
	int number;
} current[NUM_SETTINGS];

/* Compare, ignoring case and underscores.  b must be in upper case. */
static bool
SameSpelling(const char *a, const char *b)
{
	for (;; a++, b++)
	{
		a += strspn(a, "_");
		b += strspn(b, "_");
		if (pg_ascii_toupper((unsigned char) *a) != (unsigned char) *b)
			return false;
		if (*a == '\0')
			return true;
	}
}

/* The value that text names, or -1. */
static int
FindValue(const char *const *values, const char *text)
{
	for (int i = 0; values[i] != NULL; i++)
		if (SameSpelling(text, values[i]))
			return i;
	for (size_t i = 0; i < lengthof(aliases); i++)
		if (aliases[i].values == values && SameSpelling(text, aliases[i].name))
			return aliases[i].value;
	return -1;
}

static char *
ValuesHint(const char *const *values)
{
	StringInfoData hint;

	initStringInfo(&hint);
	for (int i = 0; values[i] != NULL; i++)
		appendStringInfo(&hint, "%s%s", i == 0 ? "Use one of " : ", ", values[i]);
	appendStringInfoChar(&hint, '.');
	return hint.data;
}

/*
 * The server's enum settings cannot ignore underscores, so ours are strings.
 * A check hook is not told its setting: each list of values needs its own.
 */
#define DEFINE_CHECK_HOOK(function, values)                           \
	static bool function(char **text, void **extra, GucSource source) \
	{                                                                 \
		if (*text != NULL && FindValue(values, *text) >= 0)           \
			return true;                                              \
		GUC_check_errhint("%s", ValuesHint(values));                  \
		return false;                                                 \
	}                                                                 \
	extern int no_such_variable

DEFINE_CHECK_HOOK(CheckMigrationPolicy, migrationPolicies);
DEFINE_CHECK_HOOK(CheckStrategy, strategies);
DEFINE_CHECK_HOOK(CheckColumnPolicy, columnPolicies);
DEFINE_CHECK_HOOK(CheckTypePolicy, typePolicies);
DEFINE_CHECK_HOOK(CheckCharPolicy, charPolicies);
DEFINE_CHECK_HOOK(CheckDateOrder, dateOrders);
DEFINE_CHECK_HOOK(CheckLossyValues, lossyValues);
DEFINE_CHECK_HOOK(CheckNameMatching, nameMatchings);
DEFINE_CHECK_HOOK(CheckDecimalMark, decimalMarks);
DEFINE_CHECK_HOOK(CheckViewRights, viewRights);
DEFINE_CHECK_HOOK(CheckMode, modes);
DEFINE_CHECK_HOOK(CheckVerifyPolicy, verifyPolicies);
DEFINE_CHECK_HOOK(CheckBuildPolicy, buildPolicies);
DEFINE_CHECK_HOOK(CheckScheduler, schedulers);

/* In the order of enum Setting.  The booleans and the numbers come last, and need no hook. */
static const GucStringCheckHook checkHooks[NUM_SETTINGS] = {
	CheckMigrationPolicy, CheckStrategy,	CheckColumnPolicy, CheckTypePolicy, CheckCharPolicy,
	CheckColumnPolicy,	  CheckTypePolicy,	CheckCharPolicy,   CheckDateOrder,	CheckLossyValues,
	CheckNameMatching,	  CheckDecimalMark, CheckViewRights,   CheckMode,		CheckVerifyPolicy,
	CheckBuildPolicy,	  CheckScheduler};

int onlineBatchPages;
int onlinePause;

static bool initialized = false;

/*
 * An inlined conform call has these policies built into its plan, so a change discards the
 * cached plans.  The server also calls this hook while the setting is defined, when no plan
 * depends on it yet.
 */
static void
AssignConformPolicy(const char *text, void *extra)
{
	if (initialized)
		ResetPlanCache();
}

void
SettingsInit(void)
{
	for (int i = 0; i < NUM_SETTINGS; i++)
	{
		const SettingInfo *info = &settings[i];
		bool inlined = i >= SETTING_INPUT_COLUMN_POLICY && i <= LAST_READING_POLICY;

		if (info->values != NULL)
			DefineCustomStringVariable(info->name, info->description, NULL, &current[i].text,
									   info->values[info->initial], PGC_USERSET, 0, checkHooks[i],
									   inlined ? AssignConformPolicy : NULL, NULL);
		else if (i == SETTING_LOCK_TIMEOUT)
			DefineCustomIntVariable(info->name, info->description, NULL, &current[i].number,
									info->initial, 0, INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL,
									NULL);
		else if (i == SETTING_PARALLELISM)
			DefineCustomIntVariable(info->name, info->description, NULL, &current[i].number,
									info->initial, 1, MAX_PARALLELISM, PGC_USERSET, 0, NULL, NULL,
									NULL);
		else
			DefineCustomBoolVariable(info->name, info->description, NULL, &current[i].flag,
									 info->initial, PGC_USERSET, 0, NULL, NULL, NULL);
	}
	DefineCustomIntVariable("reconcile.online_batch_pages",
							"How many pages an online rewrite copies in one transaction.", NULL,
							&onlineBatchPages, 2048, 1, INT_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"reconcile.online_pause", "How long an online rewrite rests after each batch.", NULL,
		&onlinePause, 0, 0, INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
	MarkGUCPrefixReserved("reconcile");
	initialized = true;
}

/* Parse a value of the setting, or raise an error.  place names the text's origin in that error. */
int
SettingParse(Setting setting, const char *text, const char *place)
{
	const char *const *values = settings[setting].values;
	const char *hint;
	int value;
	bool flag;

	if (values != NULL)
	{
		value = FindValue(values, text);
		if (value >= 0)
			return value;
		hint = ValuesHint(values);
	}
	else if (setting == SETTING_LOCK_TIMEOUT)
	{
		if (parse_int(text, &value, GUC_UNIT_MS, NULL) && value >= 0)
			return value;
		hint = "Use a time such as \"5s\" or \"500ms\".";
	}
	else if (setting == SETTING_PARALLELISM)
	{
		if (parse_int(text, &value, 0, NULL) && value >= 1 && value <= MAX_PARALLELISM)
			return value;
		hint = "Use a number from 1 to " CppAsString2(MAX_PARALLELISM) ".";
	}
	else
	{
		if (parse_bool(text, &flag))
			return flag;
		hint = "Use true or false.";
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value \"%s\" for %s", text, place), errhint("%s", hint));
}

/*
 * The value that applies: the argument if there is one, else the document's policy, else the
 * session's setting.  argument and policies may be NULL.
 */
int
SettingResolve(Setting setting, const char *argument, const Policies *policies)
{
	const SettingInfo *info = &settings[setting];

	if (argument != NULL)
		return SettingParse(setting, argument, strchr(info->name, '.') + 1);
	if (policies != NULL && policies->given[setting])
		return policies->values[setting];
	if (info->values != NULL)
		return FindValue(info->values, current[setting].text);
	return setting >= SETTING_PARALLELISM ? current[setting].number : current[setting].flag;
}

/*
 * Give a policy its built-in default, unless it is given already.
 *
 * This is for a document that was stored together with its policies.  If one is absent, it had
 * its default or did not exist when the document was stored.  The session's setting must not
 * change what such a document means.
 */
void
SettingsAssumeDefault(Policies *policies, Setting setting)
{
	if (!policies->given[setting])
		policies->values[setting] = settings[setting].initial;
	policies->given[setting] = true;
}

/* The same for all the reading policies. */
void
SettingsAssumeReadingDefaults(Policies *policies)
{
	for (Setting setting = FIRST_READING_POLICY; setting <= LAST_READING_POLICY; setting++)
		SettingsAssumeDefault(policies, setting);
}

/*
 * Must a stored document have this value of the policy?  Those of release 0.1.0 lack the reading
 * policies, and must stay the same when they are made again.
 */
bool
SettingIsWorthStoring(Setting setting, int value)
{
	return setting < FIRST_READING_POLICY || setting > LAST_READING_POLICY ||
		   value != settings[setting].initial;
}

/* The value as text that SettingParse reads back. */
const char *
SettingValueName(Setting setting, int value)
{
	if (settings[setting].values != NULL)
		return settings[setting].values[value];
	if (setting >= SETTING_PARALLELISM)
		return psprintf("%d%s", value, setting == SETTING_LOCK_TIMEOUT ? "ms" : "");
	return value ? "true" : "false";
}

/* The setting's key in a document's "policies". */
const char *
SettingDocumentKey(Setting setting)
{
	return settings[setting].documentKey;
}

static const char *const onErrorNames[] = {"error", "null", "skip"};

OnError
OnErrorParse(const char *text)
{
	for (int i = 0; i < (int) lengthof(onErrorNames); i++)
		if (pg_strcasecmp(text, onErrorNames[i]) == 0)
			return i;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value \"%s\" for on_error", text),
			errhint("Use one of error, null, skip."));
}

const char *
OnErrorName(OnError onError)
{
	return onErrorNames[onError];
}
