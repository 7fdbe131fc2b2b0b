// SPDX-License-Identifier: GPL-2.0
/* The C library's string functions, a byte at a time. Each line counts as one instruction. */
#include "emulator/strings.h"

struct cursor {
	uint64_t address;
	enum step_kind kind;
	uint8_t *copy; /* of @address; NULL at the start */
};

struct call {
	uc_engine *engine;
	struct steps *steps;
	uint64_t ip;
	bool has_failed;
	uint8_t nothing;
};

/* After a failure every byte is 0, which ends any string. */
static uint8_t *next_byte(struct call *call, struct cursor *cursor)
{
	if (!cursor->copy || !(cursor->address % LINE_BYTES)) {
		cursor->copy = memory_at(call->engine, cursor->address);
		call->has_failed |= !cursor->copy || steps_are_full(call->steps);
		add_step(call->steps, call->ip, STEP_INSTRUCTION);
		add_access(call->steps, cursor->address, cursor->kind);
	}
	cursor->address++;
	call->nothing = 0;
	return call->has_failed ? &call->nothing : cursor->copy++;
}

static struct cursor reader(uint64_t address)
{
	return (struct cursor){ address, STEP_LOAD, NULL };
}

static struct cursor writer(uint64_t address)
{
	return (struct cursor){ address, STEP_STORE, NULL };
}

/* Returns where it stopped writing: past the last byte, or at a string's terminator. */
static uint64_t copy(struct call *call, uint64_t to, uint64_t from, uint64_t size, bool is_string)
{
	struct cursor in = reader(from), out = writer(to);
	bool overlaps = !is_string && to - from < size;

	for (uint64_t done = 0; done < size && !call->has_failed; done++) {
		uint8_t byte = *next_byte(call, &in), *place = next_byte(call, &out);

		if (!overlaps)
			*place = byte;
		if (is_string && !byte)
			return to + done;
	}
	for (uint64_t left = size; overlaps && !call->has_failed && left--;)
		*memory_at(call->engine, to + left) = *memory_at(call->engine, from + left);
	return to + size;
}

static void fill(struct call *call, uint64_t to, uint8_t byte, uint64_t size)
{
	struct cursor out = writer(to);

	while (size-- && !call->has_failed)
		*next_byte(call, &out) = byte;
}

static int compare(struct call *call, uint64_t first, uint64_t second, uint64_t size,
		   bool is_string)
{
	struct cursor left = reader(first), right = reader(second);

	while (size-- && !call->has_failed) {
		int byte = *next_byte(call, &left), difference = byte - *next_byte(call, &right);

		if (difference || (is_string && !byte))
			return difference;
	}
	return 0;
}

/* Returns the address of the first @wanted, or of the end. *@found says which. */
static uint64_t search(struct call *call, uint64_t start, uint8_t wanted, uint64_t size,
		       bool is_string, bool *found)
{
	struct cursor in = reader(start);

	for (*found = false; size-- && !call->has_failed;) {
		uint8_t byte = *next_byte(call, &in);

		*found = byte == wanted;
		if (*found || (is_string && !byte))
			return in.address - 1;
	}
	return in.address;
}

static uint64_t search_last(struct call *call, uint64_t start, uint8_t wanted)
{
	struct cursor in = reader(start);
	uint64_t last = 0;
	uint8_t byte;

	do {
		byte = *next_byte(call, &in);
		if (byte == wanted)
			last = in.address - 1;
	} while (byte);
	return last;
}

static uint64_t run(struct call *call, enum emulated_function function, uint64_t a, uint64_t b,
		    uint64_t c)
{
	uint64_t end;
	bool found;

	switch (function) {
	case EMULATED_memmove:
	case EMULATED_memcpy:
	case EMULATED_mempcpy:
		end = copy(call, a, b, c, false);
		return function == EMULATED_mempcpy ? end : a;
	case EMULATED_strcpy:
	case EMULATED_stpcpy:
		end = copy(call, a, b, UINT64_MAX, true);
		return function == EMULATED_stpcpy ? end : a;
	case EMULATED_memset:
		fill(call, a, b, c);
		return a;
	case EMULATED_memcmp:
	case EMULATED___memcmpeq:
	case EMULATED_strncmp:
		return compare(call, a, b, c, function == EMULATED_strncmp);
	case EMULATED_strcmp:
		return compare(call, a, b, UINT64_MAX, true);
	case EMULATED_strlen:
	case EMULATED_strnlen:
		return search(call, a, 0, function == EMULATED_strnlen ? b : UINT64_MAX, true,
			      &found) -
		       a;
	case EMULATED_memchr:
		end = search(call, a, b, c, false, &found);
		return found ? end : 0;
	case EMULATED_strchr:
	case EMULATED_strchrnul:
		end = search(call, a, b, UINT64_MAX, true, &found);
		return found || function == EMULATED_strchrnul ? end : 0;
	default:
		return search_last(call, a, b);
	}
}

bool run_string_function(uc_engine *engine, struct steps *steps, enum emulated_function function,
			 const uint64_t arguments[static 3], uint64_t *result)
{
	struct call call = { engine, steps, .ip = steps->exchange->start.functions[function] };

	*result = run(&call, function, arguments[0], arguments[1], arguments[2]);
	return !call.has_failed;
}
