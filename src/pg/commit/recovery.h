/*-------------------------------------------------------------------------
 *
 * recovery.h
 *	  Finish publishing what has been committed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_COMMIT_RECOVERY_H
#define DF_PG_COMMIT_RECOVERY_H

/*
 * Publish the commits in a scope that the active snapshot sees, or raise an
 * error.  Unless "wait", those that others are publishing are left to them.
 */
extern void df_finish_commits(const char *scope, bool wait);

#endif
