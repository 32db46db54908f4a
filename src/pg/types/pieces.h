/*-------------------------------------------------------------------------
 *
 * pieces.h
 *	  Take JSON and PostgreSQL's literals apart, one level at a time.
 *
 * All text here is in the server's encoding.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TYPES_PIECES_H
#define DF_PG_TYPES_PIECES_H

#include "base/common.h"

typedef enum DfPieceKind
{
	DF_PIECE_NULL,
	DF_PIECE_FIELD,	  /* of a record, which follows the column's spelling */
	DF_PIECE_LITERAL, /* part of a literal, or a JSON number or boolean */
	DF_PIECE_STRING,  /* in JSON, with its quotes and escapes */
	DF_PIECE_OBJECT,
	DF_PIECE_ARRAY
} DfPieceKind;

typedef struct DfPiece
{
	DfPieceKind kind;
	DfString text; /* followed by DF_PADDING readable bytes */
	DfString key;  /* of a member of an object, as a JSON string */
} DfPiece;

typedef struct DfPieces
{
	DfPiece *items;
	int count;
	int capacity;
} DfPieces;

/* Append to a list that starts zeroed. */
extern void df_add_piece(DfPieces *pieces, DfPiece piece);

/* Append the members of a JSON object or array; false if it is not valid. */
extern bool df_split_json(DfString json, DfPieces *pieces);

/* The text of a JSON string, padded if that was; false if it has none. */
extern bool df_unquote_json(DfString string, DfString *text);

/*
 * Append the fields of (a,"b c",) or the bounds of [a,b), where *text is at the
 * opening bracket, and move to the first unquoted one of "closers".  They are
 * unquoted in place.
 */
extern bool df_split_literal(char **text, const char *closers,
							 DfPieces *pieces);

#endif
