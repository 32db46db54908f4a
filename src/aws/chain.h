/*-------------------------------------------------------------------------
 *
 * chain.h
 *	  Find the server process's own credentials, as AWS's tools would.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_CHAIN_H
#define DF_AWS_CHAIN_H

#include "aws/identity.h"
#include "base/arena.h"

/*
 * Looks at the environment and the profile files, so only the backend's thread
 * may call.  It makes no request.  "home" may be NULL.  Roles are assumed under
 * "session_name" unless the settings give one.
 */
extern DfStatus df_find_server_credentials(const char *home,
										   const char *session_name,
										   DfArena *arena,
										   const DfCredentialSource **result,
										   DfError *err);

#endif
