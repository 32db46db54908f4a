/*-------------------------------------------------------------------------
 *
 * test_sigv4.c
 *	  The signer against AWS's test vectors, and how it spells requests.
 *
 *-------------------------------------------------------------------------
 */
#include <dirent.h>
#include <limits.h>
#include <yajl/yajl_tree.h>

#include "aws/sigv4.h"
#include "base/text.h"
#include "check.h"

#define VECTORS "../shared/corpora/sigv4"
#define VECTOR_TIME 1440938160 /* 2015-08-30T12:36:00Z, in every vector */
#define FILE_SIZE 4096

static bool
read_file(const char *vector, const char *name, char text[FILE_SIZE])
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), VECTORS "/%s/%s", vector, name);
	file = fopen(path, "r");
	if (file == NULL)
		return false;
	text[fread(text, 1, FILE_SIZE - 1, file)] = '\0';
	fclose(file);
	return true;
}

static char *
unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++)
	{
		if (*in != '%')
			*out++ = *in;
		else
		{
			*out++ = (char) (df_hex_value(in[1]) * 16 + df_hex_value(in[2]));
			in += 2;
		}
	}
	*out = '\0';
	return text;
}

static void
parse_request(char *text, DfAwsRequest *request)
{
	char *line = strsep(&text, "\n");

	request->method = strsep(&line, " ");
	*strrchr(line, ' ') = '\0';
	request->path = strsep(&line, "?");
	while (line != NULL)
	{
		char *value = strsep(&line, "&");
		char *name = strsep(&value, "=");

		df_aws_add_field(&request->query, unescape(name), unescape(value));
	}

	while ((line = strsep(&text, "\n")) != NULL && *line != '\0')
	{
		char *name = strsep(&line, ":");

		/* A folded value keeps its line breaks. */
		while (text != NULL && *text == ' ')
			strsep(&text, "\n")[-1] = '\n';
		for (char *c = name; *c != '\0'; c++)
			*c = df_ascii_lower(*c);
		if (strcmp(name, "host") == 0)
			request->host = line;
		else
			df_aws_add_field(&request->headers, name, line);
	}
	request->body = df_string(text != NULL ? text : "");
}

static yajl_val
setting(yajl_val context, const char *name, const char *inner_name)
{
	return yajl_tree_get(context, (const char *[]){name, inner_name, NULL},
						 yajl_t_any);
}

static const char *
text_setting(yajl_val context, const char *name, const char *inner_name)
{
	return YAJL_GET_STRING(setting(context, name, inner_name));
}

static bool
has_header(const DfHttpRequest *request, const char *line)
{
	const DfBuffer *lines = &request->headers;

	for (size_t at = 0; at < lines->len; at += strlen(lines->data + at) + 1)
	{
		if (strcmp(lines->data + at, line) == 0)
			return true;
	}
	return false;
}

static void
free_request(DfHttpRequest *request)
{
	df_buffer_free(&request->url);
	df_buffer_free(&request->headers);
}

static bool
signs_as(yajl_val context, DfAwsRequest *request, char *signed_request)
{
	DfSigner signer = {
		.credentials = {text_setting(context, "credentials", "access_key_id"),
						text_setting(context, "credentials",
									 "secret_access_key"),
						text_setting(context, "credentials", "token")},
		.service = text_setting(context, "service", NULL),
		.sends_payload_hash =
			YAJL_IS_TRUE(setting(context, "sign_body", NULL))};
	char *expected = strstr(signed_request, "Authorization:");
	DfHttpRequest out = {0};
	bool same;

	if (YAJL_IS_TRUE(setting(context, "omit_session_token", NULL)))
		signer.credentials.session_token = NULL;
	request->region = text_setting(context, "region", NULL);
	expected[0] = 'a';
	same = df_sigv4_sign(&signer, request, &out) &&
		   has_header(&out, strsep(&expected, "\n"));
	free_request(&out);
	return same;
}

/*
 * The signer takes a path as it is: S3 forbids normalizing, and the other
 * services have only /.  So for vectors that ask for it, it is done here.
 */
static void
normalize(char *path)
{
	char copy[FILE_SIZE];
	char *rest = memcpy(copy, path, strlen(path) + 1);
	char *end = path + 1;

	while (rest != NULL)
	{
		const char *segment = strsep(&rest, "/");

		if (strcmp(segment, "..") == 0 && end > path + 1)
			end = (char *) memrchr(path, '/', (size_t) (end - 1 - path)) + 1;
		else if (segment[0] != '\0' && strcmp(segment, ".") != 0)
			end = stpcpy(stpcpy(end, segment), rest != NULL ? "/" : "");
	}
	*end = '\0';
}

static void
test_vectors(void)
{
	DIR *dir = opendir(VECTORS);
	const struct dirent *entry;
	int passed = 0;
	int failed = 0;

	if (dir == NULL)
		SKIP("needs " VECTORS);
	while ((entry = readdir(dir)) != NULL)
	{
		char json[FILE_SIZE];
		char text[FILE_SIZE];
		char expected[FILE_SIZE];
		DfAwsRequest request = {.scheme = "https", .time = VECTOR_TIME};
		yajl_val context;

		if (!read_file(entry->d_name, "context.json", json) ||
			!read_file(entry->d_name, "request.txt", text) ||
			!read_file(entry->d_name, "header-signed-request.txt", expected))
			continue;
		context = yajl_tree_parse(json, NULL, 0);
		parse_request(text, &request);
		if (YAJL_IS_TRUE(setting(context, "normalize", NULL)))
			normalize((char *) request.path);
		if (signs_as(context, &request, expected))
			passed++;
		else
		{
			printf("# wrong signature: %s\n", entry->d_name);
			failed++;
		}
		yajl_tree_free(context);
	}
	closedir(dir);
	CHECK(failed == 0 && passed == 38);
}

static const DfAwsRequest plain_request = {.method = "GET",
										   .scheme = "http",
										   .host = "localhost:9000",
										   .path = "/b/d=1/../a b+%",
										   .region = "eu-west-1",
										   .time = VECTOR_TIME};

static void
test_spelling(void)
{
	DfSigner anonymous = {.service = "s3", .sends_payload_hash = true};
	DfAwsRequest request = plain_request;
	DfHttpRequest out = {0};

	df_aws_add_field(&request.query, "prefix", "a/b&c=");
	df_aws_add_field(&request.query, "absent", NULL);
	df_aws_add_field(&request.query, "delimiter", "");
	df_aws_add_field(&request.headers, "if-match", "x\r\nevil: 1\r\n");
	CHECK(df_sigv4_sign(&anonymous, &request, &out));
	CHECK(strcmp(df_buffer_cstring(&out.url),
				 "http://localhost:9000/b/d%3D1/../a%20b%2B%25"
				 "?delimiter=&prefix=a%2Fb%26c%3D") == 0);
	CHECK(df_count_byte(df_buffer_string(&out.headers), '\0') == 2);
	CHECK(has_header(&out, "host:localhost:9000"));
	CHECK(has_header(&out, "if-match:x evil: 1"));
	free_request(&out);
}

static void
test_cached_key_follows_day_and_region(void)
{
	const DfSigner unused = {.credentials = {"id", "secret"}, .service = "s3"};
	DfSigner used = unused;
	DfAwsRequest request = plain_request;

	for (int i = 0; i < 12; i++)
	{
		DfSigner fresh = unused;
		DfHttpRequest got = {0};
		DfHttpRequest expected = {0};

		request.time += 7 * 3600;
		request.region = i / 3 % 2 ? "eu-west-1" : "us-east-2";
		CHECK(df_sigv4_sign(&used, &request, &got));
		CHECK(df_sigv4_sign(&fresh, &request, &expected));
		CHECK(df_string_equal(df_buffer_string(&got.headers),
							  df_buffer_string(&expected.headers)));
		free_request(&got);
		free_request(&expected);
	}
}

int
main(void)
{
	RUN(test_vectors);
	RUN(test_spelling);
	RUN(test_cached_key_follows_day_and_region);
	return finish_tests();
}
