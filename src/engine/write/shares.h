/*-------------------------------------------------------------------------
 *
 * shares.h
 *	  Divide a batch by the folders that its rows belong in, and pack them.
 *
 * Any thread may do this.  It is cheapest for the one that has just decoded the
 * batch, and so has it in its cache.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITE_SHARES_H
#define DF_ENGINE_WRITE_SHARES_H

#include "batch/packed.h"

/* A batch has a file's columns, and then those that name its folder. */
typedef struct DfSharing
{
	const DfTypeId *types;
	int nfields;
	int nfolder_fields;
	size_t pack_limit; /* only a single row may take more */
} DfSharing;

/* Rows for one folder.  If it has several shares, they come in order. */
typedef struct DfShare
{
	struct DfShare *next;
	uint64_t hash;
	const DfScalar *key; /* its folder's values; what they do not use is 0 */
	int count;
	DfString pack;
} DfShare;

/* The shares are made in the arena, and do not point into the columns. */
extern DfStatus df_share_rows(const DfSharing *sharing, const DfVector *columns,
							  const DfSelection *rows, DfArena *arena,
							  DfShare **first, DfError *err);

/* NULL if an allocation fails. */
extern DfScalar *df_copy_folder_key(const DfSharing *sharing,
									const DfScalar *key, DfArena *arena);

static inline bool
df_folder_keys_equal(const DfSharing *sharing, const DfScalar *a,
					 const DfScalar *b)
{
	for (int i = 0; i < sharing->nfolder_fields; i++)
	{
		if (a[i].state != b[i].state || a[i].size != b[i].size ||
			(df_holds_text(sharing->types[sharing->nfields + i], a[i].state) ?
				 !df_padded_equal(df_scalar_text(a[i]), df_scalar_text(b[i])) :
				 a[i].value.integer != b[i].value.integer))
			return false;
	}
	return true;
}

#endif
