/*-------------------------------------------------------------------------
 *
 * sigv4.c
 *	  Spell out requests to AWS, signed with Signature Version 4.
 *
 * The path, query and headers go on the wire in their canonical form, so what
 * is sent cannot differ from what is signed.  libcurl's own signer takes them
 * as given, which goes wrong on keys such as "d=2024-01-05".
 *
 *-------------------------------------------------------------------------
 */
#include "aws/sigv4.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "batch/calendar.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define HEX_SIZE (2 * DF_SHA256_BYTES + 1)
#define DATE_LENGTH 8

typedef struct DfAwsField Field;

/* The state of signing one request. */
typedef struct Signing
{
	DfSigner *signer;
	const DfAwsRequest *request;
	DfHttpRequest *out;
	char timestamp[80];
	char payload_hash[HEX_SIZE];
	DfBuffer canonical;
	DfBuffer header_names;
	DfBuffer scratch;
} Signing;

void
df_aws_add_field(DfAwsFields *fields, const char *name, const char *value)
{
	if (value != NULL)
		fields->items[fields->count++] = (Field){name, value};
}

static bool
is_unreserved(char c)
{
	return df_is_digit(c) ||
		   (df_ascii_lower(c) >= 'a' && df_ascii_lower(c) <= 'z') || c == '-' ||
		   c == '_' || c == '.' || c == '~';
}

void
df_aws_encode(DfBuffer *out, const char *text, bool keep_slashes)
{
	static const char digits[] = "0123456789ABCDEF";

	for (; *text != '\0'; text++)
	{
		unsigned char c = (unsigned char) *text;

		if (is_unreserved(*text) || (keep_slashes && c == '/'))
			df_buffer_append_char(out, *text);
		else
			df_buffer_append(out, (char[]){'%', digits[c >> 4], digits[c & 15]},
							 3);
	}
}

/* Where a byte sorts once it is encoded: "%" precedes all that is not. */
static int
encoded_rank(char c)
{
	return (unsigned char) c + (is_unreserved(c) ? 256 : 0);
}

static int
compare_encoded(const char *a, const char *b)
{
	for (; *a == *b && *a != '\0'; a++)
		b++;
	return encoded_rank(*a) - encoded_rank(*b);
}

static int
compare_parameters(const Field *a, const Field *b)
{
	int order = compare_encoded(a->name, b->name);

	return order != 0 ? order : compare_encoded(a->value, b->value);
}

static int
compare_headers(const Field *a, const Field *b)
{
	return strcmp(a->name, b->name);
}

/* Unlike qsort(), this keeps a repeated header's values in their order. */
static void
sort_fields(DfAwsFields *fields, int (*compare)(const Field *, const Field *))
{
	for (int i = 1; i < fields->count; i++)
	{
		Field moving = fields->items[i];
		int place = i;

		for (; place > 0 && compare(&fields->items[place - 1], &moving) > 0;
			 place--)
			fields->items[place] = fields->items[place - 1];
		fields->items[place] = moving;
	}
}

/* Copy what the canonical request has gained since "start". */
static void
send_canonical(const Signing *signing, size_t start, DfBuffer *out)
{
	if (!signing->canonical.failed)
		df_buffer_append(out, signing->canonical.data + start,
						 signing->canonical.len - start);
}

static void
write_url(Signing *signing)
{
	const DfAwsRequest *request = signing->request;
	DfBuffer *canonical = &signing->canonical;
	DfBuffer *url = &signing->out->url;
	DfAwsFields query = request->query;
	size_t start = canonical->len;

	df_buffer_printf(url, "%s://%s", request->scheme, request->host);
	df_aws_encode(canonical, request->path, true);
	send_canonical(signing, start, url);
	df_buffer_append_char(canonical, '\n');

	sort_fields(&query, compare_parameters);
	start = canonical->len;
	for (int i = 0; i < query.count; i++)
	{
		df_buffer_append_char(i == 0 ? url : canonical, i == 0 ? '?' : '&');
		df_aws_encode(canonical, query.items[i].name, false);
		df_buffer_append_char(canonical, '=');
		df_aws_encode(canonical, query.items[i].value, false);
	}
	send_canonical(signing, start, url);
	df_buffer_append_char(canonical, '\n');
}

static void
append_header_value(DfBuffer *out, const char *text)
{
	DfString value = df_string_trim(df_string(text));

	for (size_t i = 0; i < value.len; i++)
	{
		if (!df_is_space(value.data[i]))
			df_buffer_append_char(out, value.data[i]);
		else if (!df_is_space(value.data[i - 1]))
			df_buffer_append_char(out, ' ');
	}
}

static void
write_headers(Signing *signing, DfAwsFields *headers)
{
	DfBuffer *canonical = &signing->canonical;

	sort_fields(headers, compare_headers);
	for (int i = 0; i < headers->count;)
	{
		const char *name = headers->items[i].name;
		size_t start = canonical->len;

		if (i > 0)
			df_buffer_append_char(&signing->header_names, ';');
		df_buffer_append_string(&signing->header_names, df_string(name));
		df_buffer_append_string(canonical, df_string(name));
		for (char separator = ':';
			 i < headers->count && strcmp(headers->items[i].name, name) == 0;
			 separator = ',')
		{
			df_buffer_append_char(canonical, separator);
			append_header_value(canonical, headers->items[i++].value);
		}
		send_canonical(signing, start, &signing->out->headers);
		df_buffer_append_char(&signing->out->headers, '\0');
		df_buffer_append_char(canonical, '\n');
	}
}

static void
to_hex(const unsigned char digest[DF_SHA256_BYTES], char hex[HEX_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < DF_SHA256_BYTES; i++)
	{
		hex[2 * i] = digits[digest[i] >> 4];
		hex[2 * i + 1] = digits[digest[i] & 15];
	}
	hex[HEX_SIZE - 1] = '\0';
}

static bool
hash_to_hex(DfString text, char hex[HEX_SIZE])
{
	unsigned char digest[DF_SHA256_BYTES];

	if (SHA256((const unsigned char *) text.data, text.len, digest) == NULL)
		return false;
	to_hex(digest, hex);
	return true;
}

static bool
hmac(const void *key, size_t key_len, DfString text,
	 unsigned char result[DF_SHA256_BYTES])
{
	return HMAC(EVP_sha256(), key, (int) key_len,
				(const unsigned char *) text.data, text.len, result,
				NULL) != NULL;
}

/* Make sure that the signer's key is the one for this day and region. */
static bool
derive_key(Signing *signing)
{
	DfSigner *signer = signing->signer;
	DfBuffer *secret = &signing->scratch;
	const char *region = signing->request->region;
	char scope[sizeof(signer->key_scope)];
	unsigned char *key = signer->key;

	(void) snprintf(scope, sizeof(scope), "%.*s/%s/%s/aws4_request",
					DATE_LENGTH, signing->timestamp, region, signer->service);
	if (strcmp(scope, signer->key_scope) == 0)
		return true;

	signer->key_scope[0] = '\0';
	df_buffer_printf(secret, "AWS4%s", signer->credentials.secret_access_key);
	if (secret->failed ||
		!hmac(secret->data, secret->len, (DfString){scope, DATE_LENGTH}, key) ||
		!hmac(key, DF_SHA256_BYTES, df_string(region), key) ||
		!hmac(key, DF_SHA256_BYTES, df_string(signer->service), key) ||
		!hmac(key, DF_SHA256_BYTES, df_string("aws4_request"), key))
		return false;
	memcpy(signer->key_scope, scope, sizeof(scope));
	return true;
}

static bool
write_authorization(Signing *signing)
{
	const DfSigner *signer = signing->signer;
	const char *names = df_buffer_cstring(&signing->header_names);
	DfBuffer *text = &signing->scratch;
	DfBuffer *headers = &signing->out->headers;
	unsigned char signature[DF_SHA256_BYTES];
	char hex[HEX_SIZE];

	if (names == NULL || !derive_key(signing))
		return false;
	df_buffer_printf(&signing->canonical, "\n%s\n%s", names,
					 signing->payload_hash);
	if (!hash_to_hex(df_buffer_string(&signing->canonical), hex))
		return false;

	text->len = 0;
	df_buffer_printf(text, ALGORITHM "\n%s\n%s\n%s", signing->timestamp,
					 signer->key_scope, hex);
	if (text->failed ||
		!hmac(signer->key, DF_SHA256_BYTES, df_buffer_string(text), signature))
		return false;
	to_hex(signature, hex);

	df_buffer_printf(headers, "authorization:" ALGORITHM " Credential=");
	append_header_value(headers, signer->credentials.access_key_id);
	df_buffer_printf(headers, "/%s, SignedHeaders=%s, Signature=%s",
					 signer->key_scope, names, hex);
	df_buffer_append_char(headers, '\0');
	return true;
}

static void
format_timestamp(Signing *signing)
{
	int64_t time = signing->request->time;
	int seconds = (int) (time % DF_SECONDS_PER_DAY);
	DfDate date = df_date_from_days(time / DF_SECONDS_PER_DAY -
									DF_DAYS_FROM_1970_TO_2000);

	(void) snprintf(signing->timestamp, sizeof(signing->timestamp),
					"%04d%02d%02dT%02d%02d%02dZ", date.year, date.month,
					date.day, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static bool
write_request(Signing *signing)
{
	const DfAwsRequest *request = signing->request;
	const DfSigner *signer = signing->signer;
	bool is_signed = signer->credentials.access_key_id != NULL;
	DfAwsFields headers = request->headers;

	df_aws_add_field(&headers, "host", request->host);
	if (is_signed)
	{
		if (request->body_is_unsigned)
			(void) snprintf(signing->payload_hash, HEX_SIZE,
							"UNSIGNED-PAYLOAD");
		else if (!hash_to_hex(request->body, signing->payload_hash))
			return false;
		format_timestamp(signing);
		df_aws_add_field(&headers, "x-amz-date", signing->timestamp);
		df_aws_add_field(&headers, "x-amz-security-token",
						 signer->credentials.session_token);
		if (signer->sends_payload_hash)
			df_aws_add_field(&headers, "x-amz-content-sha256",
							 signing->payload_hash);
	}
	df_buffer_printf(&signing->canonical, "%s\n", request->method);
	write_url(signing);
	write_headers(signing, &headers);
	return !is_signed || write_authorization(signing);
}

bool
df_sigv4_sign(DfSigner *signer, const DfAwsRequest *request, DfHttpRequest *out)
{
	Signing signing = {.signer = signer, .request = request, .out = out};
	bool written = write_request(&signing) && !signing.canonical.failed &&
				   !out->url.failed && !out->headers.failed;

	out->method = request->method;
	out->body = request->body;
	df_buffer_free(&signing.canonical);
	df_buffer_free(&signing.header_names);
	df_buffer_free(&signing.scratch);
	return written;
}
