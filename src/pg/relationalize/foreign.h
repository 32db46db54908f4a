/*-------------------------------------------------------------------------
 *
 * foreign.h
 *	  What differs when relationalize makes foreign tables.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_FOREIGN_H
#define DF_PG_RELATIONALIZE_FOREIGN_H

#include "pg/relationalize/target.h"

/* Refuse options that no table could be made with. */
extern void df_check_target_options(const DfTargetSpec *spec);

/*
 * Give columns of JSON numbers the precision that Parquet or Redshift needs for
 * them.
 */
extern void df_choose_decimals(const DfTargetSpec *spec,
							   const DfOutputTable *table);

/*
 * For such a column: a type that holds its numbers and those of another type.
 */
extern DfSqlType df_decimal_supertype(DfSqlType old,
									  const DfOutputColumn *column);

/* Each table gets a folder below "location"; only the root is partitioned. */
extern List *df_target_options(const DfTargetSpec *spec,
							   const DfOutputTable *table);

#endif
