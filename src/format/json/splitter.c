/*-------------------------------------------------------------------------
 *
 * splitter.c
 *	  Cut a JSON object into chunks that can be read by themselves.
 *
 * JSON lines are cut at a seam: a line end with no comma, colon or bracket to
 * tie its two sides together.  No string holds a line end, so in valid JSON a
 * seam is at the top level, and one can be found without reading what precedes
 * it.  It is also where reading is back in step after a malformed line.
 *
 * Anything else is a document, whose brackets have to be counted.  It is cut
 * between top-level values, or before a comma that is in no record.  Nothing
 * is checked here: if a cut is wrong, then the text before it is malformed,
 * and its decoder ends the reading.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/splitter.h"

#include "base/limits.h"
#include "base/text.h"
#include "format/json/blocks.h"

/* An object whose first lines are longer than this is a document. */
#define LAYOUT_BYTES DF_MB

/* A document that cannot be cut within this many bytes may be malformed. */
#define SUSPICIOUS_BYTES DF_MB

#define UTF16_SIGN_BYTES 4

typedef struct PackedState
{
	uint32_t index;
	uint32_t objects : DF_MAX_RECORD_PATH_STEPS + 2;
	uint32_t depth : 5;
	uint32_t matched : 5;
	uint32_t layout : 2;
	uint32_t last : 1;
} PackedState;

_Static_assert(sizeof(PackedState) == sizeof(uint64_t),
			   "the state must fit DfChunk");

/* A search for the last cut in a document. */
typedef struct CutSearch
{
	const DfJsonRoute *route;
	DfString text;

	DfJsonPlace place;
	size_t
		member; /* where the current member of the place's container starts */

	size_t cut;
	DfJsonPlace cut_place;
} CutSearch;

static uint64_t
pack_state(const DfJsonSplitter *splitter, bool last)
{
	const DfJsonPlace *place = &splitter->place;
	PackedState packed;
	uint64_t state;

	memset(&packed, 0, sizeof(packed));
	packed.index = place->index;
	packed.objects = place->nesting.objects;
	packed.depth = (uint32_t) place->nesting.depth;
	packed.matched = (uint32_t) place->matched;
	packed.layout = splitter->layout;
	packed.last = last;
	memcpy(&state, &packed, sizeof(state));
	return state;
}

DfJsonChunkState
df_json_chunk_state(const DfChunk *chunk)
{
	PackedState packed;

	memcpy(&packed, &chunk->state, sizeof(packed));
	return (DfJsonChunkState){
		(DfJsonLayout) packed.layout,
		{{packed.depth, packed.objects}, packed.matched, packed.index},
		packed.last};
}

/* Given the nearest characters on each side of a line end, but for spaces. */
static bool
is_seam(char before, char after)
{
	return before != ',' && before != ':' && !df_json_is_open(before) &&
		   after != ',' && after != ':' && !df_json_is_close(after);
}

/* Just past the last seam, or 0. */
static size_t
find_last_seam(DfString text)
{
	DfString rest = df_json_trim_end(text);
	const char *newline;

	while ((newline = memrchr(rest.data, '\n', rest.len)) != NULL)
	{
		size_t offset = (size_t) (newline - text.data);

		rest = df_json_trim_end((DfString){text.data, offset});
		if (rest.len > 0 &&
			is_seam(rest.data[rest.len - 1],
					text.data[df_json_skip_space(text, offset)]))
			return offset + 1;
	}
	return 0;
}

/* Take a line off text that starts with no white space, and leave it so. */
static DfString
take_line(DfString *text)
{
	const char *newline = memchr(text->data, '\n', text->len);
	DfString line = {text->data, newline != NULL ?
									 (size_t) (newline - text->data) :
									 text->len};
	size_t next = df_json_skip_space(*text, line.len);

	*text = (DfString){text->data + next, text->len - next};
	return df_json_trim_end(line);
}

/* By a byte-order mark, or the NULs of two ASCII characters. */
static bool
is_utf16(const char *start)
{
	if (memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0)
		return true;
	return (start[0] == '\0') != (start[1] == '\0') &&
		   (start[0] == '\0') == (start[2] == '\0') &&
		   (start[1] == '\0') == (start[3] == '\0');
}

/*
 * An object is lines if its first line stands alone, or else its second does,
 * in case the first is cut off.  The text starts with no white space.
 */
static DfJsonLayout
choose_layout(const DfJsonRoute *route, DfString text, bool last)
{
	bool whole = last && text.len <= LAYOUT_BYTES;
	DfJsonLayout unsure =
		text.len > LAYOUT_BYTES ? DF_JSON_DOCUMENT : DF_JSON_UNDECIDED;
	DfString rest = {text.data, DF_MIN(text.len, LAYOUT_BYTES)};
	DfString line = take_line(&rest);

	if (!whole && (rest.len == 0 || text.len < UTF16_SIGN_BYTES))
		return unsure;

	/* Every line would be bad, and that is no reason to skip them all. */
	if (text.len >= UTF16_SIGN_BYTES && is_utf16(text.data))
		return DF_JSON_DOCUMENT;

	/* An only line may be skipped as one bad record if it is no more. */
	if (rest.len == 0)
		return route->is_default && line.data[0] != '[' &&
					   memmem(line.data, line.len, "}{", 2) == NULL ?
				   DF_JSON_LINES :
				   DF_JSON_DOCUMENT;

	if (is_seam(line.data[line.len - 1], rest.data[0]))
		return DF_JSON_LINES;
	if (rest.data[0] != '{' || rest.data[-1] != '\n' || line.data[0] == '[')
		return DF_JSON_DOCUMENT;

	line = take_line(&rest);
	if (rest.len == 0 && !whole)
		return unsure;
	return is_seam(line.data[line.len - 1], rest.len > 0 ? rest.data[0] : '{') ?
			   DF_JSON_LINES :
			   DF_JSON_DOCUMENT;
}

/* The escaped name of the member whose value starts at this offset. */
static DfString
member_name(const CutSearch *search, size_t value)
{
	const char *start = search->text.data + search->member;
	const char *open = memchr(start, '"', value - search->member);
	const char *close = memrchr(start, '"', value - search->member);

	return open == close ? df_string("") :
						   (DfString){open + 1, (size_t) (close - open - 1)};
}

static void
note_cut(CutSearch *search, size_t offset)
{
	search->cut = offset;
	search->cut_place = search->place;
}

/*
 * Act on a bracket or comma that is outside all records.  Returns true if it
 * starts a value that must not be cut.
 */
static inline bool
follow_route(CutSearch *search, size_t offset)
{
	const DfJsonRoute *route = search->route;
	DfJsonPlace *place = &search->place;
	char kind = search->text.data[offset];

	if (df_json_is_open(kind))
	{
		bool on_route = df_json_on_route(route, place,
										 df_json_in_object(place) ?
											 member_name(search, offset) :
											 df_string(""));

		if (on_route ? df_json_at_record(route, place, kind) :
					   !df_json_may_enter(route, place))
		{
			search->member = offset;
			return true;
		}
		df_json_enter(place, kind, on_route);
	}
	else if (place->nesting.depth > 0 && kind == ',')
	{
		note_cut(search, offset);
		df_json_pass_comma(place);
	}
	else if (place->nesting.depth > 0)
		df_json_leave(place);

	search->member = offset + 1;
	return false;
}

static DF_ALWAYS_INLINE void
search_blocks(DfSimdLevel level, CutSearch *search)
{
	DfString text = search->text;
	DfJsonStrings strings = {0};
	int uncut = 0; /* the depth within a value that must not be cut */

	for (size_t offset = 0; offset < text.len; offset += BLOCK_BYTES)
	{
		const char *block = text.data + offset;
		uint64_t ahead = df_json_present(text.len - offset);
		uint64_t commas = match(level, block, ',');
		uint64_t opens = match(level, block, '{') | match(level, block, '[');
		uint64_t closes = match(level, block, '}') | match(level, block, ']');
		uint64_t events;

		df_json_find_strings(level, block, ahead, &strings);
		ahead &= ~strings.inside;

		/* Of a value that must not be cut, only the end matters. */
		while ((events = ahead &
						 (uncut > 0 ? closes : opens | closes | commas)) != 0)
		{
			size_t at = offset + (size_t) __builtin_ctzll(events);
			uint64_t passed = ahead & (events ^ (events - 1));

			ahead ^= passed;
			if (uncut > 0)
				uncut += (int) count_bits(opens & passed) - 1;
			else
				uncut = follow_route(search, at);
			if (uncut == 0 && search->place.nesting.depth == 0)
				note_cut(search, at + 1);
		}
		uncut += (int) count_bits(opens & ahead);
	}
}

DF_JSON_DISPATCH(find_last_cut, search_blocks, CutSearch)

/*
 * After a stray quote or a missing bracket no cut may ever come.  Passing such
 * text on gets it reported for what it is, and not as an endless record.
 */
static DfStatus
cut_if_malformed(DfString text, DfJsonNesting enclosing, size_t *cut,
				 DfError *err)
{
	DfString start = {text.data, SUSPICIOUS_BYTES};
	DfJsonTape tape = {0};
	DfStatus status = df_json_scan(&tape, start, false, enclosing, err);

	if (status == DF_OK && tape.fault != DF_JSON_NO_FAULT)
		*cut = text.len;
	df_json_tape_free(&tape);
	return status;
}

static DfStatus
cut_document(DfJsonSplitter *splitter, DfString text, size_t *cut, DfError *err)
{
	CutSearch search = {.route = &splitter->route,
						.text = text,
						.place = splitter->place,
						.cut_place = splitter->place};

	find_last_cut(&search);
	splitter->place = search.cut_place;
	*cut = search.cut;
	if (*cut == 0 && text.len >= SUSPICIOUS_BYTES)
		return cut_if_malformed(text, splitter->place.nesting, cut, err);
	return DF_OK;
}

DfStatus
df_json_split(DfJsonSplitter *splitter, DfString text, bool last,
			  DfChunk *chunk, size_t *consumed, DfError *err)
{
	size_t start =
		splitter->place.nesting.depth == 0 ? df_json_skip_space(text, 0) : 0;
	DfString rest = {text.data + start, text.len - start};
	size_t cut = 0;

	if (splitter->layout == DF_JSON_UNDECIDED && rest.len > 0)
		splitter->layout = choose_layout(&splitter->route, rest, last);
	chunk->state = pack_state(splitter, last);

	if (last)
		cut = rest.len;
	else if (splitter->layout == DF_JSON_LINES)
		cut = find_last_seam(rest);
	else if (splitter->layout == DF_JSON_DOCUMENT)
		DF_TRY(cut_document(splitter, rest, &cut, err));

	splitter->lines_consumed +=
		(int64_t) df_count_byte((DfString){text.data, start}, '\n');
	chunk->text = (DfString){rest.data, cut};
	chunk->first_line = splitter->lines_consumed + 1;
	if (!last)
		splitter->lines_consumed += (int64_t) df_count_byte(chunk->text, '\n');
	*consumed = start + cut;
	return DF_OK;
}
