/* SPDX-License-Identifier: GPL-2.0 */
/* Unicorn's names for this architecture. */
#ifndef X86_UNICORN_H
#define X86_UNICORN_H

#include <unicorn/unicorn.h>

#include "x86/registers.h"

/* The flags that arithmetic sets, and the direction of string instructions. */
#define EMULATED_FLAGS                                                                   \
	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | X86_EFLAGS_SF | \
	 X86_EFLAGS_OF | X86_EFLAGS_DF)
/* Every floating-point exception is masked, as a process starts. */
#define INITIAL_MXCSR 0x1f80
#define INITIAL_FPCW 0x37f

static inline int unicorn_register(int number)
{
	static const int first[] = {
		UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX, UC_X86_REG_RBX,
		UC_X86_REG_RSP, UC_X86_REG_RBP, UC_X86_REG_RSI, UC_X86_REG_RDI
	};

	return number < 8 ? first[number] : UC_X86_REG_R8 + number - 8;
}

static inline uint64_t get_register(uc_engine *engine, int name)
{
	uint64_t value = 0;

	uc_reg_read(engine, name, &value);
	return value;
}

static inline void set_register(uc_engine *engine, int name, uint64_t value)
{
	uc_reg_write(engine, name, &value);
}

static inline void get_registers(uc_engine *engine, uint64_t registers[static NR_REGISTERS])
{
	for (int number = 0; number < NR_REGISTERS; number++)
		registers[number] = get_register(engine, unicorn_register(number));
}

static inline void set_registers(uc_engine *engine, const uint64_t registers[static NR_REGISTERS])
{
	for (int number = 0; number < NR_REGISTERS; number++)
		set_register(engine, unicorn_register(number), registers[number]);
}

static inline void set_thread_state(uc_engine *engine, uint64_t flags, uint64_t thread_pointer)
{
	set_register(engine, UC_X86_REG_EFLAGS, flags & EMULATED_FLAGS);
	set_register(engine, UC_X86_REG_FS_BASE, thread_pointer);
	set_register(engine, UC_X86_REG_MXCSR, INITIAL_MXCSR);
	set_register(engine, UC_X86_REG_FPCW, INITIAL_FPCW);
}

#endif
