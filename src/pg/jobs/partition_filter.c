/*-------------------------------------------------------------------------
 *
 * partition_filter.c
 *	  List the objects of a job's source that pass its partition filter.
 *
 * An object is processed whole or not at all, so the filter must be decided by
 * its path and metadata alone.  Any column may be named by a folder, so that is
 * checked for each object.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "storage/lockdefs.h"

#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/connect.h"
#include "pg/fdw/conditions.h"
#include "pg/jobs/partition_filter.h"
#include "pg/listing/judge.h"
#include "pg/listing/pruner.h"

struct DfFilteredListing
{
	DfListingOptions options;
	DfListing *listing;
	const Bitmapset *columns; /* that the filter mentions */
	DfListedObject listed;
};

static void
require_filter(bool satisfied, const char *detail)
{
	if (!satisfied)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid partition_filter"),
				errdetail_internal("%s", detail));
}

static void
show_filter(void *filter)
{
	errposition(0);
	errcontext("partition_filter \"%s\"", (const char *) filter);
}

static SelectStmt *
parse_select(const char *sql)
{
	List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);

	require_filter(list_length(statements) == 1, "It must be one condition.");
	return castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
}

static Node *
parse_condition(const char *filter)
{
	SelectStmt *select = parse_select(psprintf("SELECT WHERE %s", filter));
	Node *condition = select->whereClause;

	select->whereClause = NULL;
	require_filter(equal(select, parse_select("SELECT")),
				   "It must be one condition.");
	return condition;
}

static Expr *
analyze_condition(Relation source, Node *raw)
{
	ParseState *state = make_parsestate(NULL);
	Bitmapset *attributes = NULL;
	Node *condition;

	addNSItemToQuery(state,
					 addRangeTableEntryForRelation(
						 state, source, AccessShareLock, NULL, false, true),
					 false, true, true);
	condition =
		transformWhereClause(state, raw, EXPR_KIND_WHERE, "partition_filter");
	assign_expr_collations(state, condition);

	pull_varattnos(condition, 1, &attributes);
	require_filter(!state->p_hasSubLinks, "It cannot have a subquery.");
	require_filter(attributes == NULL ||
					   bms_next_member(attributes, -1) >
						   -FirstLowInvalidHeapAttributeNumber,
				   "It cannot use a system column or the whole row.");
	return expression_planner((Expr *) condition);
}

static List *
filter_clauses(Relation source, const char *filter)
{
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = show_filter,
									 .arg = unconstify(char *, filter)};
	Expr *condition;

	error_context_stack = &callback;
	condition = analyze_condition(source, parse_condition(filter));
	require_filter(!contain_volatile_functions((Node *) condition),
				   "It cannot call a volatile function.");
	error_context_stack = callback.previous;
	return make_ands_implicit(canonicalize_qual(condition, false));
}

DfFilteredListing *
df_filtered_listing_begin(Relation source, const DfTable *table,
						  const char *filter)
{
	DfFilteredListing *listing = palloc0(sizeof(DfFilteredListing));
	List *clauses = filter != NULL ? filter_clauses(source, filter) : NIL;

	if (clauses != NIL)
	{
		listing->options.pruner = df_pruner_create(table, clauses, NULL);
		listing->options.condition =
			df_build_condition(df_prepare_condition(table, clauses, NULL),
							   CreateStandaloneExprContext());
		listing->columns = df_pruner_columns(listing->options.pruner);
	}
	listing->listing = df_listing_begin(table, df_connect(table, GetUserId()),
										&listing->options);
	return listing;
}

const DfObject *
df_filtered_listing_next(DfFilteredListing *listing)
{
	const DfJudge *judge;

	if (!df_listing_wait_next(listing->listing, &listing->listed))
		return NULL;

	judge = listing->listed.judge;
	for (int i = -1; (i = bms_next_member(listing->columns, i)) >= 0;)
	{
		if (judge->columns[i].value == NULL)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg(
					"partition_filter cannot use column \"%s\"",
					NameStr(TupleDescAttr(judge->table->tupdesc, i)->attname)),
				errdetail(
					"No folder of object \"%s%s\" gives it a value.",
					judge->store->url_prefix,
					df_displayable(df_string(listing->listed.object.key))),
				errhint("Put conditions on other columns in the command."));
	}
	return &listing->listed.object;
}
