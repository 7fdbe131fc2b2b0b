// SPDX-License-Identifier: GPL-2.0
/* Unwinds copies of one process's stacks, from its files' unwind tables. */
#include <dirent.h>
#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "record/symbols/binaries.h"
#include "record/symbols/unwind.h"
#include "x86/registers.h"

/* JIT code is in no file, and must not have the memory map read for each sample. */
#define MIN_REFRESH_PERIOD_NS (50 * NSEC_PER_MSEC)
/* A long map is read less often, to keep that to this part of one CPU. */
#define REFRESH_CPU_DIVISOR 50
/* One library can take another's place unnoticed, so the map is read this seldom in any case. */
#define PERIODS_PER_CHECK 4

/* A module's user data. */
struct module_note {
	pid_t tid; /* of a thread that has it mapped */
	bool has_row;
	int64_t row;
};

struct unwinder {
	Dwfl *dwfl; /* NULL if the map could never be read */
	struct module_note *notes;
	pid_t pid;
	bool frozen;
	hashval_t code_hash;
	int64_t refreshed_ns, period_ns;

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
	return dwfl_thread_state_registers(thread, DWARF_FRAME_POINTER, 1, &stack->bp) &&
	       dwfl_thread_state_registers(thread, DWARF_STACK_POINTER, 1, &stack->sp);
}

/* Of the files that a thread has mapped as code, and where; 0 if it has exited. */
static hashval_t hash_code(pid_t tid)
{
	char *path = xasprintf("/proc/%d/maps", tid), *line = NULL;
	FILE *maps = fopen(path, "re");
	hashval_t hash = 0;
	size_t size;

	free(path);
	if (!maps)
		return 0;
	/* Up to the path: a file that has been deleted is still open here. */
	while (getline(&line, &size, maps) > 0)
		if (strstr(line, " r-xp ") && strchr(line, '/'))
			hash = iterative_hash(line, strcspn(line, "/"), hash);
	free(line);
	fclose(maps);
	return hash;
}

/* Returns a thread that shows the map. The main one does not once it has exited. */
static pid_t find_map(pid_t pid, hashval_t *hash)
{
	char *path = xasprintf("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;
	pid_t tid = 0;

	*hash = 0;
	while (threads && !*hash && (entry = readdir(threads))) {
		tid = (pid_t)strtol(entry->d_name, NULL, 10);
		*hash = tid ? hash_code(tid) : 0;
	}
	if (threads)
		closedir(threads);
	free(path);
	return tid;
}

/* A stack that ends in libc would have libc's debug information unpacked, for each process. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			     const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct module_note *note = *data;

	*elf = binary_open(note->tid, name, base);
	/* The vDSO, and a deleted file, may still be read from the process's memory. */
	return *elf ? -1 : dwfl_linux_proc_find_elf(module, data, name, base, path, elf);
}

static int list_data(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
		     void *list)
{
	(void)module, (void)name, (void)start;
	*(void ***)table_append(list, sizeof(data)) = data;
	return DWARF_CB_OK;
}

/* To be freed after the Dwfl. */
static struct module_note *add_notes(Dwfl *dwfl, pid_t tid)
{
	TABLE_OF(void **) data = { 0 };
	struct module_note *notes;

	dwfl_getmodules(dwfl, list_data, &data.any, 0);
	notes = xcalloc(data.nr, sizeof(*notes));
	for (size_t i = 0; i < data.nr; i++) {
		notes[i].tid = tid;
		*data.rows[i] = &notes[i];
	}
	free(data.rows);
	return notes;
}

/* Starts afresh if the code has changed. The old files stay, should the process be gone. */
static void read_map(struct unwinder *unwinder)
{
	static const Dwfl_Callbacks files = {
		.find_elf = find_elf,
		.find_debuginfo = find_no_debuginfo,
	};
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};
	hashval_t hash;
	pid_t tid = find_map(unwinder->pid, &hash);
	Dwfl *dwfl = hash && hash != unwinder->code_hash ? dwfl_begin(&files) : NULL;
	struct module_note *notes = NULL;

	if (dwfl && !dwfl_linux_proc_report(dwfl, tid) && !dwfl_report_end(dwfl, NULL, NULL))
		notes = add_notes(dwfl, tid);
	if (!notes || !dwfl_attach_state(dwfl, NULL, unwinder->pid, &threads, unwinder)) {
		dwfl_end(dwfl);
		free(notes);
		return;
	}
	dwfl_end(unwinder->dwfl);
	free(unwinder->notes);
	binaries_drop_unused();
	unwinder->dwfl = dwfl;
	unwinder->notes = notes;
	unwinder->code_hash = hash;
}

/* Returns whether there are other files now. */
static bool refresh_after(struct unwinder *unwinder, int nr_periods)
{
	hashval_t before = unwinder->code_hash;
	int64_t cpu_ns;

	if (unwinder->frozen ||
	    monotonic_ns() - unwinder->refreshed_ns < nr_periods * unwinder->period_ns)
		return false;
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	read_map(unwinder);
	unwinder->refreshed_ns = monotonic_ns();
	unwinder->period_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REFRESH_CPU_DIVISOR;
	if (unwinder->period_ns < MIN_REFRESH_PERIOD_NS)
		unwinder->period_ns = MIN_REFRESH_PERIOD_NS;
	return unwinder->code_hash != before;
}

struct unwinder *unwinder_new(pid_t pid)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->pid = pid;
	refresh_after(unwinder, 0);
	return unwinder;
}

void unwinder_refresh(struct unwinder *unwinder)
{
	refresh_after(unwinder, 0);
}

unsigned int unwinder_map_hash(const struct unwinder *unwinder)
{
	return unwinder->code_hash;
}

void unwinder_freeze(struct unwinder *unwinder)
{
	if (unwinder)
		unwinder->frozen = true;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	dwfl_end(unwinder->dwfl);
	free(unwinder->notes);
	binaries_drop_unused();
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

static Dwfl_Module *module_at(const struct unwinder *unwinder, uint64_t pc)
{
	Dwfl_Module *module = unwinder->dwfl ? dwfl_addrmodule(unwinder->dwfl, pc) : NULL;
	Dwarf_Addr start, end;

	/* It may be the one before a gap. */
	if (!dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL))
		return NULL;
	return pc >= start && pc < end ? module : NULL;
}

static bool all_in_files(const struct unwinder *unwinder)
{
	for (size_t i = 0; i < unwinder->nr; i++)
		if (!module_at(unwinder, unwinder->pcs[i]))
			return false;
	return unwinder->nr;
}

size_t unwind(struct unwinder *unwinder, const struct stack_copy *stack, uint64_t *pcs, size_t max)
{
	unwinder->stack = stack;
	unwinder->pcs = pcs;
	unwinder->max = max;
	do {
		unwinder->nr = 0;
		if (unwinder->dwfl)
			dwfl_getthread_frames(unwinder->dwfl, unwinder->pid, add_frame, unwinder);
	} while (refresh_after(unwinder, all_in_files(unwinder) ? PERIODS_PER_CHECK : 1));
	return unwinder->nr;
}

struct allocator_code unwinder_find_allocator(struct unwinder *unwinder, enum allocator_scope scope)
{
	refresh_after(unwinder, 0);
	return unwinder->dwfl ? allocator_code_find(unwinder->dwfl, scope) :
				(struct allocator_code){ 0 };
}

struct code_address unwinder_locate(struct unwinder *unwinder, struct profile *profile, uint64_t pc)
{
	Dwfl_Module *module = module_at(unwinder, pc);
	struct module_note *note;
	const char *name;
	Dwarf_Addr bias;
	void **data;
	Elf *elf;

	if (refresh_after(unwinder, module ? PERIODS_PER_CHECK : 1))
		module = module_at(unwinder, pc);
	name = dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	elf = name ? dwfl_module_getelf(module, &bias) : NULL;
	if (!elf)
		return (struct code_address){ NONE, pc & INT64_MAX };
	note = *data;
	if (!note->has_row)
		note->row = binary_row(profile, module, name, elf);
	note->has_row = true;
	return (struct code_address){ note->row, (pc - bias) & INT64_MAX };
}
