// SPDX-License-Identifier: GPL-2.0
/* Finds the data address behind a timer sample, from the code and the registers. */
#include <string.h>

#include "x86/decode.h"
#include "x86/instruction.h"

/* How far back to look for the load of an access's pointer, or for a copy of it. */
#define MAX_SOURCE_DISTANCE 4

/* Where each instruction of a window starts, and where the last ends. */
struct boundaries {
	ZydisDecoder decoder;
	const struct code_window *code;
	uint8_t offsets[CODE_WINDOW_BYTES];
	int nr;
};

static bool ends_at_sample(struct boundaries *boundaries, size_t offset)
{
	const struct code_window *code = boundaries->code;
	ZydisDecodedInstruction head;

	for (boundaries->nr = 0; offset < code->size; offset += head.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&boundaries->decoder, NULL,
							      code->bytes + offset,
							      code->size - offset, &head)))
			return false;
		boundaries->offsets[boundaries->nr++] = offset;
	}
	return boundaries->nr;
}

/* Takes the last instruction off. */
static bool pop(struct boundaries *boundaries, struct instruction *instruction)
{
	const struct code_window *code = boundaries->code;
	size_t offset;

	if (!boundaries->nr)
		return false;
	offset = boundaries->offsets[--boundaries->nr];
	instruction->ip = code->ip - code->size + offset;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&boundaries->decoder, code->bytes + offset,
						   code->size - offset, &instruction->head,
						   instruction->operands));
}

static uint64_t address_of(const struct instruction *instruction,
			   const ZydisDecodedOperand *operand, const uint64_t *registers)
{
	uint64_t base = operand->mem.base == ZYDIS_REGISTER_RIP ?
				instruction->ip + instruction->head.length :
				value_of(registers, operand->mem.base);
	uint64_t address = base + value_of(registers, operand->mem.index) * operand->mem.scale +
			   operand->mem.disp.value;

	return instruction->head.address_width == 32 ? (uint32_t)address : address;
}

/* What can still be told of a load that has overwritten a register of its own address. */
static enum decoding approximate(const struct instruction *instruction,
				 const ZydisDecodedOperand *operand, const uint64_t *registers,
				 struct decoded_access *access)
{
	bool loads_pointer =
		instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV && operand->size == 64;

	if (instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV && access->source &&
	    !overwrites(instruction, operand->mem.index)) {
		access->lost.value = value_of(registers, operand->mem.base);
		access->lost.offset = access->address - access->lost.value;
		access->lost.width = access->width;
	}
	access->width = 0;
	if (overwrites(instruction, operand->mem.base) && !loads_pointer)
		return DECODED_ADDRESS_LOST;
	access->address =
		value_of(registers, operand->mem.base) ?: (uint64_t)operand->mem.disp.value;
	return DECODED_ACCESS;
}

/* A loop's index may have moved on a step, which still leads to the right array. */
static uint64_t find_source(struct boundaries boundaries, ZydisRegister pointer,
			    const uint64_t *registers)
{
	struct instruction earlier;

	for (int distance = 0; distance < MAX_SOURCE_DISTANCE && pop(&boundaries, &earlier);
	     distance++) {
		const ZydisDecodedOperand *operand = memory_operand(&earlier);

		if (!overwrites(&earlier, pointer))
			continue;
		if (!operand || overwrites(&earlier, operand->mem.base) ||
		    overwrites(&earlier, operand->mem.index))
			break;
		return address_of(&earlier, operand, registers);
	}
	return 0;
}

static unsigned int written_registers(const struct instruction *instruction)
{
	unsigned int written = 0;

	for (int number = 0; number < NR_REGISTERS; number++)
		written |= overwrites(instruction, ZYDIS_REGISTER_RAX + number) << number;
	return written;
}

/* The register that @instruction makes equal to @original. */
static int copy_of(const struct instruction *instruction, int original)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	int to, from;

	if (instruction->head.mnemonic != ZYDIS_MNEMONIC_MOV || operands[0].size != 64 ||
	    operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NO_REGISTER;
	to = register_number(operands[0].reg.value);
	from = register_number(operands[1].reg.value);
	return to == original ? from : from == original ? to : NO_REGISTER;
}

/* A walk that needs the node it came from has copied the pointer that @last overwrote. */
static bool restore_base(struct boundaries boundaries, const struct instruction *last, int base,
			 uint64_t *registers)
{
	unsigned int written = written_registers(last);
	struct instruction earlier;

	for (int distance = 0; distance < MAX_SOURCE_DISTANCE && pop(&boundaries, &earlier);
	     distance++) {
		int copy = copy_of(&earlier, base);

		if (copy != NO_REGISTER && !(written >> copy & 1)) {
			registers[base] = registers[copy];
			return true;
		}
		if (written_registers(&earlier) >> base & 1 || leaves_block(&earlier))
			break;
		written |= written_registers(&earlier);
	}
	return false;
}

/* A comparison and its branch run as one. */
static bool pop_stalled(struct boundaries *boundaries, struct instruction *last)
{
	if (!pop(boundaries, last))
		return false;
	if (last->head.meta.category != ZYDIS_CATEGORY_COND_BR)
		return true;
	return pop(boundaries, last) && (last->head.mnemonic == ZYDIS_MNEMONIC_CMP ||
					 last->head.mnemonic == ZYDIS_MNEMONIC_TEST);
}

enum decoding decode_last_access(const struct code_window *code,
				 const uint64_t registers[static NR_REGISTERS],
				 struct decoded_access *access)
{
	struct boundaries boundaries = { .code = code };
	const ZydisDecodedOperand *operand;
	uint64_t before[NR_REGISTERS];
	struct instruction last;
	size_t start = 0;
	bool exact;

	ZydisDecoderInit(&boundaries.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (!ends_at_sample(&boundaries, start))
		if (++start == ZYDIS_MAX_INSTRUCTION_LENGTH)
			return DECODED_NOTHING;
	operand = pop_stalled(&boundaries, &last) ? memory_operand(&last) : NULL;
	if (!operand)
		return DECODED_NO_ACCESS;

	memcpy(before, registers, sizeof(before));
	exact = !overwrites(&last, operand->mem.index) &&
		(!overwrites(&last, operand->mem.base) ||
		 restore_base(boundaries, &last, register_number(operand->mem.base), before));
	*access = (struct decoded_access){
		.ip = last.ip,
		.address = address_of(&last, operand, before),
		.width = operand->size / 8,
		.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.locked = last.head.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			  last.head.mnemonic == ZYDIS_MNEMONIC_XCHG,
		.source = find_source(boundaries, operand->mem.base, registers),
	};
	return exact ? DECODED_ACCESS : approximate(&last, operand, registers, access);
}

size_t decode_vector_instruction(const uint8_t code[static MAX_INSTRUCTION_BYTES], uint64_t ip,
				 const uint64_t registers[static NR_REGISTERS],
				 struct decoded_access *access)
{
	struct instruction next = { .ip = ip };
	const ZydisDecodedOperand *operand;
	ZydisDecoder decoder;

	*access = (struct decoded_access){ .ip = ip };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, MAX_INSTRUCTION_BYTES, &next.head,
					       next.operands)) ||
	    !(next.head.attributes & (ZYDIS_ATTRIB_HAS_VEX | ZYDIS_ATTRIB_HAS_EVEX)))
		return 0;
	operand = memory_operand(&next);
	if (operand) {
		access->address = address_of(&next, operand, registers);
		access->width = operand->size / 8;
		access->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	}
	return next.head.length;
}
