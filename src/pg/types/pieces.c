/*-------------------------------------------------------------------------
 *
 * pieces.c
 *	  Take JSON and PostgreSQL's literals apart, one level at a time.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/compat.h"
#include "pg/types/pieces.h"
#include "pg/types/types.h"

#define FIRST_CAPACITY 8

void
df_add_piece(DfPieces *pieces, DfPiece piece)
{
	if (pieces->count == pieces->capacity)
	{
		Size size;

		pieces->capacity = Max(FIRST_CAPACITY, pieces->capacity * 2);
		size = pieces->capacity * sizeof(DfPiece);
		pieces->items =
			pieces->items ? repalloc(pieces->items, size) : palloc(size);
	}
	pieces->items[pieces->count++] = piece;
}

static JsonLexContext *
start_lexer(DfString json, bool need_escapes)
{
	return df_json_lexer((char *) json.data, json.len, GetDatabaseEncoding(),
						 need_escapes);
}

/* The next token; a bad one is JSON_TOKEN_INVALID. */
static JsonTokenType
advance(JsonLexContext *lexer)
{
	if (json_lex(lexer) != JSON_SUCCESS)
		lexer->token_type = JSON_TOKEN_INVALID;
	return lexer->token_type;
}

static DfString
text_since(const JsonLexContext *lexer, const char *start)
{
	return (DfString){start, lexer->token_terminator - start};
}

static bool read_members(JsonLexContext *lexer, DfPieces *pieces);

/* From the first token of a value to its last. */
static bool
read_value(JsonLexContext *lexer, DfPiece *piece)
{
	const char *start = lexer->token_start;

	switch (lexer->token_type)
	{
		case JSON_TOKEN_OBJECT_START:
		case JSON_TOKEN_ARRAY_START:
			piece->kind = *start == '{' ? DF_PIECE_OBJECT : DF_PIECE_ARRAY;
			if (!read_members(lexer, NULL))
				return false;
			break;
		case JSON_TOKEN_STRING:
			piece->kind = DF_PIECE_STRING;
			break;
		case JSON_TOKEN_NUMBER:
		case JSON_TOKEN_TRUE:
		case JSON_TOKEN_FALSE:
			piece->kind = DF_PIECE_LITERAL;
			break;
		case JSON_TOKEN_NULL:
			piece->kind = DF_PIECE_NULL;
			break;
		default:
			return false;
	}
	piece->text = text_since(lexer, start);
	return true;
}

/* From an opening bracket to its partner.  "pieces" may be NULL. */
static bool
read_members(JsonLexContext *lexer, DfPieces *pieces)
{
	bool is_object = lexer->token_type == JSON_TOKEN_OBJECT_START;
	JsonTokenType closer =
		is_object ? JSON_TOKEN_OBJECT_END : JSON_TOKEN_ARRAY_END;

	check_stack_depth();
	if (advance(lexer) == closer)
		return true;
	for (;; advance(lexer))
	{
		DfPiece piece = {0};

		if (is_object)
		{
			if (lexer->token_type != JSON_TOKEN_STRING)
				return false;
			piece.key = text_since(lexer, lexer->token_start);
			if (advance(lexer) != JSON_TOKEN_COLON)
				return false;
			advance(lexer);
		}
		if (!read_value(lexer, &piece))
			return false;
		if (pieces != NULL)
			df_add_piece(pieces, piece);
		if (advance(lexer) != JSON_TOKEN_COMMA)
			return lexer->token_type == closer;
	}
}

bool
df_split_json(DfString json, DfPieces *pieces)
{
	JsonLexContext *lexer = start_lexer(json, false);
	bool valid;

	advance(lexer);
	valid = read_members(lexer, pieces) && advance(lexer) == JSON_TOKEN_END;
	pfree(lexer);
	return valid;
}

bool
df_unquote_json(DfString string, DfString *text)
{
	JsonLexContext *lexer;

	*text = (DfString){string.data + 1, string.len - 2};
	if (memchr(text->data, '\\', text->len) == NULL)
		return true;

	lexer = start_lexer(string, true);
	if (advance(lexer) != JSON_TOKEN_STRING)
		return false;
	*text = (DfString){lexer->strval->data, lexer->strval->len};
	text->data = df_padded_scalar(*text, DF_RAW).value.text;
	pfree(lexer->strval->data);
	return true;
}

/* Append the field at *text, and move to what ends it. */
static bool
split_field(char **text, const char *closers, DfPieces *pieces)
{
	char *start = *text;
	char *next = start;
	size_t len = 0;
	bool quoted = false;

	for (; quoted || (*next != ',' && strchr(closers, *next) == NULL); next++)
	{
		if (*next == '\\' || (quoted && *next == '"' && next[1] == '"'))
			start[len++] = *++next;
		else if (*next == '"')
			quoted = !quoted;
		else
			start[len++] = *next;
		if (*next == '\0')
			return false;
	}
	df_add_piece(pieces,
				 (DfPiece){next == start ? DF_PIECE_NULL : DF_PIECE_LITERAL,
						   .text = {start, len}});
	*text = next;
	return *next != '\0';
}

bool
df_split_literal(char **text, const char *closers, DfPieces *pieces)
{
	do
	{
		(*text)++;
		if (!split_field(text, closers, pieces))
			return false;
	} while (**text == ',');
	return true;
}
