// SPDX-License-Identifier: GPL-2.0
/* From machine code and registers to the address of the last access. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "base/compiler.h"
#include "x86/decode.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define IP 0x400000
#define DECODE(code) decode(code, sizeof(code) - 1)

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	R8 = 8
};

static const uint64_t registers[NR_REGISTERS] = {
	[RAX] = 0x1000, [RCX] = 3, [RDX] = 0x5000, [RBX] = 0x7000, [R8] = 0x9000
};
static struct decoded_access found;

static enum decoding decode(const char *bytes, size_t size)
{
	struct code_window code = { .size = CODE_WINDOW_BYTES, .ip = IP };

	memset(code.bytes, 0x90, sizeof(code.bytes));
	memcpy(code.bytes + code.size - size, bytes, size);
	return decode_last_access(&code, registers, &found);
}

TEST(base_index_and_displacement)
{
	/* mov 0x10(%r8,%rcx,8),%edx */
	assert_int_equal(DECODE("\x41\x8b\x54\xc8\x10"), DECODED_ACCESS);
	assert_int_equal(found.address, 0x9000 + 3 * 8 + 0x10);
	assert_int_equal(found.width, 4);
	assert_int_equal(found.ip, IP - 5);
	assert_true(found.reads && !found.writes && !found.locked);
}

TEST(a_locked_increment_of_a_global)
{
	/* lock incq 0x100(%rip) */
	assert_int_equal(DECODE("\xf0\x48\xff\x05\x00\x01\x00\x00"), DECODED_ACCESS);
	assert_int_equal(found.address, IP + 0x100);
	assert_true(found.reads && found.writes && found.locked);
}

TEST(a_list_walk_gives_the_next_node)
{
	/* mov 8(%rax),%rax */
	assert_int_equal(DECODE("\x48\x8b\x40\x08"), DECODED_ACCESS);
	assert_int_equal(found.address, registers[RAX]);
	assert_int_equal(found.width, 0);
}

TEST(a_walk_that_keeps_the_parent_gives_the_exact_address)
{
	/* mov %rax,%rdx; mov 8(%rax),%rax */
	assert_int_equal(DECODE("\x48\x89\xc2\x48\x8b\x40\x08"), DECODED_ACCESS);
	assert_int_equal(found.address, registers[RDX] + 8);
	assert_int_equal(found.width, 8);
	/* The same, with an inc %rdx and then a ret in between. */
	assert_int_equal(DECODE("\x48\x89\xc2\x48\xff\xc2\x48\x8b\x40\x08"), DECODED_ACCESS);
	assert_int_equal(found.width, 0);
	assert_int_equal(DECODE("\x48\x89\xc2\xc3\x48\x8b\x40\x08"), DECODED_ACCESS);
	assert_int_equal(found.width, 0);
}

TEST(an_overwritten_index_gives_the_array)
{
	/* mov (%r8,%rax,8),%rax */
	assert_int_equal(DECODE("\x49\x8b\x04\xc0"), DECODED_ACCESS);
	assert_int_equal(found.address, registers[R8]);
	assert_int_equal(found.width, 0);
}

TEST(an_overwritten_base_is_lost)
{
	/* mov (%rax),%eax */
	assert_int_equal(DECODE("\x8b\x00"), DECODED_ADDRESS_LOST);
}

TEST(a_load_over_its_own_base_says_how_to_find_that_again)
{
	/* mov (%r8,%rcx,8),%rax; mov 8(%rax,%rdx,1),%rax */
	DECODE("\x49\x8b\x04\xc8\x48\x8b\x44\x10\x08");
	assert_int_equal(found.source, 0x9000 + 3 * 8);
	assert_int_equal(found.lost.offset, 0x5000 + 8);
	assert_int_equal(found.lost.value, 0x1000);
	assert_int_equal(found.lost.width, 8);
}

TEST(a_comparison_is_found_past_its_branch)
{
	/* cmp %rax,(%rdx); jne . */
	assert_int_equal(DECODE("\x48\x39\x02\x75\xfe"), DECODED_ACCESS);
	assert_int_equal(found.address, registers[RDX]);
}

TEST(the_slot_that_a_pointer_came_from)
{
	/* mov (%rbx,%rcx,8),%rdx; add (%rdx),%rax */
	assert_int_equal(DECODE("\x48\x8b\x14\xcb\x48\x03\x02"), DECODED_ACCESS);
	assert_int_equal(found.source, 0x7000 + 3 * 8);
}

TEST(what_is_no_access_to_the_heap)
{
	assert_int_equal(DECODE("\x48\x8d\x42\x08"), DECODED_NO_ACCESS); /* lea 8(%rdx),%rax */
	assert_int_equal(DECODE("\x0f\x1f\x40\x00"), DECODED_NO_ACCESS); /* nopl 0(%rax) */
	assert_int_equal(DECODE("\x48\x8b\x04\x24"), DECODED_NO_ACCESS); /* mov (%rsp),%rax */
	assert_int_equal(DECODE("\x64\x48\x8b\x02"), DECODED_NO_ACCESS); /* mov %fs:(%rdx),%rax */
	assert_int_equal(DECODE("\xff\x12"), DECODED_NO_ACCESS);	 /* call *(%rdx) */
}

TEST(code_that_could_not_be_read)
{
	assert_int_equal(decode_last_access(&(struct code_window){ .ip = IP }, registers, &found),
			 DECODED_NOTHING);
}

TEST(random_bytes_give_an_instruction_in_the_window_or_none)
{
	uint64_t random = 11;
	int nr_found = 0;

	for (int round = 0; round < 20000; round++) {
		struct code_window code = { .size = next_random(&random) % (CODE_WINDOW_BYTES + 1),
					    .ip = IP };

		for (size_t i = 0; i < code.size; i++)
			code.bytes[i] = next_random(&random);
		if (decode_last_access(&code, registers, &found) != DECODED_ACCESS)
			continue;
		assert_in_range(found.ip, IP - code.size, IP - 1);
		nr_found++;
	}
	assert_true(nr_found > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(base_index_and_displacement),
		cmocka_unit_test(a_locked_increment_of_a_global),
		cmocka_unit_test(a_list_walk_gives_the_next_node),
		cmocka_unit_test(a_walk_that_keeps_the_parent_gives_the_exact_address),
		cmocka_unit_test(an_overwritten_index_gives_the_array),
		cmocka_unit_test(an_overwritten_base_is_lost),
		cmocka_unit_test(a_load_over_its_own_base_says_how_to_find_that_again),
		cmocka_unit_test(a_comparison_is_found_past_its_branch),
		cmocka_unit_test(the_slot_that_a_pointer_came_from),
		cmocka_unit_test(what_is_no_access_to_the_heap),
		cmocka_unit_test(code_that_could_not_be_read),
		cmocka_unit_test(random_bytes_give_an_instruction_in_the_window_or_none),
	};

	return cmocka_run_group_tests_name("decode", tests, NULL, NULL);
}
