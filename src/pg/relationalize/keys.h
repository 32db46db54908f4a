/*-------------------------------------------------------------------------
 *
 * keys.h
 *	  Keys for the arrays of relationalized tables.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_KEYS_H
#define DF_PG_RELATIONALIZE_KEYS_H

#include "pg/relationalize/tables.h"

/*
 * Set a child's "first_key", so that none of its keys has been used before.
 * If "is_emptied", so has its parent been.
 */
extern void df_reserve_keys(DfOutputTable *child, bool is_emptied);

#endif
