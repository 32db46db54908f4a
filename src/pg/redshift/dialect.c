/*-------------------------------------------------------------------------
 *
 * dialect.c
 *	  Write and split SQL as a warehouse reads it.
 *
 * In Redshift a backslash escapes in every literal and there is no E'...', so
 * PostgreSQL's own quoting would be wrong.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"
#include "utils/formatting.h"

#include "pg/redshift/dialect.h"

char *
df_remote_fold(const DfRemote *remote, const char *name)
{
	return remote->folds_names ? asc_tolower(name, strlen(name)) :
								 pstrdup(name);
}

static char *
enclose(const char *text, char quote, bool doubles_backslash)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, quote);
	for (; *text != '\0'; text++)
	{
		if (*text == quote || (*text == '\\' && doubles_backslash))
			appendStringInfoChar(&quoted, *text);
		appendStringInfoChar(&quoted, *text);
	}
	appendStringInfoChar(&quoted, quote);
	return quoted.data;
}

/* Always in quotes, since Redshift reserves more words than we do. */
char *
df_remote_identifier(const char *name)
{
	return enclose(name, '"', false);
}

char *
df_remote_literal(const DfRemote *remote, const char *text)
{
	return enclose(text, '\'', remote->is_redshift);
}

char *
df_remote_table_name(const DfRedshiftTable *table)
{
	return psprintf("%s.%s", df_remote_identifier(table->schema_name),
					df_remote_identifier(table->table_name));
}

char *
df_remote_column_name(const DfRedshiftTable *table, int attnum)
{
	return df_remote_identifier(table->column_names[attnum - 1]);
}

char *
df_remote_column_list(const DfRedshiftTable *table, List *attnums)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, attnums)
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
						 df_remote_column_name(table, lfirst_int(cell)));
	return list.data;
}

static bool
starts_with_word(const char *statement, const char *word)
{
	size_t len = strlen(word);

	return pg_strncasecmp(statement, word, len) == 0 &&
		   !isalpha((unsigned char) statement[len]);
}

static void
check_action(const DfRemote *remote, const char *option, const char *statement)
{
	static const char *const words[] = {"ABORT",   "BEGIN",	   "COMMIT", "END",
										"PREPARE", "ROLLBACK", "START"};
	bool truncates =
		remote->is_redshift && starts_with_word(statement, "TRUNCATE");
	bool is_refused = truncates;

	for (size_t i = 0; i < lengthof(words); i++)
		is_refused |= starts_with_word(statement, words[i]);
	if (is_refused)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
			errmsg("option \"%s\" cannot contain \"%s\"", option, statement),
			errdetail("Actions must stay within the load's transaction."),
			truncates ? errhint("In Redshift, TRUNCATE commits.  Use DELETE.") :
						0);
}

List *
df_split_actions(const DfRemote *remote, const char *option,
				 const char *actions)
{
	List *statements = NIL;
	core_yy_extra_type extra;
	core_yyscan_t scanner;
	int start = -1;
	int token;

	if (actions == NULL)
		return NIL;
	scanner = scanner_init(actions, &extra, &ScanKeywords, ScanKeywordTokens);
	extra.standard_conforming_strings = !remote->is_redshift;
	extra.escape_string_warning = false;
	do
	{
		core_YYSTYPE value;
		YYLTYPE location;

		token = core_yylex(&value, &location, scanner);
		if (token != ';' && token != 0)
			start = start < 0 ? location : start;
		else if (start >= 0)
		{
			char *statement = token == 0 ?
								  pstrdup(actions + start) :
								  pnstrdup(actions + start, location - start);

			check_action(remote, option, statement);
			statements = lappend(statements, statement);
			start = -1;
		}
	} while (token != 0);
	scanner_finish(scanner);
	return statements;
}
