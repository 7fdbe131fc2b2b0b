// SPDX-License-Identifier: GPL-2.0
#include <emmintrin.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agent/raw_filters.h"
#include "base/compiler.h"

/* Bytes of code, with room for what an unoptimised build puts in between. */
#define BYTES_AHEAD 192
#define NUMBER_TO_CALL 48
#define WRAPPER_TO_CALL 128
#define NUMBER_TO_OPTION 96

/* A wrapper may call a wrapper. */
#define MAX_WRAPPERS 2

#define OP_MOV_IMMEDIATE 0xb8 /* plus the register */
#define OP_STORE_IMMEDIATE 0xc7
#define OP_CALL 0xe8
#define OP_JUMP 0xe9

enum {
	RAX = 0,
	RDI = 7,
	ELSEWHERE,
	NOT_MOVED
};

static int32_t word_at(const uint8_t *at)
{
	int32_t word;

	__builtin_memcpy(&word, at, sizeof(word));
	return word;
}

/* Where the instruction whose operand is at @word puts it. Reads the five bytes before. */
static int destination(const uint8_t *word)
{
	if ((word[-1] & ~7) == OP_MOV_IMMEDIATE)
		return word[-2] == 0x41 ? ELSEWHERE : word[-1] & 7;
	if (word[-2] == OP_STORE_IMMEDIATE && (word[-1] & ~7) == 0xc0)
		return word[-3] == 0x49 ? ELSEWHERE : word[-1] & 7;
	/* To a variable near %rbp or %rsp. */
	if ((word[-3] == OP_STORE_IMMEDIATE && word[-2] == 0x45) ||
	    (word[-4] == OP_STORE_IMMEDIATE && word[-3] == 0x44 && word[-2] == 0x24))
		return ELSEWHERE;
	return NOT_MOVED;
}

/* Leaves room to look at the bytes around any place in the result. */
static struct code around(const struct code *code, const uint8_t *at, ptrdiff_t before,
			  ptrdiff_t after)
{
	return (struct code){ at - code->start > before + 8 ? at - before : code->start + 8,
			      code->end - at > after + 5 ? at + after : code->end - 5 };
}

/* Whether the four bytes at @word look like the distance to a jump's target or to data. */
static bool is_displacement(const uint8_t *word)
{
	bool after_opcode = word[-1] == OP_CALL || word[-1] == OP_JUMP ||
			    (word[-2] == 0x0f && (word[-1] & 0xf0) == 0x80) ||
			    (word[-1] & 0xc7) == 0x05 || (word[-1] & 0xc0) == 0x80;

	return after_opcode && (uint8_t)(word[3] + 8) < 16;
}

static bool is_syscall(const uint8_t *at)
{
	/* The commonest: just after the last argument, whose bytes could pass for anything. */
	return at[0] == 0x0f && at[1] == 0x05 &&
	       (destination(at - 4) != NOT_MOVED || (at[-2] == 0x89 && at[-1] >= 0xc0) ||
		(at[-2] == 0x31 && at[-1] >= 0xc0) ||
		!(is_displacement(at) || is_displacement(at - 1) || is_displacement(at - 2)));
}

static bool moves(const uint8_t *word, int32_t value)
{
	return word_at(word) == value && destination(word) != NOT_MOVED;
}

static bool is_prctl_number(const uint8_t *at)
{
	return moves(at, SYS_prctl);
}

/* The first place that @matches soon after @from, or in the function that is called next. */
static __always_inline const uint8_t *find_ahead(const struct code *code, const uint8_t *from,
						 bool (*matches)(const uint8_t *at),
						 int nr_wrappers)
{
	for (ptrdiff_t to_call = NUMBER_TO_CALL; from; to_call = WRAPPER_TO_CALL) {
		struct code near = around(code, from, 0, BYTES_AHEAD);
		const uint8_t *callee = NULL;

		for (const uint8_t *at = near.start; at < near.end; at++) {
			const uint8_t *target = at + 5 + word_at(at + 1);

			if (matches(at))
				return at;
			if (!callee && (*at == OP_CALL || *at == OP_JUMP) && at - from < to_call &&
			    target >= code->start && target < code->end)
				callee = target;
		}
		from = nr_wrappers-- ? callee : NULL;
	}
	return NULL;
}

static bool has_option_near(const struct code *code, const uint8_t *number)
{
	struct code near = around(code, number, NUMBER_TO_OPTION, NUMBER_TO_OPTION);

	for (const uint8_t *at = near.start; at < near.end; at++)
		if (moves(at, PR_SET_SECCOMP))
			return true;
	return false;
}

/* @word is the operand of a move, and holds one of the three numbers. */
static bool is_installer(const struct code *code, const uint8_t *word)
{
	int to = destination(word);

	if (word_at(word) == SYS_prctl && !has_option_near(code, word))
		return false;
	/* The option may be passed to a prctl() of the program's own. */
	if (word_at(word) == PR_SET_SECCOMP) {
		word = to == RDI ? find_ahead(code, word + 4, is_prctl_number, MAX_WRAPPERS) : NULL;
		if (!word)
			return false;
		to = destination(word);
	}
	/* A wrapper takes the number first: in %rdi, or in Go in %rax. */
	return find_ahead(code, word + 4, is_syscall, to == RAX || to == RDI ? MAX_WRAPPERS : 0);
}

static __m128i load_block(const uint8_t *at)
{
	return _mm_loadu_si128((const __m128i *)at);
}

static __m128i equals(__m128i bytes, uint8_t value)
{
	return _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)value));
}

/* A bit for each of 16 places, set where one of the three numbers may start. All are below 512. */
static __always_inline unsigned int find_numbers(const uint8_t *at)
{
	__m128i low = load_block(at);
	__m128i high =
		(load_block(at + 1) & _mm_set1_epi8(~1)) | load_block(at + 2) | load_block(at + 3);

	return _mm_movemask_epi8(equals(high, 0) &
				 (equals(low, SYS_seccomp & 0xff) | equals(low, SYS_prctl) |
				  equals(low, PR_SET_SECCOMP)));
}

static __attribute__((noinline)) bool has_installer(const struct code *code, size_t offset,
						    const uint8_t *block)
{
	for (unsigned int found = find_numbers(block); found; found &= found - 1) {
		int at = __builtin_ctz(found);
		int32_t value = word_at(block + at);

		if ((value == SYS_seccomp || value == SYS_prctl || value == PR_SET_SECCOMP) &&
		    destination(block + at) != NOT_MOVED &&
		    is_installer(code, code->start + offset + at))
			return true;
	}
	return false;
}

bool installs_raw_filter(const struct code *code, size_t offset, const uint8_t *copy, size_t size)
{
	/* What is read before and after the start of a block. */
	const size_t before = 5, after = sizeof(__m128i) + 3;

	if (size < before + after)
		return false;
	for (size_t block = before; block < size - after; block += sizeof(__m128i))
		if (unlikely(find_numbers(copy + block)) &&
		    has_installer(code, offset + block, copy + block))
			return true;
	return has_installer(code, offset + size - after, copy + size - after);
}
