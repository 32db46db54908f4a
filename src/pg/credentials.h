/*-------------------------------------------------------------------------
 *
 * credentials.h
 *	  Decide which AWS credentials a role uses on a server.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_CREDENTIALS_H
#define DF_PG_CREDENTIALS_H

#include "foreign/foreign.h"

#include "aws/identity.h"

/*
 * For df_identity_open(); NULL if the role's requests are unsigned.  Raises an
 * error if it may have none.  Lasts as long as the current memory context.
 */
extern const DfIdentityConfig *df_user_identity(const ForeignServer *server,
												Oid userid);

#endif
