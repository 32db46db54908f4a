/*-------------------------------------------------------------------------
 *
 * outputs.h
 *	  Cut a writer's files into parts, and upload those.
 *
 * One thread at a time may call these functions. None of them waits for a
 * request.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITE_OUTPUTS_H
#define DF_ENGINE_WRITE_OUTPUTS_H

#include "engine/write/spool.h"
#include "engine/writer.h"

/* Leaves parts to spare for a last segment. */
#define DF_MAX_FILE_SIZE ((uint64_t) DF_MIN_PART_BYTES * DF_MAX_PARTS / 5 * 4)

typedef struct DfOutput
{
	DfWrittenFile file; /* its size includes the tail */
	DfBuffer notes;		/* of its segments */
	DfSpool tail;		/* too short for a part */
	DfBuffer etags;
} DfOutput;

/* With the rest zeroed, there are no files yet. */
typedef struct DfOutputs
{
	const DfWriterOptions *options;
	DfSpillFile *spill;
	void (*wake)(struct DfOutputs *outputs); /* a request has finished */

	DfBuffer all; /* of pointers, oldest first */
	size_t tail_memory;
	size_t part_memory;
	int nrequests;

	struct DfSending *requests;
	DfArena arena;
} DfOutputs;

extern DfStatus df_output_open(DfOutputs *outputs, const char *folder,
							   DfOutput **output, DfError *err);
extern DfStatus df_output_append(DfOutputs *outputs, DfOutput *output,
								 DfString bytes, DfError *err);

/* Send the rest.  The file is finished when there are no more requests. */
extern DfStatus df_output_close(DfOutputs *outputs, DfOutput *output,
								DfError *err);

/* Take the answers that have come, and send what waited for them. */
extern DfStatus df_outputs_advance(DfOutputs *outputs, DfError *err);

extern DfStatus df_outputs_spill_tails(DfOutputs *outputs, DfError *err);

/* Release all requests, and keep only what describes the files. */
extern void df_outputs_stop(DfOutputs *outputs);
extern void df_outputs_free(DfOutputs *outputs);

#endif
