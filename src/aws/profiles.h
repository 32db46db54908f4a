/*-------------------------------------------------------------------------
 *
 * profiles.h
 *	  AWS's files of named profiles: ~/.aws/credentials and ~/.aws/config.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_PROFILES_H
#define DF_AWS_PROFILES_H

#include "base/arena.h"
#include "base/buffer.h"

/* Zero it.  Its strings live in the arena; the caller frees "settings". */
typedef struct DfProfiles
{
	DfBuffer settings;
} DfProfiles;

/*
 * Add a file, if it exists; it overrides those before.  In the configuration
 * file, sections are named "profile NAME".
 */
extern DfStatus df_profiles_load(DfProfiles *profiles, const char *path,
								 bool is_config, DfArena *arena, DfError *err);

/*
 * A value that is not empty, or NULL.  A NULL key finds any of the profile's.
 */
extern const char *df_profile_value(const DfProfiles *profiles,
									const char *profile, const char *key);

#endif
