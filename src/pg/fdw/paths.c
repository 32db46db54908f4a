/*-------------------------------------------------------------------------
 *
 * paths.c
 *	  Estimate a scan's size, and offer the planner ways to run it.
 *
 * Planning makes no request to the store: it goes by ANALYZE, or else by a
 * guess.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/fdw/plan.h"
#include "pg/listing/frozen.h"
#include "pg/settings.h"

/* Guessing too many rows leads to better plans than guessing too few. */
#define ROWS_IN_OBJECT 10000
#define ROWS_IN_FOLDER 1000000
#define BYTES_IN_ROW 16

/*
 * The round trips before the first row, and those that any scan to the end
 * makes, however small the table: they make a rescan dear, and stopping early
 * worthwhile.
 */
#define STARTUP_COST 100.0
#define REQUESTS_COST 1000.0

/* Of a record that only the workers see, in units of cpu_tuple_cost. */
#define RECORD_COST 0.25

/* A sorted scan lists a whole level before it enters any folder. */
#define SORTED_COST_FACTOR 1.05

static double
guess_rows(const DfTable *table)
{
	const char *slash = strrchr(table->path, '/');
	const char *name = slash != NULL ? slash + 1 : table->path;
	const DfFrozenTable *frozen = df_frozen_table(table->relid);

	if (frozen != NULL)
		return (double) Max(frozen->bytes / BYTES_IN_ROW, ROWS_IN_OBJECT);
	return table->npartition_columns == 0 && strchr(name, '.') != NULL ?
			   ROWS_IN_OBJECT :
			   ROWS_IN_FOLDER;
}

void
df_get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Relation relation = table_open(relid, NoLock);

	rel->fdw_private = df_table_from_relation(relation);
	table_close(relation, NoLock);

	if (rel->tuples < 0)
		rel->tuples = guess_rows(df_rel_table(rel));
	set_baserel_size_estimates(root, rel);
}

DfScanCost
df_estimate_scan(PlannerInfo *root, RelOptInfo *rel)
{
	List *listing = NIL;
	List *pushed = NIL;
	List *local = NIL;
	QualCost local_cost;
	double records;
	double tuples;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);
		DfClauseUse use = df_clause_use(df_rel_table(rel), rel, clause);
		List **list = use == DF_CLAUSE_LISTING ? &listing :
					  use >= DF_CLAUSE_FILTER  ? &pushed :
												 &local;

		*list = lappend(*list, clause);
	}

	records = rel->tuples *
			  clauselist_selectivity(root, listing, 0, JOIN_INNER, NULL);
	tuples =
		records * clauselist_selectivity(root, pushed, 0, JOIN_INNER, NULL);
	cost_qual_eval(&local_cost, local, root);
	return (DfScanCost){.startup = STARTUP_COST,
						.workers = STARTUP_COST + REQUESTS_COST +
								   records * RECORD_COST * cpu_tuple_cost,
						.backend =
							tuples * (cpu_tuple_cost + local_cost.per_tuple)};
}

/* Whether a class sorts by this column, just as the listing would. */
static bool
sorts_by_column(const EquivalenceClass *eclass, const RelOptInfo *rel,
				int column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(df_rel_table(rel)->tupdesc, column);
	Oid family =
		lookup_type_cache(attribute->atttypid, TYPECACHE_BTREE_OPFAMILY)
			->btree_opf;
	Expr *var = df_column_var(df_rel_table(rel), rel->relid, column);

	return !eclass->ec_has_volatile &&
		   eclass->ec_collation == attribute->attcollation &&
		   list_member_oid(eclass->ec_opfamilies, family) &&
		   find_ec_member_matching_expr((EquivalenceClass *) eclass, var,
										rel->relids) != NULL;
}

static bool
column_is_fixed(const PlannerInfo *root, const RelOptInfo *rel, int column)
{
	ListCell *cell;

	foreach (cell, root->eq_classes)
	{
		const EquivalenceClass *eclass = lfirst(cell);

		if (EC_MUST_BE_REDUNDANT(eclass) &&
			sorts_by_column(eclass, rel, column))
			return true;
	}
	return false;
}

static bool
uses_default_order(const PathKey *key, const RelOptInfo *rel, int column)
{
	Oid typid = TupleDescAttr(df_rel_table(rel)->tupdesc, column)->atttypid;

	return key->pk_opfamily ==
		   lookup_type_cache(typid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/*
 * The leading pathkeys of the query that walking the folders in some order
 * gives, and that order.  The query leaves out columns that it fixes.
 */
static List *
match_partition_order(const PlannerInfo *root, const RelOptInfo *rel,
					  List **order)
{
	const DfTable *table = df_rel_table(rel);
	List *pathkeys = NIL;

	for (int i = 0; i < table->npartition_columns &&
					list_length(pathkeys) < list_length(root->query_pathkeys);
		 i++)
	{
		int column = table->partition_columns[i];
		PathKey *key = list_nth(root->query_pathkeys, list_length(pathkeys));

		if (sorts_by_column(key->pk_eclass, rel, column) &&
			uses_default_order(key, rel, column))
		{
			pathkeys = lappend(pathkeys, key);
			*order = lappend_int(
				*order,
				(df_pathkey_is_descending(key) ? DF_ORDER_DESCENDING : 0) |
					(key->pk_nulls_first ? DF_ORDER_NULLS_FIRST : 0));
		}
		else if (column_is_fixed(root, rel, column))
			*order = lappend_int(*order, 0);
		else
			break;
	}
	return pathkeys;
}

void
df_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	DfScanCost cost = df_estimate_scan(root, rel);
	Cost total = cost.workers + cost.backend;
	List *order = NIL;
	List *pathkeys =
		df_enable_pushdown ? match_partition_order(root, rel, &order) : NIL;

	add_path(rel,
			 df_create_scan_path(root, rel, STARTUP_COST, total, NIL, NIL));

	/* Dropping rows saves more than order does, unless that ends the scan. */
	if (pathkeys != NIL &&
		(root->tuple_fraction > 0 || !df_can_keep_first_rows(root, rel)))
		add_path(rel, df_create_scan_path(root, rel, STARTUP_COST,
										  total * SORTED_COST_FACTOR, pathkeys,
										  order));
}
