/*-------------------------------------------------------------------------
 *
 * records.c
 *	  Find the records of a chunk, checked and ready to be walked.
 *
 * The chunk is scanned a window at a time, so that the tape stays in the
 * cache.  Each window starts just after the last value that the one before it
 * completed.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/records.h"

#define WINDOW_BYTES (32 * DF_KB)

/* Bad lines come in crowds, and each wastes the rest of its window. */
#define WINDOW_AFTER_FAULT 256

/* A window is at least this many times the text that it scans again. */
#define WINDOW_GROWTH 8

/* A tape that a huge record has stretched past this is not kept. */
#define KEPT_TOKENS (256 * 1024)

void
df_json_records_begin(DfJsonRecords *records, const DfJsonRoute *route,
					  const DfChunk *chunk)
{
	if (records->tape.kind_buffer.capacity > KEPT_TOKENS)
		df_json_tape_free(&records->tape);
	*records = (DfJsonRecords){.tape = records->tape,
							   .route = *route,
							   .chunk = chunk->text,
							   .state = df_json_chunk_state(chunk),
							   .window = WINDOW_BYTES,
							   .resume = chunk->text.data,
							   .suspect = chunk->text.data};
}

static const char *
token_start(const DfJsonTape *tape, uint32_t token)
{
	return tape->text.data + tape->offsets[token];
}

static DfString
chunk_from(const DfJsonRecords *records, const char *start)
{
	return (DfString){start, records->chunk.len -
								 (size_t) (start - records->chunk.data)};
}

static DfString
first_line(DfString text)
{
	const char *newline = memchr(text.data, '\n', text.len);

	if (newline != NULL)
		text.len = (size_t) (newline - text.data);
	return text;
}

/* The token must not be the tape's first. */
static bool
starts_line(const DfJsonTape *tape, uint32_t token)
{
	const char *before = token_start(tape, token) - 1;

	while (*before != '\n' && df_json_is_space(*before))
		before--;
	return *before == '\n';
}

/* The token after the last line that is whole and valid. */
static uint32_t
end_of_good_lines(const DfJsonTape *tape)
{
	uint32_t limit = 0;

	for (uint32_t token = 0; token < tape->nvalid;)
	{
		token = df_json_skip(tape, token);
		if (token <= tape->nvalid &&
			(token == tape->ntokens || starts_line(tape, token)))
			limit = token;
	}
	return limit;
}

/* Scan on from "resume", which is not white space. */
static DfStatus
scan_window(DfJsonRecords *records, DfError *err)
{
	DfString text = chunk_from(records, records->resume);

	if (records->resume < records->suspect)
		text = first_line(text);
	else
		text.len = DF_MIN(text.len, records->window);
	records->whole = records->resume < records->suspect ||
					 chunk_from(records, records->resume).len == text.len;

	DF_TRY(df_json_scan(&records->tape, text, records->whole,
						records->state.place.nesting, err));
	records->resume = NULL;
	records->token = 0;
	records->limit = records->state.layout == DF_JSON_LINES ?
						 end_of_good_lines(&records->tape) :
						 records->tape.nvalid;
	return DF_OK;
}

/* An empty array or object is a match, if every element would have been. */
static void
note_if_empty_list(DfJsonRecords *records, const DfJsonPlace *place,
				   uint32_t open)
{
	if (records->route.steps[place->nesting.depth].kind == DF_STEP_EACH &&
		records->tape.closes[open] == open + 1)
		records->route_matched = true;
}

/*
 * Walk up to the end of the next record, or as far as the limit allows.  Our
 * position moves only to the end of a value, where a new window can start.
 */
static bool
walk_to_record(DfJsonRecords *records)
{
	const DfJsonTape *tape = &records->tape;
	const DfJsonRoute *route = &records->route;
	DfJsonPlace place = records->state.place;
	uint32_t token = records->token;

	while (token < records->limit)
	{
		DfString name = {0};
		bool is_record = false;

		if (tape->kinds[token] == ',')
		{
			df_json_pass_comma(&place);
			token++;
			continue;
		}

		if (df_json_is_close(tape->kinds[token]))
		{
			df_json_leave(&place);
			token++;
		}
		else
		{
			uint32_t value = df_json_in_object(&place) ? token + 2 : token;
			bool on_route;
			char kind;

			if (value >= records->limit)
				break;
			if (value != token)
				name = df_json_unquote(df_json_text(tape, token));
			kind = tape->kinds[value];
			on_route = df_json_on_route(route, &place, name);
			is_record = on_route && df_json_at_record(route, &place, kind);
			token = df_json_skip(tape, value);
			records->saw_value = true;
			records->record = value;

			if (!is_record && df_json_is_open(kind) &&
				(on_route ||
				 (token > records->limit && df_json_may_enter(route, &place))))
			{
				if (on_route)
					note_if_empty_list(records, &place, value);
				df_json_enter(&place, kind, on_route);
				token = value + 1;
				continue;
			}
			if (token > records->limit)
				break;
		}

		records->token = token;
		records->state.place = place;
		if (is_record)
			return true;
	}
	return false;
}

/*
 * Whether the malformed value goes on over indented lines.  Read one by one,
 * those could pass for records.
 */
static bool
continues_indented(const DfJsonSyntaxError *error, DfString line)
{
	size_t next = df_json_skip_space(error->text, line.len);

	return next < error->offset && error->text.data[next - 1] != '\n';
}

/* The value at our position is malformed, or ends too soon. */
static DfJsonFind
note_fault(DfJsonRecords *records)
{
	const DfJsonTape *tape = &records->tape;
	const char *start = token_start(tape, records->token);
	const char *fault = token_start(tape, tape->nvalid);
	DfJsonSyntaxError *error = &records->error;
	DfString line;

	*error = (DfJsonSyntaxError){
		.fault = tape->fault == DF_JSON_TOO_DEEP ? tape->fault : DF_JSON_SYNTAX,
		.text = chunk_from(records, start),
		.enclosing = records->state.place.nesting,
		.offset = (size_t) (fault - start)};
	if (records->state.layout != DF_JSON_LINES)
	{
		error->before_comma = !records->state.last;
		return DF_JSON_BROKEN;
	}

	line = first_line(error->text);
	if (continues_indented(error, line))
		return DF_JSON_BROKEN;

	/* Were the lines up to the fault scanned as before, each could reach it. */
	records->suspect = DF_MAX(records->suspect, fault);
	records->resume = line.data + line.len;
	records->window = WINDOW_AFTER_FAULT;

	error->text = df_json_trim_end(line);
	if (error->offset >= error->text.len)
	{
		error->offset = error->text.len;
		error->fault = DF_JSON_SYNTAX;
	}
	return DF_JSON_BAD_LINE;
}

/* Once the tape has been walked: whether a fault is what stopped that. */
static bool
stopped_at_fault(const DfJsonRecords *records)
{
	if (records->tape.fault != DF_JSON_NO_FAULT)
		return true;
	return records->whole &&
		   (records->token < records->tape.ntokens ||
			(records->state.last && records->state.place.nesting.depth > 0));
}

static void
plan_next_window(DfJsonRecords *records)
{
	const DfJsonTape *tape = &records->tape;
	size_t again = tape->text.len - tape->offsets[records->token];

	records->resume = token_start(tape, records->token);
	records->window = DF_MAX(DF_MIN(2 * records->window, WINDOW_BYTES),
							 WINDOW_GROWTH * again);
}

DfStatus
df_json_records_next(DfJsonRecords *records, DfJsonFind *found, DfError *err)
{
	for (;;)
	{
		if (records->resume != NULL)
		{
			DfString rest = chunk_from(records, records->resume);
			size_t start = df_json_skip_space(rest, 0);

			if (start == rest.len && records->state.place.nesting.depth == 0)
				break;
			records->resume += start;
			DF_TRY(scan_window(records, err));
		}

		if (walk_to_record(records))
		{
			records->route_matched = true;
			*found = DF_JSON_RECORD;
			return DF_OK;
		}
		if (stopped_at_fault(records))
		{
			*found = note_fault(records);
			return DF_OK;
		}
		if (records->whole && records->state.layout != DF_JSON_LINES)
			break;
		plan_next_window(records);
	}
	*found = DF_JSON_END;
	return DF_OK;
}
