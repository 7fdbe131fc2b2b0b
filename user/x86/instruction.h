/* SPDX-License-Identifier: GPL-2.0 */
/* A decoded instruction, and the general registers that it names. */
#ifndef X86_INSTRUCTION_H
#define X86_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "x86/registers.h"

#define NO_REGISTER (-1)

struct instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t ip;
};

static inline int register_number(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ?
		       (int)(whole - ZYDIS_REGISTER_RAX) :
		       NO_REGISTER;
}

static inline bool overwrites(const struct instruction *instruction, ZydisRegister name)
{
	for (int i = 0; i < instruction->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    register_number(name) != NO_REGISTER &&
		    register_number(operand->reg.value) == register_number(name))
			return true;
	}
	return false;
}

static inline uint64_t value_of(const uint64_t *registers, ZydisRegister name)
{
	return register_number(name) == NO_REGISTER ? 0 : registers[register_number(name)];
}

static inline const ZydisDecodedOperand *memory_operand(const struct instruction *instruction)
{
	ZydisInstructionCategory category = instruction->head.meta.category;

	/* After a call or a jump, the sample came from elsewhere. */
	if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
	    category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR)
		return NULL;
	for (int i = 0; i < instruction->head.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
		    operand->mem.segment != ZYDIS_REGISTER_FS &&
		    operand->mem.segment != ZYDIS_REGISTER_GS &&
		    operand->mem.base != ZYDIS_REGISTER_RSP)
			return operand;
	}
	return NULL;
}

/* What follows it in memory does not run next, with the same registers. */
static inline bool leaves_block(const struct instruction *instruction)
{
	ZydisInstructionCategory category = instruction->head.meta.category;

	return category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
	       category == ZYDIS_CATEGORY_UNCOND_BR;
}

#endif
