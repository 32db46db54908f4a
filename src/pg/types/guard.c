/*-------------------------------------------------------------------------
 *
 * guard.c
 *	  Shield a conversion from the session's settings, and catch its errors.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "pg/compat.h"
#include "pg/types/guard.h"

/* What input and output functions consult, besides the time zone. */
static const struct
{
	const char *name;
	const char *value;
} pinned_settings[] = {
	{"DateStyle", "ISO, MDY"},
	{"IntervalStyle", "postgres"},
	{"timezone_abbreviations", "Default"},
	{"lc_monetary", "C"},
	{"array_nulls", "on"},
	{"xmloption", "content"},
	{"extra_float_digits", "1"},
};

void
df_pin_setting(const char *name, const char *value)
{
	/* Setting one can be slow: it may read a file. */
	if (strcmp(GetConfigOption(name, false, false), value) != 0)
		set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
}

int
df_input_begin(pg_tz *timezone)
{
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(pinned_settings); i++)
		df_pin_setting(pinned_settings[i].name, pinned_settings[i].value);
	df_pin_setting("TimeZone", pg_get_timezone_name(timezone));
	return level;
}

void
df_input_end(int token)
{
	AtEOXact_GUC(true, token);
}

bool
df_refuse(DfInputFailure *failure, int sqlerrcode, const char *format, ...)
{
	va_list arguments;
	int len;

	va_start(arguments, format);
	len = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	failure->sqlerrcode = sqlerrcode;
	failure->message = palloc(len + 1);
	va_start(arguments, format);
	vsnprintf(failure->message, len + 1, format, arguments);
	va_end(arguments);
	return false;
}

bool
df_refuse_for(DfInputFailure *failure, const ErrorData *error)
{
	failure->sqlerrcode = error->sqlerrcode;
	failure->message = error->message;
	failure->detail = error->detail;
	if (failure->hint == NULL)
		failure->hint = error->hint;
	return false;
}

/* Never a cancel, a lack of memory or privilege, a deadlock or an I/O error. */
static bool
blames_value(int sqlerrcode, bool runs_user_code)
{
	switch (ERRCODE_TO_CATEGORY(sqlerrcode))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_PLPGSQL_ERROR:
			return true;
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
			return sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE;
		default:
			/* Many extensions give their syntax errors no code. */
			return runs_user_code && sqlerrcode == ERRCODE_INTERNAL_ERROR;
	}
}

bool
df_guard(DfAttempt attempt, void *argument, bool runs_user_code,
		 DfInputFailure *failure)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile bool succeeded = false;

	if (runs_user_code)
	{
		/* Nothing else could clean up after it, so its errors must stand. */
		if (!df_can_start_subtransaction())
			return attempt(argument, failure);
		BeginInternalSubTransaction(NULL);
		MemoryContextSwitchTo(context);
	}

	PG_TRY();
	{
		succeeded = attempt(argument, failure);
		if (runs_user_code)
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (runs_user_code)
			RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		if (!blames_value(error->sqlerrcode, runs_user_code))
			ReThrowError(error);
		succeeded = df_refuse_for(failure, error);
	}
	PG_END_TRY();

	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return succeeded;
}
