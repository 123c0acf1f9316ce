/*
 * proposal.c
 *		From what a column's values look like, to the type and the keys of its field.
 *
 * A new column gets a type only if every value has it, and none changes by it.  An existing column
 * keeps its type, or is widened; the write rejects the values that still do not fit.  Where a text
 * has two readings, nothing is guessed: a new column stays text with a warning, and any other is
 * an error.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "compat.h"
#include "load/proposal.h"
#include "schema/catalog_columns.h"
#include "server/strings.h"
#include "types/common.h"
#include "types/pattern.h"

/* What one column's values leave open, and how to settle it. */
typedef struct Doubt
{
	const char *problem; /* NULL if there is none */
	const char *hint;
} Doubt;

#define MARK_HINT "Set the policy decimalMark to POINT or COMMA, or give the field a \"format\"."
#define ORDER_HINT "Set the policy dateOrder to DMY, MDY or YMD, or give the field a \"format\"."

static Numbers
NumbersUnder(const Cells *cells, DecimalMark mark)
{
	Numbers numbers = {{0}};

	CellsSumNumbers(&numbers, &cells->anyMark);
	CellsSumNumbers(&numbers, &cells->oneMark[mark]);
	CellsSumNumbers(&numbers, &cells->twoWays[mark]);
	return numbers;
}

/*
 * Is every value a number under some mark?  +49 and 12E3 are rather codes, unless other values
 * show that the column has such numbers.
 */
static bool
AllNumbers(const Cells *cells)
{
	Numbers numbers = NumbersUnder(cells, DECIMAL_POINT);
	bool decimals = numbers.writtenScale > 0 || cells->oneMark[DECIMAL_COMMA].seen.count > 0;

	return numbers.seen.count + cells->oneMark[DECIMAL_COMMA].seen.count ==
			   cells->count - cells->missing &&
		   (!cells->plus || cells->negative || decimals || cells->currency != 0) &&
		   (!cells->bareExponent || decimals);
}

/*
 * In JSON, a string that holds digits is meant as a string, unless other rows have a number there.
 */
static bool
MayBeNumbers(const Proposal *proposal)
{
	const Cells *cells = proposal->cells;

	if (proposal->field->type != NULL)
		return (SqlTypeIsNumber(proposal->field->type->sql) ||
				SqlTypeBase(proposal->field->type->sql).oid == MONEYOID) &&
			   proposal->field->format == NIL;
	return cells->count > cells->missing && AllNumbers(cells) &&
		   (!proposal->fromJson || cells->jsonScalars > 0);
}

/* Might a new column hold addresses or phone numbers, such as 192.168.100.200 or 555 123 456? */
static bool
MayBeCodes(const Proposal *proposal)
{
	return proposal->field->type == NULL &&
		   proposal->cells->codes.count == proposal->cells->count - proposal->cells->missing;
}

/* Unless the policy is stated, the mark is the one that most of the feed's numbers prove. */
void
ProposalChooseMark(List *proposals, Conventions *conventions)
{
	const Proposal *witness = NULL;

	foreach_ptr(Proposal, proposal, proposals)
	{
		if (!MayBeNumbers(proposal) || MayBeCodes(proposal))
			continue;
		conventions->proofs[DECIMAL_POINT] += proposal->cells->oneMark[DECIMAL_POINT].seen.count;
		conventions->proofs[DECIMAL_COMMA] += proposal->cells->oneMark[DECIMAL_COMMA].seen.count;
		if (witness == NULL && proposal->cells->oneMark[DECIMAL_COMMA].seen.count > 0)
			witness = proposal;
	}
	if (conventions->markIsStated || witness == NULL ||
		conventions->proofs[DECIMAL_COMMA] <= conventions->proofs[DECIMAL_POINT])
		return;
	conventions->mark = DECIMAL_COMMA;
	ereport(NOTICE,
			errmsg("numbers are read with a decimal comma, since column \"%s\" has \"%s\"",
				   witness->field->name, witness->cells->oneMark[DECIMAL_COMMA].seen.example));
}

/* Could 1.234 be a thousand and more, for all that the field's type and the other columns show? */
static bool
MayHaveGroups(const Proposal *proposal, const Conventions *conventions)
{
	SqlType type = SqlTypeBase(proposal->field->type->sql);
	int whole;
	int scale;

	if (SqlTypeExactDigits(type, &whole, &scale))
		return SqlTypeIsInteger(type) || (scale < 3 && conventions->proofs[DECIMAL_POINT] == 0);
	return conventions->proofs[DECIMAL_POINT] == 0;
}

/*
 * Only a column's own values settle what its 1,234 means.  A 1.234 is read as the server reads it,
 * with a warning, unless the feed also has decimal commas, or the column exists and earlier batches
 * may have had them.
 */
static Doubt
NumberDoubt(const Proposal *proposal, const Conventions *conventions)
{
	const Cells *cells = proposal->cells;
	const Field *field = proposal->field;
	const Sightings *twoWays =
		cells->commaOrGroup.count > 0 ? &cells->commaOrGroup : &cells->twoWays[DECIMAL_POINT].seen;
	const Sightings *other = &cells->oneMark[!conventions->mark].seen;
	bool open = !conventions->markIsStated && twoWays->count > 0 &&
				cells->oneMark[conventions->mark].seen.count <= other->count;
	const char *problem =
		open ? psprintf("\"%s\" could have decimals or a group of digits", twoWays->example) : NULL;

	if (MayBeCodes(proposal) && !conventions->markIsStated)
		return (Doubt){psprintf("\"%s\" could be a number or a code", cells->codes.example),
					   "Give the field a type, if it is a number."};
	if (cells->otherCurrency.count > 0)
		return (Doubt){psprintf("\"%s\" and \"%s\" are in two currencies",
								cells->firstCurrency.example, cells->otherCurrency.example),
					   "Read the amount and the currency into two fields, each by \"compute\"."};
	if (open && (cells->commaOrGroup.count > 0 || conventions->proofs[DECIMAL_COMMA] > 0 ||
				 (field->type != NULL && MayHaveGroups(proposal, conventions))))
		return (Doubt){problem, MARK_HINT};
	if (field->type == NULL && other->count > 0)
		return (Doubt){psprintf("\"%s\" has another decimal mark than the feed's %s",
								other->example,
								conventions->mark == DECIMAL_COMMA ? "comma" : "point"),
					   MARK_HINT};
	if (open)
		ereport(WARNING,
				errmsg("column \"%s\" is read with a decimal point, but %s", field->name, problem),
				errhint(MARK_HINT));
	if (cells->currency != 0)
		ereport(NOTICE, errmsg("column \"%s\" is read without its currency sign, as in \"%s\"",
							   field->name, cells->firstCurrency.example));
	return (Doubt){NULL};
}

/* Settle the order of day and month by the values, and give the field their patterns. */
static Doubt
DateDoubt(const Proposal *proposal, const Conventions *conventions)
{
	const Dates *dates = &proposal->cells->dates;
	const Sightings *contrary = conventions->order == DATES_DMY	  ? &dates->onlyMonthFirst
								: conventions->order == DATES_MDY ? &dates->onlyDayFirst
																  : NULL;
	bool isNew = proposal->field->type == NULL;

	if (isNew && dates->zoned > 0 && dates->zoned < dates->count)
		return (Doubt){
			"only some of its times have a zone",
			"Give the field the type timestamptz, to read the others in the session's zone."};
	if (conventions->order != DATES_SESSION)
		return (Doubt){
			isNew && contrary != NULL && contrary->count > 0
				? psprintf("\"%s\" does not have the date order that is set", contrary->example)
				: NULL,
			ORDER_HINT};
	if (dates->shortYear.count > 0)
		return (Doubt){psprintf("\"%s\" has no year of four digits", dates->shortYear.example),
					   ORDER_HINT};
	if (dates->onlyDayFirst.count > 0 && dates->onlyMonthFirst.count > 0)
		return (Doubt){psprintf("\"%s\" has the day first and \"%s\" the month",
								dates->onlyDayFirst.example, dates->onlyMonthFirst.example),
					   ORDER_HINT};
	if (dates->twoWays.count > 0 && dates->onlyDayFirst.count + dates->onlyMonthFirst.count == 0)
		return (Doubt){
			psprintf("\"%s\" could have the day or the month first", dates->twoWays.example),
			ORDER_HINT};
	if (dates->twoWays.count > dates->onlyDayFirst.count + dates->onlyMonthFirst.count)
		ereport(NOTICE,
				errmsg("column \"%s\" is read with the %s first, since it has \"%s\"",
					   proposal->field->name, dates->onlyDayFirst.count > 0 ? "day" : "month",
					   (dates->onlyDayFirst.count > 0 ? dates->onlyDayFirst : dates->onlyMonthFirst)
						   .example));
	if (dates->needsFormat)
		proposal->field->format =
			dates->onlyMonthFirst.count > 0 ? dates->monthFirst : dates->dayFirst;
	return (Doubt){NULL};
}

/*
 * The narrowest of integer, bigint and numeric.  A program that has only floats writes 3.0 for 3,
 * but 3.00 is an amount.
 */
static Oid
NumberType(const Numbers *numbers, bool zerosCount)
{
	if (numbers->scale > 0 || numbers->exponent || numbers->largest > PG_INT64_MAX ||
		(zerosCount && numbers->writtenScale > 1))
		return NUMERICOID;
	return numbers->largest > PG_INT32_MAX ? INT8OID : INT4OID;
}

/* Could the words mean something else?  NO alone may be Norway, and F a grade. */
static bool
AllBooleans(const Cells *cells)
{
	return cells->booleans == cells->count - cells->missing &&
		   ((cells->words & (WORDS_TRUE_FALSE | WORDS_YES)) != 0 || cells->words == WORDS_T_F ||
			cells->words == WORDS_Y_N);
}

/* The type of a new column; text if there is a doubt. */
static Oid
NewType(const Proposal *proposal, const Conventions *conventions, Doubt *doubt)
{
	const Cells *cells = proposal->cells;
	int64 values = cells->count - cells->missing;
	Numbers numbers = NumbersUnder(cells, conventions->mark);
	Oid type = cells->jsonScalars + cells->jsonContainers > 0 ? JSONBOID : TEXTOID;

	if (values == 0)
		return type;
	if (MayBeNumbers(proposal))
	{
		*doubt = NumberDoubt(proposal, conventions);
		return doubt->problem == NULL ? NumberType(&numbers, true) : type;
	}
	if (cells->dates.count == values)
	{
		*doubt = DateDoubt(proposal, conventions);
		return doubt->problem != NULL	? type
			   : cells->dates.zoned > 0 ? TIMESTAMPTZOID
			   : cells->dates.clock		? TIMESTAMPOID
										: DATEOID;
	}
	if (proposal->fromJson && cells->jsonScalars == 0)
		return cells->uuids == values ? UUIDOID : type;
	if (2 * Max(numbers.seen.count, cells->dates.count) > values && numbers.seen.count < values)
		ereport(NOTICE,
				errmsg("column \"%s\" stays %s, since only %lld of its %lld values are %s",
					   proposal->field->name, SqlTypeName(SqlTypeOf(type)),
					   (long long) Max(numbers.seen.count, cells->dates.count), (long long) values,
					   numbers.seen.count > cells->dates.count ? "numbers" : "dates"),
				errhint("Give the field a type, to reject the other rows."));
	if (cells->booleans == values && cells->words == WORDS_NO)
		*doubt = (Doubt){"it has only the word \"no\"",
						 "Give the field the type boolean, if that is what it is."};
	return AllBooleans(cells)		? BOOLOID
		   : cells->uuids == values ? UUIDOID
		   : cells->times == values ? TIMEOID
									: type;
}

/*
 * A type that holds the column's numbers and these.  A float takes the nearest value, and so stays.
 */
static SqlType
WiderNumber(SqlType type, const Numbers *numbers, bool keepsInteger)
{
	SqlType needed =
		SqlTypeOf(numbers->largest <= PG_INT16_MAX && NumberType(numbers, false) == INT4OID
					  ? INT2OID
					  : NumberType(numbers, false));
	int whole;
	int scale;

	if (!SqlTypeExactDigits(type, &whole, &scale))
		return type;
	if (SqlTypeIsInteger(type))
	{
		if (keepsInteger && needed.oid == NUMERICOID)
			needed.oid = numbers->largest > PG_INT32_MAX ? INT8OID : type.oid;
		CommonType(type, needed, (CommonRule){0}, &needed);
		return needed;
	}
	whole = Max(whole, numbers->whole);
	scale = Max(scale, numbers->scale);
	return numbers->exponent || whole + scale > NUMERIC_MAX_PRECISION
			   ? SqlTypeOf(NUMERICOID)
			   : SqlTypeResolve(psprintf("numeric(%d,%d)", whole + scale, scale));
}

/* The write's evolution widens the target to the type that the request has. */
static void
Widen(const Proposal *proposal, const Conventions *conventions)
{
	const Cells *cells = proposal->cells;
	SqlType type = proposal->field->type->sql;
	Numbers numbers = NumbersUnder(cells, conventions->mark);

	if (get_typtype(type.oid) != TYPTYPE_BASE)
		return;
	if (SqlTypeIsNumber(type))
		type = WiderNumber(type, &numbers, proposal->isKey);
	else if (type.oid == VARCHAROID && SqlTypeCharLength(type) >= 0 &&
			 cells->longest > SqlTypeCharLength(type))
		type = SqlTypeOf(TEXTOID);
	else if (SqlTypeHasDate(type) && type.typmod >= 0 && cells->dates.scale > type.typmod)
		type.typmod = -1;
	proposal->field->type = CatalogType(type);
}

/* Let the markers of missing values mean NULL, where no value of the type is spelled so. */
static void
ProposeNullIf(const Proposal *proposal)
{
	SqlType type = SqlTypeBase(proposal->field->type->sql);
	bool hasNan = SqlTypeIsNumber(type) && !SqlTypeIsInteger(type) && !proposal->isNew;

	if (proposal->field->nullIf != NIL ||
		!(PatternCanRead(type) || type.oid == BOOLOID || type.oid == UUIDOID))
		return;
	foreach_ptr(char, marker, proposal->cells->markers)
		if (!hasNan || pg_strcasecmp(marker, "NaN") != 0)
			proposal->field->nullIf = lappend(proposal->field->nullIf, marker);
	StringsSort(proposal->field->nullIf);
	if (proposal->field->nullIf != NIL)
		ereport(NOTICE,
				errmsg("column \"%s\" is NULL where the source has \"%s\"", proposal->field->name,
					   StringsJoin(proposal->field->nullIf, "\" or \"")));
}

/*
 * A string is stored as it is.  Say so where the same table, saved more cleanly, would give
 * another.
 */
static void
WarnOfDirtyStrings(const Proposal *proposal)
{
	const Cells *cells = proposal->cells;
	const Field *field = proposal->field;

	if (cells->padded.count > 0)
		ereport(WARNING,
				errmsg("column \"%s\" keeps the blanks around values such as \"%s\"", field->name,
					   cells->padded.example),
				errhint("To remove them, give the field a \"compute\" that calls btrim."));
	if (cells->plainMarkers.count > 0 &&
		!StringsContain(field->nullIf, cells->plainMarkers.example))
		ereport(WARNING,
				errmsg("column \"%s\" keeps \"%s\" as a string", field->name,
					   cells->plainMarkers.example),
				errhint("If it means NULL, give the field \"nullIf\"."));
}

/* Complete the field.  One that has no type yet gets one. */
void
ProposalComplete(Proposal *proposal, const Conventions *conventions)
{
	Field *field = proposal->field;
	Doubt doubt = {NULL};

	proposal->isNew = field->type == NULL;
	if (proposal->isNew)
		field->type = CatalogType(SqlTypeOf(NewType(proposal, conventions, &doubt)));
	else if (MayBeNumbers(proposal))
		doubt = NumberDoubt(proposal, conventions);
	else if (SqlTypeHasDate(SqlTypeBase(field->type->sql)) && field->format == NIL)
		doubt = DateDoubt(proposal, conventions);
	if (doubt.problem != NULL)
		ereport(proposal->isNew ? WARNING : ERROR,
				errcode(proposal->isNew ? ERRCODE_WARNING : ERRCODE_INVALID_PARAMETER_VALUE),
				proposal->isNew
					? errmsg("column \"%s\" stays %s: %s", field->name, TypeSql(field->type),
							 doubt.problem)
					: errmsg("cannot load column \"%s\": %s", field->name, doubt.problem),
				errhint("%s", doubt.hint));
	if (proposal->mayWiden)
		Widen(proposal, conventions);
	ProposeNullIf(proposal);
	if (SqlTypeIsString(field->type->sql) && !proposal->fromJson)
		WarnOfDirtyStrings(proposal);
}
