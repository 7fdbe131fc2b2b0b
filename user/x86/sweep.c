// SPDX-License-Identifier: GPL-2.0
/* Tells from a loop's code that it visits many objects in step, which no single sample shows. */
#include "x86/instruction.h"
#include "x86/sweep.h"

/* A register's content part of the way through one pass. */
struct value {
	enum {
		VARYING,
		FIXED,	 /* @offset, in every pass */
		POINTER, /* loaded in this pass, plus @offset */
	} kind;
	uint64_t offset;
};

static bool decode_at(const struct loop_window *code, size_t at, struct instruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + at,
						   sizeof(code->bytes) - at, &instruction->head,
						   instruction->operands));
}

/* The innermost loop ends at the first branch back to the access or before it. */
static bool find_loop(const struct loop_window *code, size_t *start, size_t *end)
{
	struct instruction next;

	for (*end = MAX_LOOP_BYTES; decode_at(code, *end, &next) && !leaves_block(&next);) {
		*end += next.head.length;
		*start = *end + next.operands->imm.value.s;
		if (next.head.meta.category == ZYDIS_CATEGORY_COND_BR && *start <= MAX_LOOP_BYTES)
			return true;
	}
	return false;
}

static void forget_results(const struct instruction *instruction, struct value *values)
{
	for (int number = 0; number < NR_REGISTERS; number++)
		if (overwrites(instruction, ZYDIS_REGISTER_RAX + number))
			values[number].kind = VARYING;
}

static struct value sum(struct value first, struct value second)
{
	if (first.kind != FIXED && second.kind != FIXED)
		return (struct value){ VARYING, 0 };
	return (struct value){ first.kind == FIXED ? second.kind : first.kind,
			       first.offset + second.offset };
}

static struct value content(const struct value *values, ZydisRegister name)
{
	return register_number(name) == NO_REGISTER ? (struct value){ FIXED, 0 } :
						      values[register_number(name)];
}

static struct value address(const struct value *values, const ZydisDecodedOperand *operand)
{
	struct value index = content(values, operand->mem.index);

	index.offset = index.offset * operand->mem.scale + operand->mem.disp.value;
	return sum(content(values, operand->mem.base), index);
}

static struct value operand_value(const struct value *values, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return content(values, operand->reg.value);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct value){ FIXED, operand->imm.value.u };
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return address(values, operand);
	/* A fixed slot holds the same pointer each time, and its value is not known. */
	return (struct value){ address(values, operand).kind == FIXED ? VARYING : POINTER, 0 };
}

static void execute(const struct instruction *instruction, struct value *values)
{
	const ZydisDecodedOperand *to = instruction->operands, *from = to + 1;
	ZydisMnemonic mnemonic = instruction->head.mnemonic;
	struct value result;

	if ((mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_LEA &&
	     mnemonic != ZYDIS_MNEMONIC_ADD) ||
	    to->type != ZYDIS_OPERAND_TYPE_REGISTER || to->size != 64 ||
	    register_number(to->reg.value) == NO_REGISTER) {
		forget_results(instruction, values);
		return;
	}
	result = operand_value(values, from);
	if (mnemonic == ZYDIS_MNEMONIC_ADD)
		result = sum(result, content(values, to->reg.value));
	values[register_number(to->reg.value)] = result;
}

/* Applies @step to each instruction from @at to @end. False if they do not end there. */
static bool run(const struct loop_window *code, size_t at, size_t end,
		void (*step)(const struct instruction *, struct value *), struct value *values)
{
	struct instruction next;

	for (; at < end && decode_at(code, at, &next) && !leaves_block(&next);
	     at += next.head.length)
		step(&next, values);
	return at == end;
}

bool find_sweep(const struct loop_window *code, const uint64_t registers[static NR_REGISTERS],
		uint64_t *offset)
{
	struct value values[NR_REGISTERS], accessed;
	struct instruction access;
	size_t start, end;

	for (int number = 0; number < NR_REGISTERS; number++)
		values[number] = (struct value){ FIXED, registers[number] };
	if (!find_loop(code, &start, &end) || !run(code, start, end, forget_results, values) ||
	    !run(code, start, MAX_LOOP_BYTES, execute, values) ||
	    !decode_at(code, MAX_LOOP_BYTES, &access) || !memory_operand(&access))
		return false;
	accessed = address(values, memory_operand(&access));
	*offset = accessed.offset;
	return accessed.kind == POINTER;
}
