/*-------------------------------------------------------------------------
 *
 * foreign.c
 *	  What differs when relationalize makes foreign tables.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/numeric.h"

#include "format/spec.h"
#include "pg/fdw/fdw.h"
#include "pg/options.h"
#include "pg/redshift/managed.h"
#include "pg/relationalize/foreign.h"
#include "pg/types/types.h"
#include "store/layout.h"

/* What Parquet holds of a numeric without a precision, and bigint's. */
static const DfDigits bare_digits = {20, 18};
static const DfDigits integer_digits = {19, 0};

static bool
is_own_server(const DfTargetSpec *spec)
{
	return spec->server != NULL &&
		   df_is_own_routine(GetFdwRoutineByServerId(spec->server->serverid));
}

void
df_check_target_options(const DfTargetSpec *spec)
{
	if (df_option_value(spec->options, "glue_table") != NULL)
		df_refuse_options("option \"glue_table\" cannot name all the tables");
	if (is_own_server(spec))
		df_validate_options(spec->options, ForeignTableRelationId);
	else if (df_is_redshift_server(spec->server) &&
			 df_option_value(spec->options, "table_name") != NULL)
		df_refuse_options("option \"table_name\" cannot name all the tables");
}

static DfDigits
digits_of_type(DfSqlType type)
{
	DfType core = df_core_type(type.typid, type.typmod);

	if (type.typid != NUMERICOID)
		return integer_digits;
	return type.typmod < 0 ?
			   bare_digits :
			   (DfDigits){core.precision - core.scale, core.scale};
}

static DfDigits
digits_of_column(const DfOutputColumn *column)
{
	return df_most_digits(column->node->digits,
						  (DfDigits){(int) column->node->longest_integer, 0});
}

static bool
holds(DfDigits room, DfDigits digits)
{
	return room.whole >= digits.whole && room.fraction >= digits.fraction;
}

/* Past numeric's greatest precision, it is left to the writer to refuse. */
static DfSqlType
decimal_type(DfDigits digits)
{
	int precision = digits.whole + digits.fraction;

	if (holds(bare_digits, digits) || precision > NUMERIC_MAX_PRECISION)
		return (DfSqlType){NUMERICOID, -1, InvalidOid};
	return (DfSqlType){NUMERICOID,
					   ((precision << 16) | digits.fraction) + VARHDRSZ,
					   InvalidOid};
}

static bool
has_bounded_decimals(const DfTargetSpec *spec)
{
	if (!is_own_server(spec))
		return df_is_redshift_server(spec->server);
	return df_option_choice(spec->options, "format", DF_FORMAT_PARQUET) ==
		   DF_FORMAT_PARQUET;
}

void
df_choose_decimals(const DfTargetSpec *spec, const DfOutputTable *table)
{
	ListCell *cell;

	if (!has_bounded_decimals(spec))
		return;
	foreach (cell, table->columns)
	{
		DfOutputColumn *column = lfirst(cell);

		column->is_decimal = column->cell_kind == DF_CELL_NUMBER;
		if (column->is_decimal && column->type.typid == NUMERICOID)
			column->type = decimal_type(digits_of_column(column));
	}
}

DfSqlType
df_decimal_supertype(DfSqlType old, const DfOutputColumn *column)
{
	if (old.typid != NUMERICOID && column->type.typid != NUMERICOID)
		return df_family_supertype(old, column->type);
	return decimal_type(
		df_most_digits(digits_of_type(old), digits_of_column(column)));
}

/* The data chooses the name, which must stay one folder of its own. */
static char *
folder_for(const char *location, const char *name)
{
	StringInfoData folder;

	initStringInfo(&folder);
	appendStringInfo(
		&folder, "%s%s", location,
		df_string_ends_with(df_string(location), df_string("/")) ? "" : "/");
	for (const char *c = name; *c != '\0'; c++)
	{
		if (df_is_plain_in_folder(*c) || IS_HIGHBIT_SET(*c))
			appendStringInfoChar(&folder, *c);
		else
			appendStringInfo(&folder, "%%%02X", *c);
	}
	appendStringInfoChar(&folder, '/');
	return folder.data;
}

/* These name columns of the root, or are to act once. */
static bool
is_for_root(const char *option)
{
	static const char *const names[] = {
		"partition_by", "merge_keys", "merge_order", "diststyle",
		"distkey",		"sortkey",	  "preactions",	 "postactions"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(option, names[i]) == 0)
			return true;
	}
	return false;
}

List *
df_target_options(const DfTargetSpec *spec, const DfOutputTable *table)
{
	List *options = NIL;
	ListCell *cell;

	foreach (cell, spec->options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "location") == 0)
			option = makeDefElem("location",
								 (Node *) makeString(folder_for(
									 defGetString(option), table->name)),
								 -1);
		if (table->parent == NULL || !is_for_root(option->defname))
			options = lappend(options, option);
	}
	if (df_is_redshift_server(spec->server) &&
		df_option_value(options, "add_columns") == NULL)
		options =
			lappend(options, makeDefElem("add_columns",
										 (Node *) makeString("true"), -1));
	return options;
}
