// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a thread forward. Its registers are a few milliseconds older than the
 * memory that it finds, so a trace may go astray. It then soon meets an address
 * that cannot be, and ends; what it did until then still counts.
 */
#include "emulator/heap.h"
#include "emulator/run.h"
#include "emulator/strings.h"
#include "x86/decode.h"
#include "x86/unicorn.h"

/* A trace that starts in the agent has left it after so many instructions, or never will. */
#define MAX_AGENT_INSTRUCTIONS 1000
/* Each restarts the engine, which takes as long as a hundred instructions. */
#define MAX_SKIPPED_INSTRUCTIONS 2000
/* A function that lists more steps than this before it fails was given a stale length. */
#define MAX_FUNCTION_STEPS 4096

static struct {
	uc_engine *engine;
	const struct trace_start *start;
	struct steps steps;
	uint64_t ip;
	size_t nr_agent_instructions;
	uint64_t function_bits; /* spares most instructions the search */
} run;

static uint64_t function_bit(uint64_t ip)
{
	return 1ULL << ip % 61;
}

static void call_function(enum emulated_function function)
{
	uint64_t registers[NR_REGISTERS], return_address, arguments[3];
	struct steps before = run.steps;

	get_registers(run.engine, registers);
	arguments[0] = registers[REGISTER_FIRST_ARGUMENT];
	arguments[1] = registers[REGISTER_SECOND_ARGUMENT];
	arguments[2] = registers[REGISTER_THIRD_ARGUMENT];
	if (!memory_read(run.engine, &return_address, registers[REGISTER_SP],
			 sizeof(return_address)) ||
	    !(function < FIRST_HEAP_FUNCTION ? run_string_function : run_heap_function)(
		    run.engine, &run.steps, function, arguments, &registers[REGISTER_RESULT])) {
		/* One that the trace starts with was called with the thread's true registers. */
		if (run.steps.nr - before.nr > MAX_FUNCTION_STEPS && before.nr)
			run.steps = before;
		uc_emu_stop(run.engine);
		return;
	}
	registers[REGISTER_SP] += sizeof(return_address);
	set_registers(run.engine, registers);
	set_register(run.engine, UC_X86_REG_RIP, return_address);
}

static bool in_agent(uint64_t ip)
{
	return ip >= run.start->agent_start && ip < run.start->agent_end;
}

static void on_instruction(uc_engine *engine, uint64_t ip, uint32_t size, void *unused)
{
	(void)size, (void)unused;
	run.ip = ip;
	for (int i = 0; run.function_bits & function_bit(ip) && i < NR_EMULATED_FUNCTIONS; i++)
		if (ip == run.start->functions[i] && !steps_are_full(&run.steps))
			return call_function(i);
	if (!in_agent(ip))
		add_step(&run.steps, ip, STEP_INSTRUCTION);
	if (steps_are_full(&run.steps) ||
	    (in_agent(ip) && ++run.nr_agent_instructions > MAX_AGENT_INSTRUCTIONS))
		uc_emu_stop(engine);
}

static void on_access(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
		      int64_t value, void *unused)
{
	(void)value, (void)unused;
	if (!memory_load(engine, address, size))
		uc_emu_stop(engine);
	else if (!in_agent(run.ip))
		add_access(&run.steps, address, type == UC_MEM_WRITE ? STEP_STORE : STEP_LOAD);
}

static bool on_missing(uc_engine *engine, uc_mem_type type, uint64_t address, int size,
		       int64_t value, void *unused)
{
	(void)type, (void)value, (void)unused;
	return memory_load(engine, address, size);
}

static void on_syscall(uc_engine *engine, void *unused)
{
	(void)unused;
	uc_emu_stop(engine);
}

bool emulator_init(void)
{
	uc_hook hook;

	return !uc_open(UC_ARCH_X86, UC_MODE_64, &run.engine) &&
	       !uc_ctl_set_cpu_model(run.engine, UC_CPU_X86_HASWELL) &&
	       !uc_hook_add(run.engine, &hook, UC_HOOK_CODE, on_instruction, NULL, 1, 0) &&
	       !uc_hook_add(run.engine, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access,
			    NULL, 1, 0) &&
	       !uc_hook_add(run.engine, &hook, UC_HOOK_MEM_UNMAPPED | UC_HOOK_MEM_FETCH_PROT,
			    on_missing, NULL, 1, 0) &&
	       !uc_hook_add(run.engine, &hook, UC_HOOK_INSN, on_syscall, NULL, 1, 0,
			    UC_X86_INS_SYSCALL);
}

/* Unicorn has no AVX. Vectors seldom decide where code goes, so only the access is kept. */
static bool skip_vector_instruction(void)
{
	uint64_t registers[NR_REGISTERS];
	struct decoded_access access;
	uint8_t code[MAX_INSTRUCTION_BYTES];
	size_t length;

	get_registers(run.engine, registers);
	if (!memory_read(run.engine, code, run.ip, sizeof(code)))
		return false;
	length = decode_vector_instruction(code, run.ip, registers, &access);
	if (access.width)
		add_access(&run.steps, access.address, access.writes ? STEP_STORE : STEP_LOAD);
	run.ip += length;
	return length;
}

static void prepare(struct trace_exchange *exchange)
{
	const struct trace_start *start = run.start = &exchange->start;

	run.steps = (struct steps){ .exchange = exchange };
	run.ip = start->ip;
	run.nr_agent_instructions = run.function_bits = 0;
	for (int i = 0; i < NR_EMULATED_FUNCTIONS; i++)
		run.function_bits |= function_bit(start->functions[i]);
	memory_forget();
	heap_forget();
	memory_write(run.engine, start->registers[REGISTER_SP], start->stack, start->stack_size);
	set_registers(run.engine, start->registers);
	set_thread_state(run.engine, start->flags, start->thread_pointer);
}

void emulator_run(struct trace_exchange *exchange)
{
	int nr_skipped = 0;

	prepare(exchange);
	while (uc_emu_start(run.engine, run.ip, 0, 0, 0) == UC_ERR_INSN_INVALID &&
	       nr_skipped < MAX_SKIPPED_INSTRUCTIONS && skip_vector_instruction())
		nr_skipped++;
	exchange->nr_steps = run.steps.nr;
	exchange->is_complete =
		steps_are_full(&run.steps) || nr_skipped == MAX_SKIPPED_INSTRUCTIONS;
}
