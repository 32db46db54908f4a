/*-------------------------------------------------------------------------
 *
 * stream.c
 *	  Carry rows to plain PostgreSQL by COPY FROM STDIN.
 *
 * The COPY ends if something else needs the connection, and another begins
 * with the next rows.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"

#include "batch/spell.h"
#include "pg/bridge.h"
#include "pg/redshift/carrier.h"
#include "pg/redshift/transaction.h"
#include "pg/types/input.h"
#include "pg/write/values.h"

/* Less than a socket's buffer, so that we go on while the server reads. */
#define CHUNK_BYTES (64 * 1024)

typedef struct Column
{
	DfField field;
	DfValueWriter *writer;
} Column;

typedef struct Stream
{
	DfCarrier carrier;
	DfTenant tenant;
	DfRemote *remote;
	const char *command;
	Column *columns;
	bool needs_settings;
	StringInfoData text;
	uint64 loaded;
} Stream;

static void
end_copy(DfTenant *tenant)
{
	Stream *stream = (Stream *) ((char *) tenant - offsetof(Stream, tenant));

	stream->remote->copy = NULL;
	df_remote_end_data(stream->remote);
	stream->loaded += df_remote_row_count(stream->remote);
}

static void
send_text(Stream *stream)
{
	DfRemote *remote = stream->remote;

	if (remote->copy != &stream->tenant)
	{
		df_remote_check_intact(remote);
		df_remote_run(remote, stream->command);
		remote->copy = &stream->tenant;
	}
	df_remote_put_data(remote, stream->text.data, stream->text.len);
	resetStringInfo(&stream->text);
}

static void
append_escaped(StringInfo out, const char *data, int len)
{
	static const char escapes[256] = {
		['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
	char *to;

	enlargeStringInfo(out, 2 * len + 1);
	to = out->data + out->len;
	for (int i = 0; i < len; i++)
	{
		char escape = escapes[(unsigned char) data[i]];

		if (unlikely(escape != 0))
		{
			*to++ = '\\';
			*to++ = escape;
		}
		else
			*to++ = data[i];
	}
	out->len = (int) (to - out->data);
}

/* There is room for DF_MAX_SPELT_BYTES. */
static inline void
append_value(StringInfo out, const Column *column, Datum datum)
{
	DfTypeId type = column->field.type.id;
	DfScalar scalar = df_write_value(column->writer, datum);
	char *to = out->data + out->len;

	if (df_holds_text(type, scalar.state))
		append_escaped(out, scalar.value.text, (int) scalar.size);
	else
		out->len +=
			(int) (df_spell_value(type, scalar.value, scalar.size, to) - to);
}

static void
put_row(DfCarrier *carrier, TupleTableSlot *row)
{
	Stream *stream = (Stream *) carrier;
	StringInfo out = &stream->text;
	int token = stream->needs_settings ? df_output_begin() : 0;

	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		if (unlikely(out->maxlen - out->len <= DF_MAX_SPELT_BYTES + 1))
			enlargeStringInfo(out, DF_MAX_SPELT_BYTES + 1);
		if (row->tts_isnull[i])
			appendBinaryStringInfo(out, "\\N", 2);
		else
			append_value(out, &stream->columns[i], row->tts_values[i]);
		out->data[out->len++] = '\t';
	}
	out->data[out->len - 1] = '\n';
	if (stream->needs_settings)
		df_input_end(token);
	if (out->len >= CHUNK_BYTES)
		send_text(stream);
}

static uint64
finish(DfCarrier *carrier)
{
	Stream *stream = (Stream *) carrier;

	if (stream->text.len > 0)
		send_text(stream);
	if (stream->remote->copy == &stream->tenant)
		end_copy(&stream->tenant);
	return stream->loaded;
}

/* Putting the settings aside for each row is slow, so spare the common types. */
static bool
has_fixed_spelling(Oid typid)
{
	return typid == BPCHAROID || typid == UUIDOID || typid == TIMEOID ||
		   typid == TEXTOID || typid == VARCHAROID;
}

DfCarrier *
df_stream_begin(DfRemote *remote, const char *target, TupleDesc tupdesc)
{
	Stream *stream = palloc(sizeof(Stream));

	*stream = (Stream){.carrier = {put_row, finish},
					   .tenant = {end_copy},
					   .remote = remote,
					   .command = psprintf("COPY %s FROM STDIN", target),
					   .columns = palloc0(tupdesc->natts * sizeof(Column))};
	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);
		Column *column = &stream->columns[i];

		column->field.column = df_to_utf8(NameStr(attribute->attname));
		column->writer =
			df_value_writer_create(attribute->atttypid, -1, &(DfType){0},
								   DF_FORMAT_CSV, &column->field);
		stream->needs_settings |= df_value_needs_settings(column->writer) &&
								  !has_fixed_spelling(attribute->atttypid);
	}
	initStringInfo(&stream->text);
	return &stream->carrier;
}
