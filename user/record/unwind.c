// SPDX-License-Identifier: GPL-2.0
/* Unwinds copies of one process's stacks, from its files' unwind tables. */
#include <stdlib.h>
#include <string.h>

#include "record/build_id.h"
#include "record/clock.h"
#include "record/unwind.h"

#define DWARF_RBP 6 /* %rsp follows */
/* JIT code is in no file, and must not have the memory map read for each sample. */
#define REFRESH_PERIOD_NS (50 * NSEC_PER_MSEC)

struct unwinder {
	Dwfl *dwfl;
	pid_t pid;
	bool attached;
	int64_t refreshed_ns;

	/* The unwinding under way. */
	const struct stack_copy *stack;
	uint64_t *pcs;
	size_t nr, max;
};

static pid_t next_thread(Dwfl *dwfl, void *arg, void **thread_arg)
{
	struct unwinder *unwinder = arg;

	(void)dwfl;
	if (*thread_arg)
		return 0;
	*thread_arg = unwinder;
	return unwinder->pid;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *arg)
{
	const struct stack_copy *stack = ((struct unwinder *)arg)->stack;
	uint64_t offset = address - stack->sp;

	(void)dwfl;
	if (offset >= stack->size || stack->size - offset < sizeof(*word))
		return false;
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
	const struct stack_copy *stack = ((struct unwinder *)arg)->stack;

	dwfl_thread_state_register_pc(thread, stack->ip);
	return dwfl_thread_state_registers(thread, DWARF_RBP, 2,
					   (Dwarf_Word[]){ stack->bp, stack->sp });
}

/* Learns of libraries loaded since the last time. The old ones stay, should the process be gone. */
static void refresh(struct unwinder *unwinder)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};

	if (!unwinder->dwfl || monotonic_ns() - unwinder->refreshed_ns < REFRESH_PERIOD_NS)
		return;
	unwinder->refreshed_ns = monotonic_ns();
	dwfl_report_begin_add(unwinder->dwfl);
	dwfl_linux_proc_report(unwinder->dwfl, unwinder->pid);
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	if (!unwinder->attached)
		unwinder->attached =
			dwfl_attach_state(unwinder->dwfl, NULL, unwinder->pid, &callbacks, unwinder);
}

struct unwinder *unwinder_new(pid_t pid)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = dwfl_build_id_find_debuginfo,
	};
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->dwfl = dwfl_begin(&callbacks);
	unwinder->pid = pid;
	refresh(unwinder);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (unwinder)
		dwfl_end(unwinder->dwfl);
	free(unwinder);
}

static int add_frame(Dwfl_Frame *frame, void *arg)
{
	struct unwinder *unwinder = arg;
	Dwarf_Addr pc;

	/* Asking whether it is a return address would unwind one frame more. */
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	unwinder->pcs[unwinder->nr] = unwinder->nr ? pc - 1 : pc;
	return ++unwinder->nr < unwinder->max ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static bool all_in_files(const struct unwinder *unwinder)
{
	for (size_t i = 0; i < unwinder->nr; i++)
		if (!dwfl_addrmodule(unwinder->dwfl, unwinder->pcs[i]))
			return false;
	return unwinder->nr;
}

size_t unwind(struct unwinder *unwinder, const struct stack_copy *stack, uint64_t *pcs, size_t max)
{
	unwinder->stack = stack;
	unwinder->pcs = pcs;
	unwinder->nr = 0;
	unwinder->max = max;
	if (unwinder->attached)
		dwfl_getthread_frames(unwinder->dwfl, unwinder->pid, add_frame, unwinder);
	if (!all_in_files(unwinder))
		refresh(unwinder);
	return unwinder->nr;
}

static int64_t module_row(struct profile *profile, Dwfl_Module *module, const char *path)
{
	char *build_id = module_build_id(module);
	int64_t row = NONE;

	for_each_row(known, &profile->binaries)
		if (!strcmp(known->path, path) && !strcmp(known->build_id ?: "", build_id ?: ""))
			row = known - profile->binaries.rows;
	if (row == NONE)
		row = push_row(&profile->binaries, profile_string(profile, path, SIZE_MAX),
			       profile_string(profile, build_id, SIZE_MAX));
	free(build_id);
	return row;
}

struct code_address unwinder_locate(struct unwinder *unwinder, struct profile *profile, uint64_t pc)
{
	Dwfl_Module *module = dwfl_addrmodule(unwinder->dwfl, pc);
	Dwarf_Addr start, end, bias;
	const char *path;
	void **row_plus_one;

	path = dwfl_module_info(module, &row_plus_one, &start, &end, NULL, NULL, NULL, NULL);
	if (!path || pc < start || pc >= end || !dwfl_module_getelf(module, &bias))
		return (struct code_address){ NONE, pc & INT64_MAX };
	if (!*row_plus_one)
		*row_plus_one = (void *)(module_row(profile, module, path) + 1);
	return (struct code_address){ (int64_t)*row_plus_one - 1, (pc - bias) & INT64_MAX };
}
