/*-------------------------------------------------------------------------
 *
 * options.c
 *	  The wrapper's options: which exist, and what their values mean.
 *
 * An option is checked by reading it, so DDL refuses just what a scan would.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <iconv.h>

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "aws/glue.h"
#include "batch/time_pattern.h"
#include "format/path.h"
#include "format/write_spec.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/options.h"
#include "pg/types/types.h"
#include "pg/table.h"
#include "store/glob.h"
#include "store/layout.h"

#define MAX_TYPO_DISTANCE 4

/* Where an option may be given. */
enum
{
	ON_SERVER = 1,
	ON_MAPPING = 2,
	ON_TABLE = 4,
	ON_COLUMN = 8
};

typedef enum OptionKind
{
	KIND_TEXT,
	KIND_TEXT_OR_EMPTY,
	KIND_SUPERUSER_TEXT, /* would let a user reach any host or file */
	KIND_SUPERUSER_BOOL,
	KIND_ENDPOINT, /* also for superusers only */
	KIND_BOOL,
	KIND_COUNT,
	KIND_SIZE,
	KIND_CHAR,
	KIND_CHOICE,
	KIND_GLOBS,
	KIND_TIME_PATTERN,
	KIND_COLUMN_PATH,
	KIND_RECORD_PATH
} OptionKind;

typedef struct Choice
{
	const char *word;
	int value;
} Choice;

typedef struct Option
{
	const char *name;
	int places;
	OptionKind kind;
	const Choice *choices;
} Option;

/* clang-format off */
#define CHOICES(...) KIND_CHOICE, (const Choice[]){__VA_ARGS__, {NULL, 0}}

static const Option known_options[] = {
	{"region", ON_SERVER, KIND_TEXT, NULL},
	{"endpoint", ON_SERVER, KIND_ENDPOINT, NULL},
	{"sts_endpoint", ON_SERVER, KIND_ENDPOINT, NULL},
	{"glue_endpoint", ON_SERVER, KIND_ENDPOINT, NULL},
	{"url_style", ON_SERVER, CHOICES({"path", true}, {"virtual", false})},
	{"ca_file", ON_SERVER, KIND_SUPERUSER_TEXT, NULL},
	{"requester_pays", ON_SERVER, KIND_BOOL, NULL},
	{"allowed_locations", ON_SERVER, KIND_TEXT, NULL},

	{"access_key_id", ON_MAPPING, KIND_TEXT, NULL},
	{"secret_access_key", ON_MAPPING, KIND_TEXT, NULL},
	{"session_token", ON_MAPPING, KIND_TEXT, NULL},
	{"role_arn", ON_MAPPING, KIND_TEXT, NULL},
	{"external_id", ON_MAPPING, KIND_TEXT, NULL},
	{"use_server_credentials", ON_MAPPING, KIND_SUPERUSER_BOOL, NULL},
	{"anonymous", ON_MAPPING, KIND_BOOL, NULL},

	{"location", ON_TABLE, KIND_TEXT, NULL},
	{"format", ON_TABLE, CHOICES({"csv", DF_FORMAT_CSV},
								 {"json", DF_FORMAT_JSON},
{"parquet", DF_FORMAT_PARQUET})},
	{"partition_by", ON_TABLE, KIND_TEXT, NULL},
	{"include", ON_TABLE, KIND_GLOBS, NULL},
	{"exclude", ON_TABLE, KIND_GLOBS, NULL},
	{"require_marker", ON_TABLE, KIND_TEXT, NULL},
	{"allow_empty", ON_TABLE, KIND_BOOL, NULL},
	{"header", ON_TABLE, CHOICES({"true", DF_HEADER_BY_NAME},
								 {"skip", DF_HEADER_SKIP},
								 {"false", DF_HEADER_NONE})},
	{"delimiter", ON_TABLE, KIND_CHAR, NULL},
	{"quote", ON_TABLE, KIND_CHAR, NULL},
	{"escape", ON_TABLE, KIND_CHAR, NULL},
	{"null", ON_TABLE, KIND_TEXT_OR_EMPTY, NULL},
	{"encoding", ON_TABLE, KIND_TEXT, NULL},
	{"timezone", ON_TABLE, KIND_TEXT, NULL},
	{"missing_columns", ON_TABLE, CHOICES({"error", DF_MISSING_ERROR},
										  {"null", DF_MISSING_NULL})},
	{"json_path", ON_TABLE, KIND_RECORD_PATH, NULL},
	{"on_error", ON_TABLE, CHOICES({"stop", false}, {"ignore", true})},
	{"reject_limit", ON_TABLE, KIND_COUNT, NULL},
	{"glue_database", ON_TABLE, KIND_TEXT, NULL},
	{"glue_table", ON_TABLE, KIND_TEXT, NULL},

	{"writable", ON_TABLE, KIND_BOOL, NULL},
	{"compression", ON_TABLE, CHOICES({"none", DF_COMPRESSION_NONE},
									  {"gzip", DF_COMPRESSION_GZIP},
									  {"zstd", DF_COMPRESSION_ZSTD},
									  {"snappy", DF_COMPRESSION_SNAPPY})},
	{"max_file_size", ON_TABLE, KIND_SIZE, NULL},
	{"sse", ON_TABLE, CHOICES({"AES256", false},
							  {"aws:kms", true},
							  {"aws:kms:dsse", true})},
	{"sse_kms_key_id", ON_TABLE, KIND_TEXT, NULL},

	/* Objects of the archive classes could not be read back. */
	{"storage_class", ON_TABLE, CHOICES({"STANDARD", 0},
										{"STANDARD_IA", 0},
										{"ONEZONE_IA", 0},
										{"INTELLIGENT_TIERING", 0},
										{"GLACIER_IR", 0},
										{"REDUCED_REDUNDANCY", 0})},

	{"decimal_separator", ON_TABLE | ON_COLUMN, CHOICES({".", '.'}, {",", ','})},
	{"date_format", ON_TABLE | ON_COLUMN, KIND_TIME_PATTERN, NULL},
	{"timestamp_format", ON_TABLE | ON_COLUMN, KIND_TIME_PATTERN, NULL},

	{"path", ON_COLUMN, KIND_COLUMN_PATH, NULL},
	{"inferred", ON_COLUMN, CHOICES({"boolean", BOOLOID},
									{"bigint", INT8OID},
									{"numeric", NUMERICOID},
									{"date", DATEOID},
									{"timestamp", TIMESTAMPOID},
									{"timestamptz", TIMESTAMPTZOID},
									{"text", TEXTOID},
									{"jsonb", JSONBOID},
									{"json", JSONOID})},
	{"metadata", ON_COLUMN, CHOICES({"key", DF_METADATA_KEY},
									{"key_hash", DF_METADATA_KEY_HASH},
									{"size", DF_METADATA_SIZE},
									{"etag", DF_METADATA_ETAG},
									{"last_modified", DF_METADATA_LAST_MODIFIED},
									{"row_number", DF_METADATA_ROW_NUMBER})},
};
/* clang-format on */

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

const char *
df_option_value(List *options, const char *name)
{
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, name) == 0)
			return defGetString(option);
	}
	return NULL;
}

void
df_refuse_value(const char *name, const char *value, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"%s\": \"%s\"", name, value),
			errhint("%s", hint));
}

void
df_refuse_options(const char *message)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s", message));
}

char *
df_option_text(List *options, const char *name)
{
	const char *value = df_option_value(options, name);

	return value != NULL ? df_to_utf8(value) : NULL;
}

bool
df_option_bool(List *options, const char *name)
{
	const char *value = df_option_value(options, name);
	bool result = false;

	if (value != NULL && !parse_bool(value, &result))
		df_refuse_value(name, value, "Use \"true\" or \"false\".");
	return result;
}

int64
df_option_count(List *options, const char *name)
{
	const char *value = df_option_value(options, name);
	char *end;
	int64 count;

	if (value == NULL)
		return 0;
	errno = 0;
	count = strtoll(value, &end, 10);
	if (errno != 0 || *end != '\0' || count <= 0)
		df_refuse_value(name, value, "Use a whole number greater than zero.");
	return count;
}

int64
df_option_size(List *options, const char *name)
{
	const char *value = df_option_value(options, name);
	int64 size;

	if (value == NULL)
		return 0;
	size = DatumGetInt64(
		DirectFunctionCall1(pg_size_bytes, CStringGetTextDatum(value)));
	if (size < (int64) DF_KB)
		df_refuse_value(name, value,
						"Use a size such as 128MB, and at least 1kB.");
	return size;
}

char
df_option_char(List *options, const char *name, char otherwise)
{
	const char *value = df_option_value(options, name);

	if (value == NULL)
		return otherwise;

	/* What people type when they forget the E before a literal. */
	if (strcmp(value, "\\t") == 0)
		return '\t';
	if (strlen(value) != 1 || IS_HIGHBIT_SET(value[0]) || value[0] == '\n' ||
		value[0] == '\r')
		df_refuse_value(name, value,
						"Use one ASCII character that is not a line end.");
	return value[0];
}

static const Choice *
find_choice(List *options, const char *name)
{
	const char *value = df_option_value(options, name);
	StringInfoData words;
	bool truth;

	if (value == NULL)
		return NULL;

	initStringInfo(&words);
	for (const Choice *choice = find_option(name)->choices;
		 choice->word != NULL; choice++)
	{
		if (pg_strcasecmp(value, choice->word) == 0 ||
			(parse_bool(value, &truth) &&
			 strcmp(choice->word, truth ? "true" : "false") == 0))
			return choice;
		appendStringInfo(&words, "%s\"%s\"", words.len > 0 ? ", " : "",
						 choice->word);
	}
	df_refuse_value(name, value, psprintf("Valid values are %s.", words.data));
}

int
df_option_choice(List *options, const char *name, int otherwise)
{
	const Choice *choice = find_choice(options, name);

	return choice != NULL ? choice->value : otherwise;
}

const char *
df_option_word(List *options, const char *name, const char *otherwise)
{
	const Choice *choice = find_choice(options, name);

	return choice != NULL ? choice->word : otherwise;
}

const char *
df_option_encoding(List *options)
{
	const char *value = df_option_value(options, "encoding");
	int encoding = value != NULL ? pg_char_to_encoding(value) : PG_UTF8;
	const char *name = encoding >= 0 ? df_iconv_name(encoding) : value;
	iconv_t converter;

	if (encoding == PG_UTF8)
		return NULL;

	/*
	 * A suffix such as //IGNORE would lose data.  This also has iconv read its
	 * environment here, rather than on a worker thread.
	 */
	if (name == NULL || strchr(name, '/') != NULL ||
		(converter = iconv_open("UTF-8", name)) == (iconv_t) -1)
		df_refuse_value("encoding", value,
						"Use a name such as UTF8, WIN1252, LATIN1 or UTF-16.");
	iconv_close(converter);
	return name;
}

pg_tz *
df_option_timezone(List *options)
{
	const char *value = df_option_value(options, "timezone");
	const char *remedy;
	pg_tz *zone = df_find_zone(value != NULL ? value : "UTC", &remedy);

	if (zone == NULL)
		df_refuse_value("timezone", value, remedy);
	return zone;
}

static DfLocation
parse_location(const char *option, const char *text)
{
	static const char *const schemes[] = {"s3://", "s3a://", "s3n://"};

	if (text[0] == '/')
	{
		char *path = pstrdup(text);
		bool is_folder = text[strlen(text) - 1] == '/';

		canonicalize_path(path);
		return (DfLocation){
			.path = psprintf("%s%s", path + 1,
							 is_folder && path[1] != '\0' ? "/" : "")};
	}

	for (size_t i = 0; i < lengthof(schemes); i++)
	{
		const char *bucket;
		size_t len;

		if (pg_strncasecmp(text, schemes[i], strlen(schemes[i])) != 0)
			continue;
		bucket = text + strlen(schemes[i]);
		len = strcspn(bucket, "/");
		if (len > 0)
			return (DfLocation){pnstrdup(bucket, len),
								pstrdup(bucket + len + (bucket[len] == '/'))};
	}
	df_refuse_value(option, df_displayable(df_string(text)),
					"Use s3://bucket/prefix/ or an absolute path.");
}

DfLocation
df_parse_location(const char *location)
{
	return parse_location("location", location);
}

List *
df_option_allowed_locations(List *options)
{
	char *rest = df_option_text(options, "allowed_locations");
	List *locations = NIL;

	while (rest != NULL)
	{
		DfString item = df_string_trim(df_string(strsep(&rest, ",")));
		DfLocation *location = palloc(sizeof(DfLocation));

		*location =
			parse_location("allowed_locations", pnstrdup(item.data, item.len));
		locations = lappend(locations, location);
	}
	return locations;
}

static int
place_of(Oid catalog)
{
	switch (catalog)
	{
		case ForeignServerRelationId:
			return ON_SERVER;
		case UserMappingRelationId:
			return ON_MAPPING;
		case ForeignTableRelationId:
			return ON_TABLE;
		case AttributeRelationId:
			return ON_COLUMN;
		default:
			return 0;
	}
}

static const char *
name_of_place(int places)
{
	return places & ON_SERVER  ? "server" :
		   places & ON_MAPPING ? "user mapping" :
		   places & ON_TABLE   ? "foreign table" :
								 "column";
}

/* A hint for an option that is not among the valid ones. */
static const char *
suggest_option(const char *name, List *valid)
{
	const char *nearest = NULL;
	int least = Min(MAX_TYPO_DISTANCE, (int) strlen(name) / 2) + 1;
	StringInfoData all;
	ListCell *cell;

	initStringInfo(&all);
	foreach (cell, valid)
	{
		const char *candidate = lfirst(cell);
		int distance = varstr_levenshtein_less_equal(
			name, (int) strlen(name), candidate, (int) strlen(candidate), 1, 1,
			1, least, true);

		appendStringInfo(&all, "%s%s", all.len > 0 ? ", " : "", candidate);
		if (distance < least)
		{
			least = distance;
			nearest = candidate;
		}
	}
	if (nearest != NULL)
		return psprintf("Perhaps you meant the option \"%s\".", nearest);
	return all.len > 0 ? psprintf("Valid options here are %s.", all.data) :
						 "There are no valid options here.";
}

static __attribute__((noreturn)) void
refuse_name(const char *name, int proper_places, List *valid)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
			errmsg("invalid option \"%s\"", name),
			proper_places != 0 ? errhint("It is an option of a %s.",
										 name_of_place(proper_places)) :
								 errhint("%s", suggest_option(name, valid)));
}

void
df_refuse_option_name(const char *name, Oid proper_catalog, List *valid)
{
	refuse_name(name, place_of(proper_catalog), valid);
}

static List *
names_in_place(int place)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(known_options); i++)
	{
		if (known_options[i].places & place)
			names = lappend(names, pstrdup(known_options[i].name));
	}
	return names;
}

static void
check_value(List *options, const Option *option, DfArena *arena)
{
	const char *name = option->name;
	const char *value = df_option_text(options, name);
	const DfGlobs *globs;
	const DfTimePattern *pattern;
	const DfPath *path;
	DfError err;

	if (value[0] == '\0' && option->kind != KIND_TEXT_OR_EMPTY)
		df_refuse_options(psprintf("option \"%s\" cannot be empty", name));
	if ((option->kind == KIND_SUPERUSER_TEXT ||
		 option->kind == KIND_SUPERUSER_BOOL ||
		 option->kind == KIND_ENDPOINT) &&
		!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may set the option \"%s\"", name));

	switch (option->kind)
	{
		case KIND_TEXT:
		case KIND_TEXT_OR_EMPTY:
		case KIND_SUPERUSER_TEXT:
			break;
		case KIND_ENDPOINT:
			if (pg_strncasecmp(value, "http://", 7) != 0 &&
				pg_strncasecmp(value, "https://", 8) != 0)
				df_refuse_value(name, df_option_value(options, name),
								"Use a URL such as https://host:9000.");
			break;
		case KIND_SUPERUSER_BOOL:
		case KIND_BOOL:
			(void) df_option_bool(options, name);
			break;
		case KIND_COUNT:
			(void) df_option_count(options, name);
			break;
		case KIND_SIZE:
			(void) df_option_size(options, name);
			break;
		case KIND_CHAR:
			(void) df_option_char(options, name, 0);
			break;
		case KIND_CHOICE:
			(void) df_option_choice(options, name, 0);
			break;
		case KIND_GLOBS:
			df_check(df_globs_parse(name, value, arena, &globs, &err), &err);
			break;
		case KIND_TIME_PATTERN:
			df_check(df_time_pattern_compile(value, arena, &pattern, &err),
					 &err);
			break;
		case KIND_COLUMN_PATH:
			df_check(df_parse_column_path(value, arena, &path, &err), &err);
			break;
		case KIND_RECORD_PATH:
			df_check(df_parse_record_path(value, arena, &path, &err), &err);
			break;
	}
}

static void
check_mapping(List *options)
{
	bool has_key = df_option_value(options, "access_key_id") != NULL;
	bool has_secret = df_option_value(options, "secret_access_key") != NULL;
	bool has_any = has_key || has_secret ||
				   df_option_value(options, "session_token") != NULL;
	bool has_role = df_option_value(options, "role_arn") != NULL;
	bool uses_servers = df_option_bool(options, "use_server_credentials");

	if (df_option_bool(options, "anonymous"))
	{
		if (has_any || has_role || uses_servers)
			df_refuse_options(
				"an anonymous user mapping cannot have credentials");
	}
	else if (uses_servers && has_any)
		df_refuse_options(
			"a user mapping cannot have both a key and \"use_server_credentials\"");
	else if (!uses_servers && !(has_key && has_secret))
		df_refuse_options(
			has_role ?
				"option \"role_arn\" needs a key that assumes the role, or \"use_server_credentials\"" :
				"a user mapping needs the options \"access_key_id\" "
				"and \"secret_access_key\", or \"anonymous\"");
	if (!has_role && df_option_value(options, "external_id") != NULL)
		df_refuse_options("option \"external_id\" needs \"role_arn\"");
}

static void
check_dialect(List *options)
{
	char delimiter = df_option_char(options, "delimiter", 0);
	char quote = df_option_char(options, "quote", '"');
	const char *null_marker = df_option_value(options, "null");

	if (delimiter == quote ||
		delimiter == df_option_char(options, "escape", quote))
		df_refuse_options(
			"option \"delimiter\" must differ from \"quote\" and \"escape\"");
	if (null_marker != NULL &&
		strpbrk(null_marker, (char[]){'\r', '\n', quote, delimiter, 0}) != NULL)
		df_refuse_value(
			"null", null_marker,
			"It cannot contain the delimiter, the quote or a line end.");
}

static void
check_writing(List *options)
{
	if (df_option_choice(options, "compression", 0) == DF_COMPRESSION_SNAPPY &&
		df_option_choice(options, "format", DF_FORMAT_PARQUET) !=
			DF_FORMAT_PARQUET)
		df_refuse_options(
			"compression \"snappy\" needs the format \"parquet\"");
	if (df_option_value(options, "sse_kms_key_id") != NULL &&
		!df_option_choice(options, "sse", true))
		df_refuse_options(
			"option \"sse_kms_key_id\" needs \"sse\" to be \"aws:kms\"");
}

static void
check_catalog(List *options, const char *location)
{
	const char *database = df_option_text(options, "glue_database");
	const char *table = df_option_text(options, "glue_table");

	if ((database == NULL) != (table == NULL))
		df_refuse_options(
			"options \"glue_database\" and \"glue_table\" need each other");
	if (location == NULL &&
		(table == NULL || df_option_bool(options, "writable")))
		df_refuse_options(table == NULL ?
							  "option \"location\" is required" :
							  "option \"writable\" needs \"location\"");
	if (table == NULL)
		return;
	if (Max(strlen(database), strlen(table)) > DF_GLUE_MAX_NAME)
		df_refuse_options("a name in the Glue Catalog has at most 255 bytes");
	if (location != NULL && df_parse_location(location).bucket == NULL)
		df_refuse_options("option \"glue_table\" needs a location in S3");
}

static void
check_table(List *options, DfArena *arena)
{
	const char *location = df_option_text(options, "location");
	const DfLayout *layout;
	DfError err;

	check_catalog(options, location);
	df_check(df_layout_parse(
				 location != NULL ? df_parse_location(location).path : "",
				 df_option_text(options, "partition_by"), arena, &layout, &err),
			 &err);

	check_dialect(options);
	check_writing(options);
	(void) df_option_encoding(options);
	(void) df_option_timezone(options);
	if (df_option_value(options, "json_path") != NULL &&
		df_option_choice(options, "format", DF_FORMAT_JSON) != DF_FORMAT_JSON)
		df_refuse_options("option \"json_path\" needs the format \"json\"");
	if (df_option_count(options, "reject_limit") > 0 &&
		!df_option_choice(options, "on_error", false))
		df_refuse_options(
			"option \"reject_limit\" needs \"on_error\" to be \"ignore\"");
}

static void
check_column(List *options)
{
	if (df_option_value(options, "path") != NULL &&
		df_option_value(options, "metadata") != NULL)
		df_refuse_options(
			"a column cannot have both \"path\" and \"metadata\"");
}

void
df_validate_options(List *options, Oid catalog)
{
	int place = place_of(catalog);
	DfArena *arena = df_context_arena();
	ListCell *cell;

	foreach (cell, options)
	{
		const char *name = lfirst_node(DefElem, cell)->defname;
		const Option *option = find_option(name);

		if (option == NULL || !(option->places & place))
			refuse_name(name, option ? option->places : 0,
						names_in_place(place));
		check_value(options, option, arena);
	}

	if (place == ON_SERVER)
		(void) df_option_allowed_locations(options);
	else if (place == ON_MAPPING)
		check_mapping(options);
	else if (place == ON_TABLE)
		check_table(options, arena);
	else if (place == ON_COLUMN)
		check_column(options);
}

PG_FUNCTION_INFO_V1(dynframe_validator);

Datum
dynframe_validator(PG_FUNCTION_ARGS)
{
	df_validate_options(untransformRelOptions(PG_GETARG_DATUM(0)),
						PG_GETARG_OID(1));
	PG_RETURN_VOID();
}
