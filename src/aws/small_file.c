/*-------------------------------------------------------------------------
 *
 * small_file.c
 *	  Read a file of settings or a token.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAX_FILE_BYTES (4 * DF_MB)

/* Returns an errno value. */
static int
read_all(int fd, DfBuffer *text)
{
	char block[4096];
	ssize_t len;

	while ((len = read(fd, block, sizeof(block))) > 0)
	{
		df_buffer_append(text, block, (size_t) len);
		if (text->failed || text->len > MAX_FILE_BYTES)
			return text->failed ? ENOMEM : EFBIG;
	}
	return len < 0 ? errno : 0;
}

DfStatus
df_read_small_file(const char *path, DfBuffer *text, DfError *err)
{
	/* Nothing could interrupt a wait for a pipe. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int problem = fd < 0 ? errno : read_all(fd, text);
	char words[128];

	if (fd >= 0)
		close(fd);
	if (problem != 0)
		return df_fail(err, DF_IO_ERROR, "could not read file \"%.1000s\": %s",
					   path, strerror_r(problem, words, sizeof(words)));
	return df_buffer_cstring(text) != NULL ? DF_OK : df_no_memory(err);
}
