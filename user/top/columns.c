// SPDX-License-Identifier: GPL-2.0
/* What each column is called, means and holds. */
#include <math.h>
#include <string.h>

#include "top/columns.h"

#define EVENT(id) (1U << (id))
#define PER_INSTRUCTION(id) (EVENT(id) | EVENT(PMU_INSTRUCTIONS))
/* That of the widest rate, as in "999M". */
#define MIN_EVENT_WIDTH 4

static const struct top_column fixed_columns[NR_TOP_COLUMNS] = {
	[TOP_PID] = { "pid", "PID", TOP_UNIT_ID, 7, 9, 0, "The process's id." },
	[TOP_TID] = { "tid", "TID", TOP_UNIT_ID, 7, 8, 0, "The thread's id, with -H." },
	[TOP_USER] = { "user", "USER", TOP_UNIT_TEXT, 8, 1, 0, "Its effective owner." },
	[TOP_STATE] = { "state", "S", TOP_UNIT_TEXT, 1, 0, 0,
			"R running, S asleep, D waiting for a disk, T stopped, Z ended, I idle." },
	[TOP_THREADS] = { "threads", "THR", TOP_UNIT_NUMBER, 4, 0, 0,
			  "The number of threads in the process." },
	[TOP_PROCESSOR] = { "processor", "P", TOP_UNIT_ID, 3, 0, 0,
			    "The CPU that it last ran on." },
	[TOP_CPU] = { "cpu", "%CPU", TOP_UNIT_SHARE, 5, 8, 0, "CPU time; 100 is all of one CPU." },
	[TOP_SYSTEM] = { "system", "%SYS", TOP_UNIT_SHARE, 5, 3, 0,
			 "The part of %CPU that is spent in the kernel, on system calls and faults." },
	[TOP_CYCLES] = { "cycles_per_second", "CYCLE/s", TOP_UNIT_RATE, 7, 2, EVENT(PMU_CYCLES),
			 "Clock cycles in user mode." },
	[TOP_INSTRUCTIONS] = { "instructions_per_second", "INSTR/s", TOP_UNIT_RATE, 7, 2,
			       EVENT(PMU_INSTRUCTIONS), "Instructions completed in user mode." },
	[TOP_IPC] = { "ipc", "IPC", TOP_UNIT_RATIO, 4, 6, PER_INSTRUCTION(PMU_CYCLES),
		      "Instructions per cycle. Above 2 the core is well fed; below 1 it mostly waits." },
	[TOP_CACHE] = { "cache_misses_per_1000", "CACHE", TOP_UNIT_RATIO, 5, 5,
			PER_INSTRUCTION(PMU_CACHE_MISSES),
			"Misses of the last cache, for each 1000 instructions. 5 is many." },
	[TOP_TLB] = { "tlb_misses_per_1000", "TLB", TOP_UNIT_RATIO, 4, 4,
		      PER_INSTRUCTION(PMU_TLB_MISSES),
		      "Loads whose page the TLB did not hold, for each 1000 instructions. 10 is many." },
	[TOP_BRANCH] = { "branch_misses_per_1000", "BRANCH", TOP_UNIT_RATIO, 6, 2,
			 PER_INSTRUCTION(PMU_BRANCH_MISSES),
			 "Branches that the core guessed wrongly, for each 1000 instructions. 20 is many." },
	[TOP_FAULTS] = { "faults_per_second", "FAULT/s", TOP_UNIT_RATE, 7, 3, 0,
			 "Page faults that needed no disk, as on the first touch of a page." },
	[TOP_REFAULTS] = { "refaults_per_second", "REFLT/s", TOP_UNIT_RATE, 7, 6, 0,
			   "Re-faults: faults beyond the growth in resident size. Mostly memory that was given back and taken again, but also pages copied after a fork." },
	[TOP_REFAULT_SHARE] = { "refault_share", "%REFLT", TOP_UNIT_SHARE, 6, 4, 0,
				"The share of its own CPU time that goes on re-faults, at this machine's cost of a fault." },
	[TOP_MAJOR_FAULTS] = { "major_faults_per_second", "MAJOR/s", TOP_UNIT_RATE, 7, 2, 0,
			       "Page faults that waited for a file or for swap." },
	[TOP_RESIDENT] = { "resident_bytes", "RES", TOP_UNIT_BYTES, 7, 5, 0,
			   "The memory that the process has in RAM." },
	[TOP_PEAK] = { "peak_resident_bytes", "PEAK", TOP_UNIT_BYTES, 7, 1, 0,
		       "The most that RES has been." },
	[TOP_GROWTH] = { "growth_bytes_per_second", "GROW/s", TOP_UNIT_BYTE_RATE, 8, 4, 0,
			 "The change in RES." },
	[TOP_COVERAGE] = { "counted", "%SEEN", TOP_UNIT_SHARE, 5, 3, 0,
			   "Below 100, events take turns on the counters, and their figures are scaled up from this share of the time." },
	[TOP_HINT] = { "hint", "HINT", TOP_UNIT_TEXT, 12, 7, 0,
		       "What seems to hold it back, over the last second or more. It blames nobody." },
	[TOP_COMMAND] = { "command", "COMMAND", TOP_UNIT_TEXT, 15, 9, 0,
			  "Its name or, with -c, its command line." },
};

bool top_is_extra(int id)
{
	return id >= TOP_EXTRA && id < TOP_EXTRA + MAX_EXTRA_EVENTS;
}

static int event_of(int id)
{
	return NR_HARDWARE_EVENTS + id - TOP_EXTRA;
}

struct top_column top_column(const struct monitor *monitor, int id)
{
	const char *name;

	if (!top_is_extra(id))
		return fixed_columns[id];
	name = monitor->events[event_of(id)].name;
	return (struct top_column){
		.key = name,
		.header = name,
		.unit = TOP_UNIT_RATE,
		.width = name && strlen(name) > MIN_EVENT_WIDTH ? (int)strlen(name) :
								  MIN_EVENT_WIDTH,
		.worth = 8,
		.events = EVENT(event_of(id)),
		.help = "An event that was added with -e, per second.",
	};
}

bool top_column_works(const struct monitor *monitor, int id)
{
	unsigned int needed = top_column(monitor, id).events;

	if (id == TOP_TID)
		return monitor->selection.threads;
	if (id == TOP_COVERAGE)
		return monitor->fds_per_thread;
	for (int event = 0; event < MAX_TOP_EVENTS; event++)
		if (needed & EVENT(event) && !monitor->events[event].works)
			return false;
	return true;
}

int top_column_find(const struct monitor *monitor, const char *name)
{
	size_t length = strlen(name);

	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		const char *header = top_column(monitor, id).header;

		if (header && !strcasecmp(header, name))
			return id;
	}
	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		const char *key = top_column(monitor, id).key;

		if (key && !strncasecmp(key, name, length) && strchr("_", key[length]))
			return id;
	}
	return NONE;
}

static double or_nan(int64_t value)
{
	return value == NONE ? NAN : (double)value;
}

/* Events that take turns can give misses with no instructions. */
static double quotient(double dividend, double divisor)
{
	return divisor ? dividend / divisor : NAN;
}

double top_figure(const struct monitor *monitor, const struct top_task *task, int id)
{
	const struct activity *activity = &task->activity;
	const double *counts = activity->counts, seconds = activity->elapsed_ns / NSEC_PER_SEC;

	switch (id) {
	case TOP_PID:
		return task->pid;
	case TOP_TID:
		return task->tid == WHOLE_PROCESS ? NAN : (double)task->tid;
	case TOP_THREADS:
		return (double)task->sample.stat.nr_threads;
	case TOP_PROCESSOR:
		return (double)task->sample.processor;
	case TOP_CPU:
		return activity->cpu_ns / activity->elapsed_ns;
	case TOP_SYSTEM:
		return activity->system_ns / activity->elapsed_ns;
	case TOP_CYCLES:
		return counts[PMU_CYCLES] / seconds;
	case TOP_INSTRUCTIONS:
		return counts[PMU_INSTRUCTIONS] / seconds;
	case TOP_IPC:
		return quotient(counts[PMU_INSTRUCTIONS], counts[PMU_CYCLES]);
	case TOP_CACHE:
		return quotient(1000 * counts[PMU_CACHE_MISSES], counts[PMU_INSTRUCTIONS]);
	case TOP_TLB:
		return quotient(1000 * counts[PMU_TLB_MISSES], counts[PMU_INSTRUCTIONS]);
	case TOP_BRANCH:
		return quotient(1000 * counts[PMU_BRANCH_MISSES], counts[PMU_INSTRUCTIONS]);
	case TOP_FAULTS:
		return activity->faults / seconds;
	case TOP_REFAULTS:
		return activity->refaults / seconds;
	case TOP_REFAULT_SHARE:
		return refault_share(activity, monitor->fault_ns);
	case TOP_MAJOR_FAULTS:
		return activity->major_faults / seconds;
	case TOP_RESIDENT:
		return or_nan(task->sample.footprint.resident_bytes);
	case TOP_PEAK:
		return or_nan(task->sample.footprint.peak_bytes);
	case TOP_GROWTH:
		return activity->growth_bytes / seconds;
	case TOP_COVERAGE:
		return activity->coverage;
	default:
		return top_is_extra(id) ? counts[event_of(id)] / seconds : NAN;
	}
}

const char *top_text(const struct top_task *task, int id)
{
	switch (id) {
	case TOP_USER:
		return task->user;
	case TOP_STATE:
		return task->state;
	case TOP_HINT:
		return hint_words[task->evidence.hint].word;
	default:
		return task->name;
	}
}

struct label top_label(double figure, enum top_unit unit)
{
	struct label label = { "-" };
	const size_t size = sizeof(label.text);

	if (isnan(figure))
		return label;
	switch (unit) {
	case TOP_UNIT_BYTES:
	case TOP_UNIT_BYTE_RATE:
		snprintf(label.text, size, "%s%.16s", figure <= -0.5 ? "-" : "",
			 bytes(llround(fabs(figure))).text);
		break;
	case TOP_UNIT_RATE:
		if (figure >= 9.95 || !figure)
			return count(llround(figure));
		snprintf(label.text, size, "%.1f", figure);
		break;
	case TOP_UNIT_SHARE:
		snprintf(label.text, size, "%.*f", figure < 9.9995, 100 * figure);
		break;
	case TOP_UNIT_RATIO:
		snprintf(label.text, size, "%.*f", (figure < 9.995) + (figure < 99.95), figure);
		break;
	default:
		snprintf(label.text, size, "%.0f", figure);
	}
	return label;
}
