/*-------------------------------------------------------------------------
 *
 * profiles.c
 *	  AWS's files of named profiles: ~/.aws/credentials and ~/.aws/config.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/profiles.h"

#include <unistd.h>

#include "aws/small_file.h"

typedef struct Setting
{
	DfString profile;
	const char *key;
	const char *value;
} Setting;

/* The profile that a line in brackets begins; empty for other sections. */
static DfString
read_heading(const char *line, bool is_config)
{
	DfString name =
		df_string_trim((DfString){line + 1, strcspn(line + 1, "]")});
	DfString prefix = df_string("profile ");

	if (!is_config || df_string_equal(name, df_string("default")))
		return name;
	if (!df_string_starts_with(name, prefix))
		return df_string("");
	df_string_advance(&name, prefix.len);
	name = df_string_trim(name);
	if (name.len > 2 && name.data[0] == '"' && name.data[name.len - 1] == '"')
		return (DfString){name.data + 1, name.len - 2};
	return name;
}

static char *
trim(char *text)
{
	DfString kept = df_string_trim(df_string(text));

	text += kept.data - text;
	text[kept.len] = '\0';
	return text;
}

static void
read_settings(DfProfiles *profiles, char *text, bool is_config)
{
	DfString profile = {0};
	size_t key_indent = SIZE_MAX;

	while (text != NULL)
	{
		char *line = strsep(&text, "\n");
		size_t indent = strspn(line, " \t");
		char *key;

		/* What is indented below a key belongs to that key. */
		line = trim(line);
		if (line[0] == '\0' || line[0] == '#' || line[0] == ';' ||
			indent > key_indent)
			continue;
		if (line[0] == '[')
		{
			profile = read_heading(line, is_config);
			key_indent = SIZE_MAX;
			continue;
		}

		key = trim(strsep(&line, "=:"));
		key_indent = indent;
		for (char *c = key; *c != '\0'; c++)
			*c = df_ascii_lower(*c);
		if (line != NULL)
			df_buffer_append(&profiles->settings,
							 &(Setting){profile, key, trim(line)},
							 sizeof(Setting));
	}
}

DfStatus
df_profiles_load(DfProfiles *profiles, const char *path, bool is_config,
				 DfArena *arena, DfError *err)
{
	DfBuffer file = {0};
	DfStatus status;
	char *text;

	if (access(path, F_OK) != 0)
		return DF_OK;
	status = df_read_small_file(path, &file, err);
	text =
		status == DF_OK ? df_arena_copy(arena, df_buffer_string(&file)) : NULL;
	df_buffer_free(&file);
	DF_TRY(status);
	if (text == NULL)
		return df_no_memory(err);

	read_settings(profiles, text, is_config);
	return df_buffer_check(&profiles->settings, err);
}

const char *
df_profile_value(const DfProfiles *profiles, const char *profile,
				 const char *key)
{
	for (size_t i = DF_COUNT(&profiles->settings, Setting); i-- > 0;)
	{
		const Setting *setting = &DF_ITEMS(&profiles->settings, Setting)[i];

		if (df_string_equal(setting->profile, df_string(profile)) &&
			setting->value[0] != '\0' &&
			(key == NULL || strcmp(setting->key, key) == 0))
			return setting->value;
	}
	return NULL;
}
