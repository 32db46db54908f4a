/*-------------------------------------------------------------------------
 *
 * spool.c
 *	  A temporary file of cells, which wait there until their columns are known.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/fd.h"
#include "utils/wait_event.h"

#include "commands/tablespace.h"
#include "pg/relationalize/spool.h"

/* A table's buffer that is larger than this is not kept for the next cells. */
#define MAX_IDLE_BYTES (64 * DF_KB)

/* BufFile would make a system call for every 8 kB. */
#define MAX_TRANSFER_BYTES (16 * DF_MB)

typedef struct SegmentHeader
{
	size_t table;
	size_t len;
} SegmentHeader;

struct DfCellSpool
{
	File file;
	off_t position;
	off_t size;
	char *buffer;
	size_t capacity;
};

DfCellSpool *
df_spool_create(void)
{
	DfCellSpool *spool = palloc0(sizeof(DfCellSpool));

	PrepareTempTablespaces();
	spool->file = OpenTemporaryFile(false);
	spool->buffer = palloc(DF_PADDING);
	return spool;
}

static void
write_bytes(DfCellSpool *spool, char *data, size_t len)
{
	for (char *end = data + len; data < end;)
	{
		ssize_t written =
			FileWrite(spool->file, data,
					  (int) Min((size_t) (end - data), MAX_TRANSFER_BYTES),
					  spool->size, WAIT_EVENT_BUFFILE_WRITE);

		if (written <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m",
						   FilePathName(spool->file)));
		data += written;
		spool->size += written;
	}
}

static void
read_bytes(DfCellSpool *spool, char *data, size_t len)
{
	for (char *end = data + len; data < end;)
	{
		ssize_t nread =
			FileRead(spool->file, data,
					 (int) Min((size_t) (end - data), MAX_TRANSFER_BYTES),
					 spool->position, WAIT_EVENT_BUFFILE_READ);

		if (nread <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not read file \"%s\": %m",
						   FilePathName(spool->file)));
		data += nread;
		spool->position += nread;
	}
}

void
df_spool_write(DfCellSpool *spool, DfFlattener *flattener, bool within_record)
{
	for (int i = 0; i < flattener->ntables; i++)
	{
		DfFlatTable *table = &flattener->tables[i];
		DfBuffer *cells = &table->cells;
		SegmentHeader header = {i,
								within_record ? table->last_row : cells->len};

		if (header.len > 0)
		{
			write_bytes(spool, (char *) &header, sizeof(header));
			write_bytes(spool, cells->data, header.len);
			cells->len -= header.len;
			memmove(cells->data, cells->data + header.len, cells->len);
		}
		if (cells->len == 0 &&
			cells->capacity > Max(MAX_IDLE_BYTES, 4 * header.len))
			df_buffer_free(cells);
		table->last_row = 0;
	}
	flattener->cell_bytes = 0;
}

bool
df_spool_read(DfCellSpool *spool, DfCellSegment *segment)
{
	SegmentHeader header;

	if (spool->position == spool->size)
	{
		FileClose(spool->file);
		return false;
	}
	read_bytes(spool, (char *) &header, sizeof(header));
	if (header.len > spool->capacity)
	{
		spool->capacity = header.len;
		spool->buffer = repalloc_huge(spool->buffer, header.len + DF_PADDING);
	}
	read_bytes(spool, spool->buffer, header.len);
	*segment = (DfCellSegment){(int) header.table, header.len, spool->buffer};
	return true;
}
