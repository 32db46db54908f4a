/*-------------------------------------------------------------------------
 *
 * compat.h
 *	  Differences between PostgreSQL 15 and later versions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_COMPAT_H
#define DF_PG_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "dynframe needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif
