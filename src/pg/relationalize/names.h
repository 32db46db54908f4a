/*-------------------------------------------------------------------------
 *
 * names.h
 *	  Names that fit, and comments that say what a table or column holds.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_NAMES_H
#define DF_PG_RELATIONALIZE_NAMES_H

#include "pg/relationalize/tables.h"

/*
 * A name for whatever has this comment.  Attempt 0 is the wanted name, if that
 * fits.  Any other has a hash of the comment, and so does not depend on what
 * else there is.
 */
extern char *df_candidate_name(const char *wanted, const char *comment,
							   int attempt);

/* Of those that want one name, the first in this order gets it. */
extern int df_compare_claims(const DfOutputColumn *a, const DfOutputColumn *b);

/* Such as "$.items[*].sku (string)". */
extern char *df_column_comment(const DfOutputColumn *column);

/* False if a comment, which may be NULL, is not one of those. */
extern bool df_parse_column_comment(const char *comment, char **path,
									char **family);

/*
 * Such as "$.items[*] (o_items, child of o)".  With both names in it, the
 * comment loses its force when either table is renamed.
 */
extern char *df_child_comment(const char *array_path, const char *name,
							  const char *root);

/* If "root" is NULL, whether it is any root's child. */
extern bool df_is_child_comment(const char *comment, const char *name,
								const char *root);

#endif
