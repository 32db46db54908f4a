/*-------------------------------------------------------------------------
 *
 * error.h
 *	  How the core reports failure.
 *
 * A function that can fail returns a DfStatus and describes the failure in a
 * DfError that its caller owns.  The texts follow PostgreSQL's message style,
 * since the backend reports them as they are: a short lower-case message, and
 * whole sentences in detail and hint.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_ERROR_H
#define DF_BASE_ERROR_H

#include "base/common.h"

typedef enum DfStatus
{
	DF_OK = 0,
	DF_NO_MEMORY,
	DF_BAD_OPTION,	 /* an option or argument makes no sense */
	DF_BAD_DATA,	 /* an object is not what its format requires */
	DF_BAD_ENCODING, /* text is not in the stated encoding */
	DF_NO_COLUMN,	 /* an object lacks a column */
	DF_UNWRITABLE,	 /* a value would not read back from a format */
	DF_TOO_LARGE,	 /* past a limit in base/limits.h */
	DF_UNSUPPORTED,
	DF_NOT_FOUND,
	DF_DENIED,
	DF_CHANGED,		/* an object was replaced or removed after being listed */
	DF_UNREACHABLE, /* no usable answer from a service, despite retries */
	DF_IO_ERROR
} DfStatus;

typedef struct DfError
{
	DfStatus status;
	int64_t line; /* in the object being read; 0 if none applies */
	char message[1280];
	char detail[640];
	char hint[256];
} DfError;

/* Where records have no lines, a negative line is the number of a row. */
#define df_row_as_line(row) (-(row))

/* Start a new error, with no line, detail or hint. */
extern void df_error_set(DfError *err, DfStatus status, const char *format, ...)
	DF_PRINTF(3, 4);
extern void df_error_detail(DfError *err, const char *format, ...)
	DF_PRINTF(2, 3);
extern void df_error_hint(DfError *err, const char *format, ...)
	DF_PRINTF(2, 3);

/* For "return df_fail(...)"; a macro so that analyzers see the status. */
#define df_fail(err, status, ...) \
	(df_error_set((err), (status), __VA_ARGS__), (status))
#define df_no_memory(err) df_fail((err), DF_NO_MEMORY, "out of memory")

/* Return the status of a call that fails. */
#define DF_TRY(call) \
	do \
	{ \
		DfStatus try_status_ = (call); \
		if (DF_UNLIKELY(try_status_ != DF_OK)) \
			return try_status_; \
	} while (0)

/*
 * The arguments for "%.*s%s" that show a value from an object in a message.
 * It may be any bytes: the backend escapes those that it cannot display.
 */
#define DF_MAX_SHOWN_BYTES 100
#define DF_SHOWN(string) \
	(int) DF_MIN((string).len, DF_MAX_SHOWN_BYTES), (string).data, \
		(string).len > DF_MAX_SHOWN_BYTES ? "..." : ""

#endif
