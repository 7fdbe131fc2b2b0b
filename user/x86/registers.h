/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers, as perf_event_open() and DWARF lay them out. */
#ifndef X86_REGISTERS_H
#define X86_REGISTERS_H

#include <asm/perf_regs.h>
#include <asm/processor-flags.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* In the order of their numbers in machine code. */
enum {
	REGISTER_AX,
	REGISTER_CX,
	REGISTER_DX,
	REGISTER_BX,
	REGISTER_SP,
	REGISTER_BP,
	REGISTER_SI,
	REGISTER_DI,
	REGISTER_R12 = 12,
	NR_REGISTERS = 16,

	REGISTER_FIRST_ARGUMENT = REGISTER_DI,
	REGISTER_SECOND_ARGUMENT = REGISTER_SI,
	REGISTER_THIRD_ARGUMENT = REGISTER_DX,
	REGISTER_RESULT = REGISTER_AX,
};

#define DWARF_FRAME_POINTER 6
#define DWARF_STACK_POINTER 7

/* For sample_regs_user. */
#define PERF_REGISTERS_MASK (((2 << PERF_REG_X86_FLAGS) - 1) | 0xff << PERF_REG_X86_R8)

/* In the order of their bits in that mask. */
struct perf_registers {
	uint64_t ax, bx, cx, dx, si, di, bp, sp, ip, flags, r8_to_r15[8];
};

static inline void registers_from_perf(uint64_t to[static NR_REGISTERS],
				       const struct perf_registers *from)
{
	const uint64_t first[] = { from->ax, from->cx, from->dx, from->bx,
				   from->sp, from->bp, from->si, from->di };

	memcpy(to, first, sizeof(first));
	memcpy(to + sizeof(first) / sizeof(*first), from->r8_to_r15, sizeof(from->r8_to_r15));
}

/* SYSCALL leaves its return address in %rcx. */
static inline bool entered_by_syscall(const struct perf_registers *user)
{
	return user->cx == user->ip;
}

/*
 * The flags that the CPU saves for a fault have the resume flag set, as the instruction is to run
 * again. Those that it saves for an interrupt have it clear. See "Instruction-Breakpoint Exception
 * Condition" in Intel's manual.
 */
static inline bool entered_by_fault(uint64_t flags)
{
	return flags & X86_EFLAGS_RF;
}

/* Some emulators never set that flag. This takes a fault to find out. */
bool faults_are_flagged(void);

#endif
