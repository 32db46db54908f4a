/*-------------------------------------------------------------------------
 *
 * top_node.h
 *	  What the custom nodes that stand on top of an Agg have in common.
 *
 * Such a node takes the query's HAVING and target list over from the Agg.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_TOP_NODE_H
#define DF_PG_AGGREGATE_TOP_NODE_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

typedef struct DfTopNodeMethods
{
	CustomPathMethods path; /* with df_plan_top_node() */
	CustomScanMethods plan;
} DfTopNodeMethods;

/*
 * It costs what the Agg does.  "names" is a tlist of what the query calls the
 * Agg's columns, or NIL if it calls them the same.
 */
extern Path *df_create_top_path(PlannerInfo *root,
								const DfTopNodeMethods *methods, Path *agg,
								List *names, PathTarget *target, List *having);
extern Plan *df_plan_top_node(PlannerInfo *root, RelOptInfo *rel,
							  CustomPath *path, List *tlist, List *clauses,
							  List *children);

extern void df_begin_top_node(CustomScanState *node, EState *estate,
							  int eflags);
extern void df_end_top_node(CustomScanState *node);
extern void df_pass_on_changed_parameters(CustomScanState *node);

/* For a node that always takes its groups from the Agg. */
extern Node *df_create_plain_top_state(CustomScan *plan);

static inline PlanState *
df_agg_below(const CustomScanState *node)
{
	return linitial(node->custom_ps);
}

/* Fills the node's scan tuple with a group; NULL after the last. */
typedef TupleTableSlot *(*DfGroupSource)(CustomScanState *node);

extern TupleTableSlot *df_next_group_of_agg(CustomScanState *node);
extern TupleTableSlot *df_exec_top_node(CustomScanState *node,
										DfGroupSource next_group);

#endif
