// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

void finding(const char *file, int line, const char *what)
{
	/* A target may have put a capture in the place of stderr. */
	dprintf(STDERR_FILENO, "%s:%d: finding: %s\n", file, line, what);
	abort();
}

char *input_text(const uint8_t *data, size_t size)
{
	return xmemdup(data, size, size + 1);
}

FILE *capture_start(struct capture *capture)
{
	capture->stream = open_memstream(&capture->text, &capture->size);
	require(capture->stream);
	return capture->stream;
}

void capture_end(struct capture *capture)
{
	require(!fclose(capture->stream));
}

bool is_plain_text(const struct capture *capture)
{
	json_t *valid = json_stringn(capture->text, capture->size);
	bool is_plain = valid;

	json_decref(valid);
	for (size_t i = 0; i < capture->size; i++)
		is_plain &= capture->text[i] == '\n' || !iscntrl((unsigned char)capture->text[i]);
	return is_plain;
}

bool is_json(const struct capture *capture)
{
	json_t *document = json_loadb(capture->text, capture->size, JSON_REJECT_DUPLICATES, NULL);
	bool is_valid = document;

	json_decref(document);
	return is_valid;
}
