/*-------------------------------------------------------------------------
 *
 * type_reader.h
 *	  How to read one type: a tree that follows the type's own structure.
 *
 * Containers are taken apart here and not by their input functions, so that a
 * date inside an array or a range obeys the same rules as one in a column.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TYPES_TYPE_READER_H
#define DF_PG_TYPES_TYPE_READER_H

#include "fmgr.h"
#include "utils/typcache.h"

#include "pg/types/guard.h"
#include "pg/types/pieces.h"

typedef struct DfTypeReader DfTypeReader;

/* The piece is not DF_PIECE_NULL. */
typedef bool (*DfReadFunction)(DfTypeReader *reader, DfPiece piece,
							   Datum *datum, DfInputFailure *failure);

struct DfTypeReader
{
	DfReadFunction read;
	Oid typid; /* not a domain */
	int32 typmod;
	DfType core; /* with the column's spelling */

	FmgrInfo input;
	Oid ioparam;
	bool input_suffices; /* there are no rules besides the input function's */
	bool runs_user_code; /* here or below */

	/* If the declared type is a domain. */
	Oid domain;
	DomainConstraintRef constraints;
	struct ExprContext *econtext;

	/* Containers: the elements, the bounds, the ranges, or each field. */
	DfTypeReader **children; /* NULL for a dropped field */
	TypeCacheEntry *cache;
	TupleDesc tupdesc;
	DfString *names; /* of the fields, in UTF-8 */
	char delimiter;	 /* between elements */
	FmgrInfo text_array_input;
};

/* type_reader.c */
extern DfTypeReader *df_type_reader_create(Oid typid, int32 typmod,
										   const DfType *spelling);
extern bool df_read_piece(DfTypeReader *reader, DfPiece piece, Datum *datum,
						  bool *isnull, DfInputFailure *failure);

/* scalars.c */
extern void df_init_scalar_reader(DfTypeReader *reader);
extern bool df_call_type_input(DfTypeReader *reader, char *text, Datum *datum,
							   DfInputFailure *failure);
extern bool df_refuse_misfit(const DfType *type, Oid typid,
							 DfInputFailure *failure);

/* temporal.c */
extern bool df_is_temporal(Oid typid);
extern bool df_read_temporal(DfTypeReader *reader, char *text, Datum *datum,
							 DfInputFailure *failure);

/* containers.c: false if the type is no container. */
extern bool df_init_container_reader(DfTypeReader *reader);

/* A copy that is terminated and padded. */
extern char *df_piece_cstring(DfPiece piece);

#endif
