/*-------------------------------------------------------------------------
 *
 * names.c
 *	  Names that fit, and comments that say what a table or column holds.
 *
 * Later runs find tables and columns by these, so none of the spellings here
 * can change.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"

#include "pg/relationalize/names.h"

#define MAX_NAME_BYTES (NAMEDATALEN - 1)
#define HASH_DIGITS 6

/* What a shortened name keeps at each end. */
#define END_BYTES ((MAX_NAME_BYTES - HASH_DIGITS - 2) / 2)

static unsigned int
short_hash(const char *comment, int attempt)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, comment, strlen(comment));
	FIN_CRC32C(crc);
	return (crc + attempt) & ((1 << 4 * HASH_DIGITS) - 1);
}

char *
df_candidate_name(const char *wanted, const char *comment, int attempt)
{
	int len = (int) strlen(wanted);
	unsigned int hash = short_hash(comment, attempt);
	const char *tail = wanted;

	if (attempt == 0 && len > 0 && len <= MAX_NAME_BYTES)
		return pstrdup(wanted);
	if (len + 1 + HASH_DIGITS <= MAX_NAME_BYTES)
		return psprintf("%s_%0*x", wanted, HASH_DIGITS, hash);

	while (wanted + len - tail > END_BYTES)
		tail += pg_mblen(tail);
	return psprintf("%.*s_%0*x_%s", pg_mbcliplen(wanted, len, END_BYTES),
					wanted, HASH_DIGITS, hash, tail);
}

/* The less of a name is made up, the better the claim to it. */
int
df_compare_claims(const DfOutputColumn *a, const DfOutputColumn *b)
{
	if (a->is_mixed != b->is_mixed)
		return a->is_mixed - b->is_mixed;
	if (a->node->depth != b->node->depth)
		return a->node->depth - b->node->depth;
	return a->node == b->node ? (int) a->cell_kind - (int) b->cell_kind :
								strcmp(a->path, b->path);
}

char *
df_column_comment(const DfOutputColumn *column)
{
	return psprintf("%s (%s)", column->path, column->family);
}

bool
df_parse_column_comment(const char *comment, char **path, char **family)
{
	const char *open;

	if (comment == NULL || comment[0] != '$' ||
		!df_string_ends_with(df_string(comment), df_string(")")) ||
		(open = strrchr(comment, '(')) == NULL || open[-1] != ' ')
		return false;
	*path = pnstrdup(comment, open - 1 - comment);
	*family = pnstrdup(open + 1, strlen(open) - 2);
	return true;
}

char *
df_child_comment(const char *array_path, const char *name, const char *root)
{
	return psprintf("%s[*] (%s, child of %s)", array_path, name, root);
}

bool
df_is_child_comment(const char *comment, const char *name, const char *root)
{
	if (comment == NULL || comment[0] != '$')
		return false;
	if (root == NULL)
		return strstr(comment, psprintf("[*] (%s, child of ", name)) != NULL;
	return df_string_ends_with(df_string(comment),
							   df_string(df_child_comment("", name, root)));
}
