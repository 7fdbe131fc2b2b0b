// SPDX-License-Identifier: GPL-2.0
/* pprof's format: its profile.proto, compressed. A value type for each cause, and their sum. */
#include <string.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "model/sites.h"
#include "report/report.h"
#include "report/sentences.h"
#include "report/words.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

/* The numbers of the fields, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,

	MAPPING_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4,
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2
};

struct message {
	TABLE_OF(uint8_t);
};

struct encoder {
	struct message profile;
	struct walker walker;
	uint64_t nr_strings, nr_functions;
	bool *is_written; /* by location, and one more for the unknown */
};

static void add_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*add_row(message) = (uint8_t)(value | 0x80);
	*add_row(message) = (uint8_t)value;
}

static void add_number(struct message *message, int field, uint64_t value)
{
	add_varint(message, field << 3 | WIRE_VARINT);
	add_varint(message, value);
}

static void add_bytes(struct message *message, int field, const void *data, size_t size)
{
	add_varint(message, field << 3 | WIRE_LENGTH);
	add_varint(message, size);
	for (size_t i = 0; i < size; i++)
		*add_row(message) = ((const uint8_t *)data)[i];
}

/* Frees @inner. */
static void add_message(struct message *message, int field, struct message *inner)
{
	add_bytes(message, field, inner->rows, inner->nr);
	free(inner->rows);
}

/* Its index. pprof prints names as they are, so they must be harmless on a terminal. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
	char *safe;

	if (!text)
		return 0;
	safe = printable(text);
	add_bytes(&encoder->profile, PROFILE_STRING_TABLE, safe, strlen(safe));
	free(safe);
	return encoder->nr_strings++;
}

/* Returns the index of its name. */
static uint64_t add_value_type(struct encoder *encoder, const char *name)
{
	uint64_t index = add_string(encoder, name);
	struct message type = { 0 };

	add_number(&type, VALUE_TYPE_TYPE, index);
	add_number(&type, VALUE_TYPE_UNIT, add_string(encoder, "nanoseconds"));
	add_message(&encoder->profile, PROFILE_SAMPLE_TYPE, &type);
	return index;
}

/* The kernel cuts a process's name short. */
static bool is_subject(const struct findings *findings, const struct binary_row *binary)
{
	const char *name = findings->subject ? findings->subject->name : "";

	return !strncmp(lbasename(binary->path), name, strlen(name));
}

static void add_mapping(struct encoder *encoder, uint64_t id, const struct binary_row *binary)
{
	struct message mapping = { 0 };

	add_number(&mapping, MAPPING_ID, id);
	add_number(&mapping, MAPPING_FILENAME, add_string(encoder, binary->path));
	add_number(&mapping, MAPPING_BUILD_ID, add_string(encoder, binary->build_id));
	/* So that pprof does not look for the file. */
	add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	add_message(&encoder->profile, PROFILE_MAPPING, &mapping);
}

static void add_line(struct encoder *encoder, struct message *location, const struct code *code)
{
	struct message function = { 0 }, line = { 0 };
	char *name = code_name(code);

	add_number(&function, FUNCTION_ID, ++encoder->nr_functions);
	add_number(&function, FUNCTION_NAME, add_string(encoder, name));
	add_number(&function, FUNCTION_FILENAME, add_string(encoder, code->file));
	add_message(&encoder->profile, PROFILE_FUNCTION, &function);
	add_number(&line, LINE_FUNCTION_ID, encoder->nr_functions);
	add_number(&line, LINE_LINE, (uint64_t)or_zero(code->line));
	add_message(location, LOCATION_LINE, &line);
	free(name);
}

/* The id of @frame's location, which is written when it is first used. */
static uint64_t add_location(struct encoder *encoder, int64_t frame)
{
	const struct profile *profile = encoder->walker.profile;
	size_t row = frame == NONE ? profile->locations.nr :
				     (size_t)profile->frames.rows[frame].location;
	struct code codes[MAX_STACK_DEPTH];
	struct message location = { 0 };

	if (encoder->is_written[row])
		return row + 1;
	encoder->is_written[row] = true;
	add_number(&location, LOCATION_ID, row + 1);
	if (frame != NONE) {
		add_number(&location, LOCATION_MAPPING_ID, profile->locations.rows[row].binary + 1);
		add_number(&location, LOCATION_ADDRESS, profile->locations.rows[row].address);
	}
	for (size_t i = 0, nr = inlined_at(&encoder->walker, frame, codes); i < nr; i++)
		add_line(encoder, &location, &codes[i]);
	add_message(&encoder->profile, PROFILE_LOCATION, &location);
	return row + 1;
}

static void add_sample(struct encoder *encoder, const struct findings *findings,
		       const struct stack_finding *stack, const bool *is_measured)
{
	uint64_t ns = (uint64_t)fmin(round(stack->lost * findings->wall_ns), 0x1p62);
	struct message sample = { 0 };
	int64_t frame = stack->frame;
	int depth = 0;

	do
		add_number(&sample, SAMPLE_LOCATION_ID, add_location(encoder, frame));
	while (frame != NONE && (frame = findings->stacks_in->frames.rows[frame].caller) != NONE &&
	       ++depth < MAX_STACK_DEPTH);
	for (enum cause cause = 0; cause < NR_CAUSES; cause++)
		if (is_measured[cause])
			add_number(&sample, SAMPLE_VALUE, cause == stack->cause ? ns : 0);
	add_number(&sample, SAMPLE_VALUE, ns);
	add_message(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void put_compressed(const struct message *message, FILE *out)
{
	z_stream stream = { .next_in = message->rows, .avail_in = message->nr };
	uint8_t chunk[BUFSIZ];
	int status;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		xmalloc_failed(0);
	do {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
}

void report_pprof(const struct findings *findings, FILE *out)
{
	const struct profile *profile = findings->stacks_in;
	const struct run_row *run = findings->profile->run.rows;
	struct encoder encoder = { .walker = walker_of(profile),
				   .is_written = xcalloc(profile->locations.nr + 1, sizeof(bool)) };
	char *verdict = verdict_sentence(findings);
	bool is_measured[NR_CAUSES] = { 0 };

	add_string(&encoder, "");
	for_each_row(cause, &findings->causes)
		is_measured[cause->id] = true;
	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (is_measured[cause])
			add_value_type(&encoder, cause_id(cause));
	add_number(&encoder.profile, PROFILE_DEFAULT_SAMPLE_TYPE, add_value_type(&encoder, "lost"));
	add_number(&encoder.profile, PROFILE_TIME_NANOS, (uint64_t)run->started * NSEC_PER_SEC);
	add_number(&encoder.profile, PROFILE_DURATION_NANOS,
		   (uint64_t)fmin(findings->wall_ns, 0x1p62));
	add_number(&encoder.profile, PROFILE_COMMENT, add_string(&encoder, verdict));
	/* pprof takes the first for the program. */
	for (int pass = 0; pass < 2; pass++)
		for_each_row(binary, &profile->binaries)
			if (is_subject(findings, binary) == !pass)
				add_mapping(&encoder, binary - profile->binaries.rows + 1, binary);
	for_each_row(stack, &findings->stacks)
		add_sample(&encoder, findings, stack, is_measured);
	put_compressed(&encoder.profile, out);

	free(verdict);
	free(encoder.profile.rows);
	free(encoder.is_written);
	free(encoder.walker.first_symbols);
}
