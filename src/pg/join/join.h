/*-------------------------------------------------------------------------
 *
 * join.h
 *	  Filtering a scan by the keys of a join.
 *
 * A semi-join or anti-join that needs only the table's columns is no join in
 * the plan.  It is still a scan of the table, whose outer plan is a Key Filter
 * node: that reads the other side first, and lends the scan its keys.
 *
 * 	Foreign Scan on events
 * 	  ->  Custom Scan (Key Filter)
 * 			->  Seq Scan on risky
 * 			->  Custom Scan (Key Filter)	for a further join, if any
 *
 * Other joins stay hash joins.  A Key Collector notes the keys as they pass
 * into the hash table, and the scan's Key Filter borrows them from there.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOIN_JOIN_H
#define DF_PG_JOIN_JOIN_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "pg/fdw/plan.h"

/* paths.c */
extern void df_install_join_hook(void);

/* A scan that yields exactly the rows of a relation, which may be a join. */
typedef struct DfJoinedScan
{
	RelOptInfo *rel; /* the table */
	Path *filters;	 /* for fdw_outerpath; NULL if there is no join */
	PathTarget *target;
	double rows;
	double read_share; /* of the table, after pruning by the keys */
} DfJoinedScan;

/* The cost of reading the keys, and of the workers' part. */
static inline Cost
df_joined_scan_cost(const DfJoinedScan *scan, const DfScanCost *cost)
{
	return (scan->filters != NULL ? scan->filters->total_cost : 0) +
		   cost->startup + (cost->workers - cost->startup) * scan->read_share;
}

/* False if the relation is neither a table of ours nor such a join. */
extern bool df_find_joined_scan(RelOptInfo *rel, DfJoinedScan *scan);

/* Let paths of another relation be planned as scans of a table. */
extern void df_share_server(RelOptInfo *rel, const RelOptInfo *table);

/* Whether a join decides on each outer row by itself, and never nulls one. */
static inline bool
df_join_streams_outer(JoinType type)
{
	return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI ||
		   type == JOIN_ANTI;
}

/* A copy of a scan, a join or what stands between them, with the same inputs. */
extern Path *df_copy_path(const Path *path);

/* plan.c */
extern void df_register_join_nodes(void);

/* Where a Key Collector has its input; NULL for any other path. */
extern Path **df_collector_input(Path *path);

/* Whether a clause is "column NOT IN (SELECT ...)", as a Key Filter can do. */
extern bool df_is_pushable_not_in(const DfTable *table, Expr *clause);

/* Add a Key Filter for such a clause to a scan's outer plan, or to NULL. */
extern Plan *df_plan_not_in(const DfTable *table, Expr *clause, Plan *filters);

/* filters.c: these take a list of a scan's filters, which may be empty. */
extern List *df_find_key_filters(ForeignScanState *scan);

/* The columns that undecided rows need for them. */
extern Bitmapset *df_key_filter_columns(List *filters);

/*
 * Start a pass, reading the keys if need be.  Adds conditions to two lists, for
 * the workers and the listing; they last as the current memory context does.
 * Returns false if no row can pass.
 */
extern bool df_key_filters_begin(List *filters, const DfTable *table,
								 List **conditions, List **narrowing);

/*
 * Whether an undecided row passes.  If the keys did not fit in memory the row
 * may be put aside instead, to be returned by the next function once the scan
 * has no more.  So a filtered scan is in no particular order.
 */
extern bool df_key_filters_accept(List *filters, TupleTableSlot *slot);
extern bool df_key_filters_next_deferred(List *filters, TupleTableSlot *slot);

/*
 * A pass has returned all its rows.  Free the keys, unless the scan has been
 * rescanned: nested loops and SubPlans do that even before the first pass.
 */
extern void df_key_filters_end(List *filters);

#endif
