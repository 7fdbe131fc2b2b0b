// SPDX-License-Identifier: GPL-2.0
/* Loops as compilers write them: which go through many objects in step. */
#include <string.h>

#include "base/compiler.h"
#include "random.h"
#include "x86/sweep.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
/* @rest starts with the access. */
#define SWEEP(head, rest) sweep(head, sizeof(head) - 1, rest, sizeof(rest) - 1)
#define NO_SWEEP (-1)
#define RSI 6

#define LOAD_ROW "\x48\x8b\x08"	       /* mov (%rax),%rcx */
#define NEXT_ROW "\x48\x83\xc0\x08"    /* add $8,%rax */
#define ADD_COLUMN "\x48\x01\xf1"      /* add %rsi,%rcx */
#define NEXT_COLUMN "\x48\xff\xc6"     /* inc %rsi */
#define READ "\x03\x11"		       /* add (%rcx),%edx */
#define READ_COLUMN "\x03\x54\xb1\x10" /* add 0x10(%rcx,%rsi,4),%edx */
#define CALL "\xff\xd3"		       /* call *%rbx */

static const uint64_t registers[NR_REGISTERS] = { [RSI] = 200 };

/* Closes the loop with a jne. */
static int64_t sweep(const char *head, size_t head_size, const char *rest, size_t rest_size)
{
	struct loop_window code;
	uint8_t *end = code.bytes + MAX_LOOP_BYTES + rest_size;
	uint64_t offset;

	memset(code.bytes, 0x90, sizeof(code.bytes));
	memcpy(code.bytes + MAX_LOOP_BYTES - head_size, head, head_size);
	memcpy(code.bytes + MAX_LOOP_BYTES, rest, rest_size);
	end[0] = 0x75;
	end[1] = -(head_size + rest_size + 2);
	return find_sweep(&code, registers, &offset) ? (int64_t)offset : NO_SWEEP;
}

TEST(a_column_is_a_sweep)
{
	assert_int_equal(SWEEP(LOAD_ROW, READ_COLUMN NEXT_ROW), 4 * 200 + 0x10);
	assert_int_equal(SWEEP(LOAD_ROW NEXT_ROW ADD_COLUMN, READ), 200);
}

TEST(a_row_is_not)
{
	assert_int_equal(SWEEP("", READ_COLUMN NEXT_COLUMN), NO_SWEEP);
	assert_int_equal(SWEEP(LOAD_ROW, READ_COLUMN NEXT_COLUMN), NO_SWEEP);
}

TEST(nor_is_a_diagonal_or_one_cell)
{
	assert_int_equal(SWEEP(LOAD_ROW, READ_COLUMN NEXT_ROW NEXT_COLUMN), NO_SWEEP);
	assert_int_equal(SWEEP(LOAD_ROW, READ_COLUMN), NO_SWEEP);
}

TEST(a_call_may_change_any_register)
{
	assert_int_equal(SWEEP(LOAD_ROW, READ_COLUMN NEXT_ROW CALL), NO_SWEEP);
	assert_int_equal(SWEEP(CALL LOAD_ROW, READ_COLUMN NEXT_ROW), NO_SWEEP);
}

TEST(random_bytes_are_next_to_never_a_sweep)
{
	struct loop_window code;
	int nr_sweeps = 0;
	uint64_t offset;

	for (int round = 0; round < 20000; round++) {
		for (size_t i = 0; i < sizeof(code.bytes); i++)
			code.bytes[i] = random_bits();
		nr_sweeps += find_sweep(&code, registers, &offset);
	}
	assert_in_range(nr_sweeps, 0, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_column_is_a_sweep),
		cmocka_unit_test(a_row_is_not),
		cmocka_unit_test(nor_is_a_diagonal_or_one_cell),
		cmocka_unit_test(a_call_may_change_any_register),
		cmocka_unit_test(random_bytes_are_next_to_never_a_sweep),
	};

	return cmocka_run_group_tests_name("sweep", tests, NULL, NULL);
}
