/*-------------------------------------------------------------------------
 *
 * lease_reply.c
 *	  Read what the services that give out credentials reply.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/lease_reply.h"

#include <stdio.h>

#include "aws/xml.h"
#include "format/json/parser_memory.h"

typedef struct Reader
{
	DfLease *lease;
	DfLeaseRefusal *refusal;
	char expiration[48];
	char key[DF_PADDING]; /* the latest in JSON; also pads the above */
	bool too_long;
} Reader;

/* Returns false if the text had to be cut. */
static bool
keep(char *into, size_t size, DfString text)
{
	(void) snprintf(into, size, "%.*s", (int) text.len, text.data);
	return text.len < size;
}

#define KEEP(array, text) keep(array, sizeof(array), text)

static void
take_field(Reader *reader, const char *name, DfString text)
{
	DfLease *lease = reader->lease;

	if (strcmp(name, "AccessKeyId") == 0)
		reader->too_long |= !KEEP(lease->access_key_id, text);
	else if (strcmp(name, "SecretAccessKey") == 0)
		reader->too_long |= !KEEP(lease->secret_access_key, text);
	else if (strcmp(name, "SessionToken") == 0 || strcmp(name, "Token") == 0)
		reader->too_long |= !KEEP(lease->session_token, text);
	else if (strcmp(name, "Expiration") == 0)
		reader->too_long |= !KEEP(reader->expiration, text);
	else if (strcmp(name, "Code") == 0 || strcmp(name, "code") == 0)
		(void) KEEP(reader->refusal->code, text);
	else if (strcmp(name, "Message") == 0 || strcmp(name, "message") == 0)
		(void) KEEP(reader->refusal->message, text);
}

static void
visit_element(void *reader, const char *path, const char *text)
{
	take_field(reader, strrchr(path, '/') + 1, df_string_trim(df_string(text)));
}

static int
visit_key(void *argument, const unsigned char *text, size_t len)
{
	Reader *reader = argument;

	(void) KEEP(reader->key, ((DfString){(const char *) text, len}));
	return true;
}

static int
visit_string(void *argument, const unsigned char *text, size_t len)
{
	Reader *reader = argument;

	take_field(reader, reader->key, (DfString){(const char *) text, len});
	return true;
}

static DfStatus
read_json(DfString body, DfParserMemory *memory, Reader *reader)
{
	static const yajl_callbacks callbacks = {.yajl_map_key = visit_key,
											 .yajl_string = visit_string};
	yajl_handle parser;

	if (setjmp(memory->failure) != 0)
		return DF_NO_MEMORY;
	parser = df_parser_create(memory, &callbacks, reader);
	if (yajl_parse(parser, (const unsigned char *) body.data, body.len) !=
			yajl_status_ok ||
		yajl_complete_parse(parser) != yajl_status_ok)
		return DF_BAD_DATA;
	return DF_OK;
}

DfStatus
df_lease_read(DfString body, int64_t now, DfLease *lease,
			  DfLeaseRefusal *refusal)
{
	Reader reader = {.lease = lease, .refusal = refusal};
	DfParserMemory memory = {0};
	DfStatus status;
	int64_t micros;

	*lease = (DfLease){0};
	*refusal = (DfLeaseRefusal){0};
	body = df_string_trim(body);
	if (df_string_starts_with(body, df_string("{")))
		status = read_json(body, &memory, &reader);
	else
		status = df_xml_read(body, visit_element, &reader);
	df_arena_free(&memory.arena);
	DF_TRY(status);

	if (reader.too_long || lease->access_key_id[0] == '\0' ||
		lease->secret_access_key[0] == '\0' ||
		!df_xml_read_time(reader.expiration, &micros))
		return DF_BAD_DATA;
	df_lease_begin(lease, micros / 1000000 - now);
	return DF_OK;
}
