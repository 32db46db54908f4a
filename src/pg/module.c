/*-------------------------------------------------------------------------
 *
 * module.c
 *	  Load the extension.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"

#include "pg/aggregate/aggregate.h"
#include "pg/fdw/fdw.h"
#include "pg/join/join.h"
#include "pg/settings.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	df_define_settings();
	df_register_join_nodes();
	df_register_shortcut_node();
	df_register_distinct_node();
	df_register_grouping_sets_node();
	df_install_join_hook();
	df_install_aggregate_hook();
	df_install_jit_hook();
}
