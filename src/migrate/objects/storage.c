/*
 * storage.c
 *		Keeping the options, storage and statistics of a relation or column.
 *
 * The server forgets these when it creates the object again, or changes a column's
 * type, so they are read beforehand and set anew.
 *
 * The functions read copies of the old object's catalog rows, so they must be called while
 * planning, when it still exists.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/toast_compression.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "migrate/objects/grants.h"
#include "migrate/objects/storage.h"
#include "schema/catalog_fittings.h"
#include "schema/definition.h"
#include "server/catalogs.h"

/* " WITH (...)" with the options of a relation and of its TOAST table, or nothing. */
char *
StorageWithClause(Oid relid)
{
	List *options = CatalogAllOptions(relid);

	return options != NIL ? psprintf(" WITH %s", DefinitionOptionsSql(options)) : "";
}

/* Do two columns have the same storage and compression? */
bool
StorageIsSame(Oid relid, AttrNumber attnum, Oid other, AttrNumber otherAttnum)
{
	Form_pg_attribute a = (Form_pg_attribute) GETSTRUCT(CatalogsColumn(relid, attnum));
	Form_pg_attribute b = (Form_pg_attribute) GETSTRUCT(CatalogsColumn(other, otherAttnum));

	return a->attstorage == b->attstorage && a->attcompression == b->attcompression;
}

static const char *
StorageName(char storage)
{
	return storage == TYPSTORAGE_PLAIN		? "PLAIN"
		   : storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL"
		   : storage == TYPSTORAGE_MAIN		? "MAIN"
											: "EXTENDED";
}

/*
 * The Commands that keep a column's storage and compression; NIL if the new type cannot be
 * toasted.  With all, they also set what is only the default, to undo what a child column
 * gets from its parent.
 */
List *
StorageCommands(Oid relid, const StoredColumn *column, Oid newType, bool all)
{
	Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(CatalogsColumn(relid, column->attnum));
	bool ownStorage = form->attstorage != get_typstorage(form->atttypid);
	bool ownCompression = CompressionMethodIsValid(form->attcompression);
	List *commands = NIL;

	if (!TypeIsToastable(newType))
		return NIL;
	if (ownStorage || all)
		commands = lappend(
			commands,
			CommandMake(COMMAND_SET_STORAGE, column->name,
						StorageName(ownStorage ? form->attstorage : get_typstorage(newType))));
	if (ownCompression || all)
		commands = lappend(
			commands, CommandMake(COMMAND_SET_COMPRESSION, column->name,
								  ownCompression ? GetCompressionMethodName(form->attcompression)
												 : "DEFAULT"));
	return commands;
}

/* Give a column that is created again, with the new type, its storage, options and grants. */
void
StorageKeepColumn(Section section, Oid relid, const StoredColumn *column, Oid newType)
{
	HeapTuple tuple = CatalogsColumn(relid, column->attnum);
	List *commands = StorageCommands(relid, column, newType, false);
	bool isnull;
	Datum value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);

	if (!isnull && DatumGetInt16(value) >= 0)
		commands = lappend(commands, CommandMake(COMMAND_SET_STATISTICS, column->name,
												 psprintf("%d", DatumGetInt16(value))));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attoptions, &isnull);
	foreach_node(DefElem, option, isnull ? NIL : untransformRelOptions(value))
		if (strcmp(option->defname, ATTRIBUTE_VERSION_OPTION) != 0)
			commands = lappend(commands, CommandMake(COMMAND_SET_COLUMN_OPTIONS, column->name,
													 DefinitionOptionsSql(list_make1(option))));
	if (commands != NIL)
		PlanAddStep(section,
					StepMake(STEP_ALTER, TargetOnly(relid),
							 psprintf("keep the options of column %s", column->name), commands));
	GrantsKeepOnColumn(section, relid, column);
}
