/*-------------------------------------------------------------------------
 *
 * text_format.h
 *	  How a text format lets several threads read one object.
 *
 * Where a record starts depends on all that came before it, so one thread at a
 * time runs the object's splitter, which does as little as it can: it cuts the
 * text into chunks of whole records.  The thread then passes the splitter on
 * and decodes its chunk, while that is still in its cache.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_TEXT_FORMAT_H
#define DF_FORMAT_TEXT_FORMAT_H

#include "format/decoder.h"

typedef struct DfChunk
{
	/* Followed by DF_PADDING readable bytes.  Decoders do not change it. */
	DfString text;
	int64_t first_line; /* on which the text starts, counting from 1 */
	uint64_t state;		/* whatever else the splitter has to tell a decoder */
} DfChunk;

/* The state of one object, private to its format. */
typedef struct DfSplitter DfSplitter;

typedef struct DfTextFormat
{
	/*
	 * "stored" has an entry for each column of the spec, and outlives the
	 * splitter.  It replaces DfColumn.stored, being false also for the columns
	 * that this object's folders supply.
	 */
	DfStatus (*open)(const DfReadSpec *spec, const bool *stored,
					 DfSplitter **splitter, DfError *err);

	/*
	 * "text" is all that is not yet consumed, and ends the object if "last".
	 * It is padded, meant to be UTF-8 but not yet validated, and the byte-order
	 * mark is gone.  Consume as much as possible, and all of it if "last".  The
	 * chunk is within the consumed part, and may be empty.  If nothing is
	 * consumed, the caller comes back with at least twice as much.
	 */
	DfStatus (*split)(DfSplitter *splitter, DfString text, bool last,
					  DfChunk *chunk, size_t *consumed, DfError *err);

	/*
	 * Called once every chunk has been decoded without error, to report what
	 * only the whole object shows.  May be NULL.
	 */
	DfStatus (*finish)(DfSplitter *splitter, DfError *err);
	void (*close)(DfSplitter *splitter);

	/* A decoder serves chunks of any objects of the scan, in any order. */
	DfStatus (*create_decoder)(const DfReadSpec *spec, DfDecoder **decoder,
							   DfError *err);

	/*
	 * Start on a chunk that is not empty.  The splitter stays open until the
	 * chunk is decoded, but another thread may be running it.
	 */
	DfStatus (*begin)(DfDecoder *decoder, DfSplitter *splitter,
					  const DfChunk *chunk, DfError *err);
} DfTextFormat;

extern const DfTextFormat df_csv_format;
extern const DfTextFormat df_json_format;

#endif
