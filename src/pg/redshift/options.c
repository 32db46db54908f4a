/*-------------------------------------------------------------------------
 *
 * options.c
 *	  The options of the dynframe_redshift wrapper.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/common.h"
#include "pg/options.h"
#include "pg/redshift/options.h"

enum
{
	FOR_LIBPQ = 1,
	IS_BOOL = 2,
	NEEDS_SUPERUSER = 4
};

typedef struct Option
{
	const char *name;
	Oid catalog;
	int flags;
} Option;

/* Left out are those of libpq's that find a password in a file or write one. */
static const Option known_options[] = {
	{"host", ForeignServerRelationId, FOR_LIBPQ},
	{"hostaddr", ForeignServerRelationId, FOR_LIBPQ},
	{"port", ForeignServerRelationId, FOR_LIBPQ},
	{"dbname", ForeignServerRelationId, FOR_LIBPQ},
	{"options", ForeignServerRelationId, FOR_LIBPQ},
	{"application_name", ForeignServerRelationId, FOR_LIBPQ},
	{"connect_timeout", ForeignServerRelationId, FOR_LIBPQ},
	{"keepalives", ForeignServerRelationId, FOR_LIBPQ},
	{"keepalives_idle", ForeignServerRelationId, FOR_LIBPQ},
	{"keepalives_interval", ForeignServerRelationId, FOR_LIBPQ},
	{"keepalives_count", ForeignServerRelationId, FOR_LIBPQ},
	{"tcp_user_timeout", ForeignServerRelationId, FOR_LIBPQ},
	{"target_session_attrs", ForeignServerRelationId, FOR_LIBPQ},
	{"channel_binding", ForeignServerRelationId, FOR_LIBPQ},
	{"gssencmode", ForeignServerRelationId, FOR_LIBPQ},
	{"sslmode", ForeignServerRelationId, FOR_LIBPQ},
	{"sslrootcert", ForeignServerRelationId, FOR_LIBPQ},
	{"sslcrl", ForeignServerRelationId, FOR_LIBPQ},
	{"sslcrldir", ForeignServerRelationId, FOR_LIBPQ},
	{"sslsni", ForeignServerRelationId, FOR_LIBPQ},
	{"ssl_min_protocol_version", ForeignServerRelationId, FOR_LIBPQ},
	{"ssl_max_protocol_version", ForeignServerRelationId, FOR_LIBPQ},
	{"staging_server", ForeignServerRelationId, 0},
	{"tempdir", ForeignServerRelationId, 0},
	{"iam_role", ForeignServerRelationId, 0},

	{"user", UserMappingRelationId, FOR_LIBPQ},
	{"password", UserMappingRelationId, FOR_LIBPQ},
	{"sslcert", UserMappingRelationId, FOR_LIBPQ | NEEDS_SUPERUSER},
	{"sslkey", UserMappingRelationId, FOR_LIBPQ | NEEDS_SUPERUSER},
	{"sslpassword", UserMappingRelationId, FOR_LIBPQ},
	{"password_required", UserMappingRelationId, IS_BOOL},

	{"schema_name", ForeignTableRelationId, 0},
	{"table_name", ForeignTableRelationId, 0},
	{"create_table", ForeignTableRelationId, IS_BOOL},
	{"add_columns", ForeignTableRelationId, IS_BOOL},
	{"merge_keys", ForeignTableRelationId, 0},
	{"merge_order", ForeignTableRelationId, 0},
	{"diststyle", ForeignTableRelationId, 0},
	{"distkey", ForeignTableRelationId, 0},
	{"sortkey", ForeignTableRelationId, 0},
	{"preactions", ForeignTableRelationId, 0},
	{"postactions", ForeignTableRelationId, 0},

	{"column_name", AttributeRelationId, 0},
};

static const Option *
find_option(const char *name)
{
	for (size_t i = 0; i < lengthof(known_options); i++)
	{
		if (strcmp(known_options[i].name, name) == 0)
			return &known_options[i];
	}
	return NULL;
}

bool
df_is_libpq_option(const char *name)
{
	const Option *option = find_option(name);

	return option != NULL && (option->flags & FOR_LIBPQ);
}

bool
df_redshift_flag(List *options, const char *name, bool otherwise)
{
	return df_option_value(options, name) != NULL ?
			   df_option_bool(options, name) :
			   otherwise;
}

static const char *
read_diststyle(List *options)
{
	static const char *const styles[] = {"AUTO", "EVEN", "KEY", "ALL"};
	const char *value = df_option_value(options, "diststyle");

	if (value == NULL)
		return NULL;
	for (size_t i = 0; i < lengthof(styles); i++)
	{
		if (pg_strcasecmp(value, styles[i]) == 0)
			return styles[i];
	}
	df_refuse_value("diststyle", value,
					"Valid values are \"auto\", \"even\", \"key\", \"all\".");
}

static List *
split_list(List *options, const char *name)
{
	const char *value = df_option_value(options, name);
	char *rest = value != NULL ? pstrdup(value) : NULL;
	List *items = NIL;

	while (rest != NULL)
	{
		DfString item = df_string_trim(df_string(strsep(&rest, ",")));

		items = lappend(items, pnstrdup(item.data, item.len));
	}
	return items;
}

/* By its exact name, or else as SQL would take the name. */
static AttrNumber
find_column(Relation relation, const char *option, const char *name)
{
	Oid relid = RelationGetRelid(relation);
	int len = (int) strlen(name);
	AttrNumber attnum = get_attnum(relid, name);

	if (attnum <= 0)
		attnum =
			get_attnum(relid, len > 2 && name[0] == '"' ?
								  pnstrdup(name + 1, len - 2) :
								  downcase_identifier(name, len, false, true));
	if (attnum <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of option \"%s\" does not exist in "
					   "foreign table \"%s\"",
					   name, option, RelationGetRelationName(relation)));
	return attnum;
}

static List *
read_columns(Relation relation, List *options, const char *name)
{
	List *attnums = NIL;
	ListCell *cell;

	foreach (cell, split_list(options, name))
		attnums = list_append_unique_int(
			attnums, find_column(relation, name, lfirst(cell)));
	return attnums;
}

static List *
read_merge_order(Relation relation, List *options)
{
	List *orders = NIL;
	ListCell *cell;

	foreach (cell, split_list(options, "merge_order"))
	{
		DfMergeOrder *order = palloc0(sizeof(DfMergeOrder));
		DfString name = df_string(lfirst(cell));
		const char *word = strrchr(name.data, ' ');

		order->ascending = word != NULL && pg_strcasecmp(word, " asc") == 0;
		if (order->ascending ||
			(word != NULL && pg_strcasecmp(word, " desc") == 0))
			name = df_string_trim((DfString){name.data, word - name.data});
		order->attnum =
			find_column(relation, "merge_order", pnstrdup(name.data, name.len));
		orders = lappend(orders, order);
	}
	return orders;
}

static const char *
option_or(List *options, const char *name, const char *otherwise)
{
	const char *value = df_option_value(options, name);

	return value != NULL ? value : otherwise;
}

static const char **
read_column_names(Relation relation)
{
	TupleDesc tupdesc = RelationGetDescr(relation);
	const char **names = palloc0(tupdesc->natts * sizeof(char *));

	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);

		if (!attribute->attisdropped)
			names[i] =
				option_or(GetForeignColumnOptions(RelationGetRelid(relation),
												  attribute->attnum),
						  "column_name", NameStr(attribute->attname));
	}
	return names;
}

DfRedshiftTable *
df_redshift_table(Relation relation)
{
	ForeignTable *foreign = GetForeignTable(RelationGetRelid(relation));
	List *options = foreign->options;
	DfRedshiftTable *table = palloc(sizeof(DfRedshiftTable));

	*table = (DfRedshiftTable){
		.tupdesc = RelationGetDescr(relation),
		.server = GetForeignServer(foreign->serverid),
		.schema_name =
			option_or(options, "schema_name",
					  get_namespace_name(RelationGetNamespace(relation))),
		.table_name =
			option_or(options, "table_name", RelationGetRelationName(relation)),
		.column_names = read_column_names(relation),
		.create_table = df_redshift_flag(options, "create_table", true),
		.add_columns = df_redshift_flag(options, "add_columns", false),
		.diststyle = read_diststyle(options),
		.distkey = read_columns(relation, options, "distkey"),
		.sortkey = read_columns(relation, options, "sortkey"),
		.merge_keys = read_columns(relation, options, "merge_keys"),
		.merge_order = read_merge_order(relation, options),
		.preactions = df_option_value(options, "preactions"),
		.postactions = df_option_value(options, "postactions")};
	return table;
}

static void
check_option(List *options, const char *name, Oid catalog)
{
	const Option *option = find_option(name);

	if (option == NULL || option->catalog != catalog)
	{
		List *valid = NIL;

		for (size_t i = 0; i < lengthof(known_options); i++)
		{
			if (known_options[i].catalog == catalog)
				valid = lappend(valid, pstrdup(known_options[i].name));
		}
		df_refuse_option_name(name, option ? option->catalog : InvalidOid,
							  valid);
	}

	if (df_option_value(options, name)[0] == '\0')
		df_refuse_options(psprintf("option \"%s\" cannot be empty", name));
	if (option->flags & IS_BOOL)
		(void) df_option_bool(options, name);
	if ((option->flags & NEEDS_SUPERUSER) && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may set the option \"%s\"", name));
}

static void
require_with(List *options, const char *name, const char *needed)
{
	if (df_option_value(options, name) != NULL &&
		df_option_value(options, needed) == NULL)
		df_refuse_options(
			psprintf("option \"%s\" needs the option \"%s\"", name, needed));
}

static void
check_server(List *options)
{
	const char *tempdir = df_option_value(options, "tempdir");
	const char *timeout = df_option_value(options, "connect_timeout");

	require_with(options, "tempdir", "staging_server");
	if (tempdir != NULL && (pg_strncasecmp(tempdir, "s3", 2) != 0 ||
							strpbrk(tempdir, "{}") != NULL))
		df_refuse_value("tempdir", tempdir,
						"Use s3://bucket/prefix/, without braces.");
	if (tempdir != NULL)
		(void) df_parse_location(tempdir);
	if (timeout != NULL && !parse_int(timeout, NULL, 0, NULL))
		df_refuse_value("connect_timeout", timeout, "Use a number of seconds.");
}

static void
check_table(List *options)
{
	const char *diststyle = read_diststyle(options);
	List *distkey = split_list(options, "distkey");

	require_with(options, "merge_order", "merge_keys");
	if (list_length(distkey) > 1)
		df_refuse_options("option \"distkey\" must name one column");
	if (diststyle != NULL &&
		(strcmp(diststyle, "KEY") == 0) != (distkey != NIL))
		df_refuse_options(
			"option \"distkey\" goes with the \"diststyle\" \"key\"");
}

PG_FUNCTION_INFO_V1(dynframe_redshift_validator);

Datum
dynframe_redshift_validator(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));
	ListCell *cell;

	foreach (cell, options)
		check_option(options, lfirst_node(DefElem, cell)->defname,
					 PG_GETARG_OID(1));

	check_server(options);
	check_table(options);
	if (!df_redshift_flag(options, "password_required", true) && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may set the option "
					   "\"password_required\" to false"));
	PG_RETURN_VOID();
}
