/*-------------------------------------------------------------------------
 *
 * source.h
 *	  Cut one object into pieces of work that threads can decode apart.
 *
 * Threads take turns at a source.  In its turn, a thread prepares the next
 * piece in its own workspace; it then decodes that piece while another takes a
 * turn.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_SOURCE_H
#define DF_ENGINE_SOURCE_H

#include "batch/condition.h"
#include "engine/fetch.h"
#include "format/decoder.h"

/* Fetching less than all of an object this small would save nothing. */
#define DF_SMALL_OBJECT_BYTES DF_MB

/* What is being read, and from where.  It outlives the source. */
typedef struct DfSourceContext
{
	const DfReadSpec *spec;
	const DfCondition *condition; /* or NULL; a source may skip by it */
	size_t chunk_size;			  /* of text in one piece */
	size_t memory_share;		  /* the scan's, when it took on the object */
	const DfObject *object;
	const bool *stored; /* which columns must come from the object's content */
} DfSourceContext;

/* What a thread keeps from piece to piece, whatever their objects. */
typedef struct DfWorkspace
{
	DfDecoder *decoders[DF_NFORMATS]; /* created on demand */
	DfBuffer text;

	/* Freed when the piece is decoded */
	DfRangeList ranges;
	DfArena arena;
} DfWorkspace;

typedef struct DfTurn
{
	DfDecoder *decoder; /* at the start of a piece; NULL if none came of it */
	bool exhausted;		/* there will be no more pieces */
	uint64_t skipped_row_groups;
} DfTurn;

typedef struct DfSource DfSource;

typedef struct DfSourceOps
{
	/* Take a turn, which should last no more than milliseconds. */
	DfStatus (*advance)(DfSource *source, DfSourceInput *input,
						DfWorkspace *workspace, DfTurn *turn, DfError *err);

	/*
	 * Drop the pages in hand, and want whatever it takes to go on from this
	 * record, which is no earlier than the last time.  "input" is empty.  Only
	 * called while the input says that the source is rewindable.
	 */
	DfStatus (*rewind)(DfSource *source, int64_t record, DfSourceInput *input,
					   DfTurn *turn, DfError *err);

	/* Once every piece is decoded, report what only the whole object shows. */
	DfStatus (*finish)(DfSource *source, DfError *err);
	void (*close)(DfSource *source);
} DfSourceOps;

struct DfSource
{
	const DfSourceOps *ops;
};

/* How an object's format is told.  DF_FORMAT_AUTO leaves it open. */
extern DfFormat df_format_by_name(const char *key);
extern bool df_starts_as_parquet(DfString head);
extern DfFormat df_format_of_text(DfString text);

/* Redshift's UNLOAD puts a manifest beside its data.  It must meet both. */
extern bool df_may_be_manifest(const DfReadSpec *spec, const char *key);
extern bool df_starts_as_manifest(DfString head);

/* Open an object that is not empty, and tell "input" what to fetch first. */
extern DfStatus df_source_open(const DfSourceContext *context,
							   DfSourceInput *input, DfSource **source,
							   DfError *err);

/*
 * The head of the object may have arrived before these two are called.  For
 * DF_FORMAT_AUTO, the first text decides between CSV and JSON.
 */
extern DfStatus df_parquet_source_open(const DfSourceContext *context,
									   DfSourceInput *input, DfSource **source,
									   DfError *err);
extern DfStatus df_text_source_open(const DfSourceContext *context,
									DfFormat format, DfSourceInput *input,
									DfSource **source, DfError *err);

extern DfStatus df_record_too_large(int64_t line, DfError *err);

/* Let go of what only the piece just decoded needed. */
extern void df_workspace_end_piece(DfWorkspace *workspace);
extern void df_workspace_free(DfWorkspace *workspace);

#endif
