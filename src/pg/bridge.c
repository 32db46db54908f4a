/*-------------------------------------------------------------------------
 *
 * bridge.c
 *	  Where the core meets the backend: errors, memory, waiting.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/pool.h"
#include "base/text.h"
#include "pg/bridge.h"
#include "pg/compat.h"

#define MAX_WAIT_MS 1000

static const char *const wait_event_names[] = {
	[DF_WAIT_REQUEST] = "DynframeRequest",
	[DF_WAIT_SCAN] = "DynframeScan",
	[DF_WAIT_WRITE] = "DynframeWrite",
	[DF_WAIT_PUBLISH] = "DynframePublish",
	[DF_WAIT_REDSHIFT] = "DynframeRedshift"};
static uint32 wait_events[lengthof(wait_event_names)];

int
df_sqlstate(DfStatus status)
{
	switch (status)
	{
		case DF_NO_MEMORY:
			return ERRCODE_OUT_OF_MEMORY;
		case DF_BAD_OPTION:
			return ERRCODE_INVALID_PARAMETER_VALUE;
		case DF_BAD_DATA:
			return ERRCODE_BAD_COPY_FILE_FORMAT;
		case DF_BAD_ENCODING:
			return ERRCODE_CHARACTER_NOT_IN_REPERTOIRE;
		case DF_NO_COLUMN:
			return ERRCODE_FDW_COLUMN_NAME_NOT_FOUND;
		case DF_UNWRITABLE:
			return ERRCODE_DATA_EXCEPTION;
		case DF_TOO_LARGE:
			return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
		case DF_UNSUPPORTED:
			return ERRCODE_FEATURE_NOT_SUPPORTED;
		case DF_NOT_FOUND:
			return ERRCODE_UNDEFINED_FILE;
		case DF_DENIED:
			return ERRCODE_INSUFFICIENT_PRIVILEGE;
		case DF_CHANGED:
			return ERRCODE_T_R_SERIALIZATION_FAILURE;
		case DF_UNREACHABLE:
			return ERRCODE_FDW_UNABLE_TO_ESTABLISH_CONNECTION;
		case DF_IO_ERROR:
			return ERRCODE_IO_ERROR;
		case DF_OK:
			break;
	}
	return ERRCODE_INTERNAL_ERROR;
}

char *
df_describe_place(const char *object, int64 line)
{
	char *url = df_displayable(df_string(object));

	if (line < 0)
		return psprintf("In row %lld of object \"%s\".", (long long) -line,
						url);
	if (line > 0)
		return psprintf("On line %lld of object \"%s\".", (long long) line,
						url);
	return psprintf("In object \"%s\".", url);
}

void
df_raise(const DfError *err, const char *object)
{
	char *message = df_displayable(df_string(err->message));
	char *detail = df_displayable(df_string(err->detail));
	char *hint = df_displayable(df_string(err->hint));

	if (object != NULL)
		detail = psprintf("%s%s%s", df_describe_place(object, err->line),
						  detail[0] != '\0' ? " " : "", detail);

	ereport(ERROR, errcode(df_sqlstate(err->status)), errmsg("%s", message),
			detail[0] != '\0' ? errdetail("%s", detail) : 0,
			hint[0] != '\0' ? errhint("%s", hint) : 0);
}

void *
df_check_allocated(void *pointer)
{
	if (pointer == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return pointer;
}

void
df_on_reset(MemoryContextCallbackFunction function, void *argument)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = function;
	callback->arg = argument;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
}

static void
free_arena(void *arena)
{
	df_arena_free(arena);
}

DfArena *
df_context_arena(void)
{
	DfArena *arena = palloc0(sizeof(DfArena));

	df_on_reset(free_arena, arena);
	return arena;
}

char *
df_displayable(DfString bytes)
{
	/* Another encoding may lack any character that is not ASCII. */
	bool ascii_only = GetDatabaseEncoding() != PG_UTF8 &&
					  GetDatabaseEncoding() != PG_SQL_ASCII;
	StringInfoData shown;

	initStringInfo(&shown);
	if (!ascii_only && df_valid_text_length(bytes) == bytes.len)
	{
		appendBinaryStringInfo(&shown, bytes.data, (int) bytes.len);
		return shown.data;
	}

	for (size_t at = 0; at < bytes.len;)
	{
		const char *next = bytes.data + at;
		int len =
			pg_encoding_verifymbchar(PG_UTF8, next, (int) (bytes.len - at));

		if (len == 1 || (len > 1 && !ascii_only))
			appendBinaryStringInfo(&shown, next, len);
		else
		{
			appendStringInfo(&shown, "\\x%02x", (unsigned char) *next);
			len = 1;
		}
		at += len;
	}
	return shown.data;
}

char *
df_to_utf8(const char *string)
{
	return pstrdup(pg_server_to_any(string, (int) strlen(string), PG_UTF8));
}

char *
df_from_utf8(const char *string)
{
	return pstrdup(pg_any_to_server(string, (int) strlen(string), PG_UTF8));
}

char *
df_buffer_from_utf8(DfBuffer *buffer)
{
	return df_from_utf8(
		df_check_allocated(unconstify(char *, df_buffer_cstring(buffer))));
}

static void
free_buffer(void *buffer)
{
	df_buffer_free(buffer);
}

DfBuffer *
df_context_buffer(void)
{
	DfBuffer *buffer = palloc0(sizeof(DfBuffer));

	df_on_reset(free_buffer, buffer);
	return buffer;
}

void
df_name_wait_events(void)
{
	for (size_t i = 0; i < lengthof(wait_events); i++)
	{
		if (wait_events[i] == 0)
			wait_events[i] = df_name_wait_event(wait_event_names[i]);
	}
}

uint32
df_wait_event(DfWaitEvent event)
{
	return wait_events[event] != 0 ? wait_events[event] : PG_WAIT_EXTENSION;
}

void
df_wait_for(DfWaitEvent event)
{
	int events = WaitLatchOrSocket(
		MyLatch,
		WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
		df_wakeup_descriptor(), MAX_WAIT_MS, df_wait_event(event));

	if (events & WL_LATCH_SET)
		ResetLatch(MyLatch);
	if (events & WL_SOCKET_READABLE)
		df_wakeup_clear();
	CHECK_FOR_INTERRUPTS();
}
