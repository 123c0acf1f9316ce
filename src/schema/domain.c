/*
 * domain.c
 *		Parsing and printing the definitions of domains.
 *
 * As with indexes, a definition is parsed inside a statement that is never run, and a step gets
 * only what is printed from the tree.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/catalog_columns.h"
#include "schema/definition.h"
#include "schema/domain.h"
#include "schema/expression.h"
#include "schema/schema.h"
#include "server/catalogs.h"
#include "server/session.h"
#include "types/collation.h"

/* The raw tree of the text that follows AS in CREATE DOMAIN. */
CreateDomainStmt *
DomainParseRaw(const char *definition)
{
	return (CreateDomainStmt *) DefinitionParseAfter("CREATE DOMAIN d AS", definition,
													 T_CreateDomainStmt);
}

/* To the parser, VALUE is a column of that name. */
static Scope *
ValueScope(const Domain *domain)
{
	return ScopeCreate(NULL, list_make1(CatalogField("value", domain->base, domain->collation)),
					   true);
}

static char *
PrintStored(Datum tree)
{
	int level = SessionPinPrinting();
	char *sql = deparse_expression(stringToNode(TextDatumGetCString(tree)), NIL, false, false);

	SessionUnpin(level);
	return sql;
}

static char *
StoredDefault(Oid type)
{
	bool isnull;
	Datum tree = CatalogsAttribute(TypeRelationId, CatalogsRow(TypeRelationId, type),
								   Anum_pg_type_typdefaultbin, &isnull);

	return isnull ? NULL : PrintStored(tree);
}

static void
AddCheck(Domain *domain, DomainCheck check)
{
	DomainCheck *copy = palloc(sizeof(DomainCheck));

	*copy = check;
	domain->checks = lappend(domain->checks, copy);
}

static void
ParseRule(Domain *domain, const Constraint *rule)
{
	DataType *type = CatalogType(domain->base);
	Expression *expression;

	switch (rule->contype)
	{
		case CONSTR_DEFAULT:
			expression = ExpressionTransform(NULL, rule->raw_expr, TEXT_REQUESTED,
											 EXPR_KIND_COLUMN_DEFAULT, type);
			domain->defaultSql =
				ExpressionIsNoDefault(expression->node, type) ? NULL : expression->sql;
			break;
		case CONSTR_NOTNULL:
		case CONSTR_NULL:
			domain->notNull = rule->contype == CONSTR_NOTNULL;
			break;
		case CONSTR_CHECK:
			AddCheck(domain, (DomainCheck){rule->conname,
										   ExpressionTransform(ValueScope(domain), rule->raw_expr,
															   TEXT_REQUESTED,
															   EXPR_KIND_CHECK_CONSTRAINT, NULL)
											   ->sql});
			break;
		default:
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("a domain can have only DEFAULT, NOT NULL and CHECK"));
	}
}

/* Analyze a definition.  Without its rules, only the base type and the collation are looked up. */
Domain *
DomainParse(const char *definition, bool withRules)
{
	CreateDomainStmt *statement = DomainParseRaw(definition);
	Domain *domain = palloc0(sizeof(Domain));

	typenameTypeIdAndMod(NULL, statement->typeName, &domain->base.oid, &domain->base.typmod);
	domain->collation = statement->collClause != NULL
							? get_collation_oid(statement->collClause->collname, false)
							: get_typcollation(domain->base.oid);

	/* A domain over another starts with that one's default. */
	domain->defaultSql = StoredDefault(domain->base.oid);
	foreach_node(Constraint, rule, withRules ? statement->constraints : NIL)
		ParseRule(domain, rule);
	return domain;
}

static int
CompareChecks(const ListCell *a, const ListCell *b)
{
	return strcmp(((DomainCheck *) lfirst(a))->name, ((DomainCheck *) lfirst(b))->name);
}

Domain *
DomainOf(Oid type)
{
	Form_pg_type form = (Form_pg_type) GETSTRUCT(CatalogsRow(TypeRelationId, type));
	Domain *domain = palloc0(sizeof(Domain));

	*domain = (Domain){{form->typbasetype, form->typtypmod},
					   form->typcollation,
					   StoredDefault(type),
					   form->typnotnull};
	foreach_ptr(HeapTupleData, tuple,
				CatalogsScan(ConstraintRelationId, ConstraintTypidIndexId,
							 Anum_pg_constraint_contypid, type))
	{
		Form_pg_constraint check = (Form_pg_constraint) GETSTRUCT(tuple);
		bool isnull;

		if (check->contype == CONSTRAINT_CHECK)
			AddCheck(domain, (DomainCheck){
								 NameStr(check->conname),
								 PrintStored(CatalogsAttribute(ConstraintRelationId, tuple,
															   Anum_pg_constraint_conbin, &isnull)),
								 check->oid, !check->convalidated});
	}
	list_sort(domain->checks, CompareChecks);
	return domain;
}

/* The text that follows AS in CREATE DOMAIN. */
char *
DomainSql(const Domain *domain)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s%s", SqlTypeName(domain->base),
					 CollationClause(domain->collation, domain->base));
	if (domain->defaultSql != NULL)
		appendStringInfo(&sql, " DEFAULT %s", domain->defaultSql);
	if (domain->notNull)
		appendStringInfoString(&sql, " NOT NULL");
	foreach_ptr(DomainCheck, check, domain->checks)
	{
		if (check->name != NULL)
			appendStringInfo(&sql, " CONSTRAINT %s", quote_identifier(check->name));
		appendStringInfo(&sql, " CHECK (%s)", check->condition);
	}
	return sql.data;
}

/*
 * Do two printed conditions of the domain, or else two defaults, mean the same?  Either may be
 * NULL.
 */
bool
DomainSameExpression(const Domain *domain, const char *a, const char *b, bool conditions)
{
	return conditions
			   ? ExpressionsSame(ValueScope(domain), a, b, EXPR_KIND_CHECK_CONSTRAINT, NULL)
			   : ExpressionsSame(NULL, a, b, EXPR_KIND_COLUMN_DEFAULT, CatalogType(domain->base));
}
