/*-------------------------------------------------------------------------
 *
 * targets.h
 *	  Make the targets of a scan that aggregates, and of the Agg above it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_TARGETS_H
#define DF_PG_AGGREGATE_TARGETS_H

#include "nodes/pathnodes.h"

/* The query's grouping expressions, and its aggregates. */
extern PathTarget *df_make_finished_target(PlannerInfo *root,
										   PathTarget *grouped, Node *having);

/* These have partial aggregates instead. */
extern PathTarget *df_with_partial_aggregates(PlannerInfo *root,
											  PathTarget *finished);
extern PathTarget *df_make_partial_target(PlannerInfo *root,
										  PathTarget *grouped, Node *having);
extern PathTarget *df_make_grouping_sets_target(PlannerInfo *root,
												const PathTarget *input,
												List *aggregates);

/*
 * The keys and the finished aggregates, if the scan's groups are exactly those
 * of the clause, and need no Agg; otherwise NULL.
 */
extern PathTarget *df_make_bare_target(PlannerInfo *root, const Path *scan,
									   List *clause, List *outputs);

/* A walker. */
extern bool df_has_grouping_function(Node *node, void *context);

/* After GROUP BY a + 1, a window or a sort may also ask for "a" itself. */
extern bool df_has_ungrouped_columns(PlannerInfo *root, PathTarget *grouped,
									 Node *having);

#endif
