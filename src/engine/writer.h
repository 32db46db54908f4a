/*-------------------------------------------------------------------------
 *
 * writer.h
 *	  Partition, encode and upload rows on the worker threads.
 *
 * The result is a set of uploads that lack only their completion. Rows keep
 * their order within a folder.
 *
 * Only the backend's thread calls these functions, and none of them sleeps for
 * long: it waits for df_wakeup_signal() instead.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITER_H
#define DF_ENGINE_WRITER_H

#include "engine/rows.h"
#include "engine/write/shares.h"
#include "format/write_spec.h"
#include "store/glob.h"
#include "store/layout.h"
#include "store/upload.h"

#define DF_DEFAULT_MAX_FILE_SIZE (256 * DF_MB)

/* What these point to must outlive the writer. */
typedef struct DfWriterOptions
{
	const DfWriteSpec *spec;
	const DfLayout *layout;
	const DfField *folder_fields; /* one for each of the layout's columns */
	const DfTypeId *types;		  /* of the spec's fields, and then of those */
	const DfGlobs *include;		  /* these two may be NULL */
	const DfGlobs *exclude;
	DfStore *store;

	const char *name; /* starts every file's name, and is unique */
	uint64_t max_file_size;
	int nthreads;
	int max_requests;

	const char *spill_directory;
	uint64_t max_spill_size;
} DfWriterOptions;

typedef struct DfWrittenFile
{
	DfUpload upload;
	size_t folder_len; /* how much of the key is its folder, with the slash */
	uint64_t rows;
} DfWrittenFile;

typedef enum DfWriterState
{
	DF_WRITER_HUNGRY, /* it has room for rows */
	DF_WRITER_BUSY,	  /* wait for a wake-up */
	DF_WRITER_DONE,
	DF_WRITER_FAILED
} DfWriterState;

typedef struct DfWriter DfWriter;

extern DfStatus df_writer_create(const DfWriterOptions *options,
								 DfWriter **writer, DfError *err);

/* Sets *err if the writer has failed. */
extern DfWriterState df_writer_state(DfWriter *writer, DfError *err);

/* How to divide rows for this writer. */
extern DfSharing df_writer_sharing(const DfWriter *writer);

/*
 * Take over some rows.  Their columns are the spec's fields and then the folder
 * fields, unless "packed" is their first DfShare.  Nothing else of them matters
 * but their count.
 */
extern void df_writer_push(DfWriter *writer, DfRows *rows);
extern void df_writer_end_rows(DfWriter *writer);

/* Stop the work and release the requests.  It may be called again. */
extern void df_writer_stop(DfWriter *writer);

/*
 * Once it is done, the files; once it is stopped, every upload that it may have
 * begun.  They are valid until it is freed.
 */
extern size_t df_writer_nfiles(const DfWriter *writer);
extern const DfWrittenFile *df_writer_file(const DfWriter *writer,
										   size_t index);

extern void df_writer_free(DfWriter *writer);

#endif
