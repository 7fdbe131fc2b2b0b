/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory that one process image shares with the recorder.
 *
 * A program has a segment from its start, and a forked child once it has real
 * work to do: see session.h. What it holds outlives the process. The agent
 * writes every field unless a comment says otherwise. The program can
 * overwrite any of them, so the recorder checks each value that it uses.
 */
#ifndef MEMPERF_SEGMENT_H
#define MEMPERF_SEGMENT_H

#include <stdint.h>
#include <sys/resource.h>

#include "memperf/call_log.h"
#include "memperf/calls.h"
#include "memperf/emulated_functions.h"
#include "memperf/object_map.h"
#include "memperf/session.h"

/* The agent's tables take nearly half of this. Under a lower limit, the program keeps it all. */
#define MIN_ADDRESS_SPACE (96UL << 20)

static inline bool has_room_for_agent(void)
{
	struct rlimit space, data;

	return !getrlimit(RLIMIT_AS, &space) && space.rlim_cur >= MIN_ADDRESS_SPACE &&
	       !getrlimit(RLIMIT_DATA, &data) && data.rlim_cur >= MIN_ADDRESS_SPACE;
}

/*
 * A thread's state is one of these, or, inside the allocator, a call:
 * context << 16 | type. CALL_REUSED is not known until the call returns.
 */
#define STATE_PROGRAM 0
#define STATE_AGENT 0x8000

static inline unsigned int state_type(uint32_t state)
{
	return (uint16_t)state;
}

static inline unsigned int state_context(uint32_t state)
{
	return state >> 16;
}

/* Free -> claimed -> live -> exited by the agent; back to free by the recorder. */
enum slot_use {
	SLOT_FREE,
	SLOT_CLAIMED,
	SLOT_LIVE,
	SLOT_EXITED
};

/* Work that any allocator has to do in calloc() and realloc(), in bytes. */
struct bulk_bytes {
	uint64_t zeroed;
	uint64_t moved;
	uint64_t grown;
};

/* What probes of sampled allocations found, scaled up to all allocations. */
struct probe_totals {
	double inside_faults;  /* taken during calls */
	double touched_pages;  /* absent when a call returned, then touched */
	double pending_pages;  /* absent when a call returned, in blocks not yet freed */
	double variance;       /* of the first two together */
	double nr_paces, pace; /* a sum of measure_pace(), which is not scaled up */
};

/* A thread's own getrusage(), for those that end between two reads of procfs. */
struct thread_usage {
	uint64_t cpu_ns;
	uint64_t system_ns;
	uint64_t faults;
};

struct slot {
	_Alignas(64) uint32_t state;
	uint32_t wanted;	    /* recorder: take a stack when this call next returns */
	int64_t probe_countdown;    /* bytes; the recorder restarts it with each new period */
	int64_t live_bytes;	    /* allocated less freed by this thread, so maybe negative */
	int64_t probe_period;	    /* recorder: mean bytes between probes */
	uint64_t probe_work;	    /* what probing has cost, in probes of a small block */
	uint32_t wants_probe_stack; /* recorder: take a stack when a probe next finds a fault */
	uint32_t tid;
	uint32_t joined; /* a thread was waiting in pthread_join() when this one exited */
	uint64_t thread_pointer;
	uint64_t counts[NR_CALL_TYPES];
	struct bulk_bytes bulk[NR_SIZE_CLASSES][2]; /* serial, parallel */
	struct probe_totals probes;
	struct thread_usage usage;
};

/* Free -> claimed -> full by the agent; back to free by the recorder. */
enum sample_use {
	SAMPLE_FREE,
	SAMPLE_CLAIMED,
	SAMPLE_FULL
};

#define SAMPLE_STACK_BYTES 16384

struct stack_sample {
	uint32_t tid;
	uint32_t call;
	uint32_t from_probe;
	uint32_t size; /* bytes of @stack */
	uint64_t ip, sp, bp;
	uint64_t bx, r12_to_r15[4]; /* with which the emulator can go on from there */
	uint8_t stack[SAMPLE_STACK_BYTES];
};

/* Of a pair of contexts. */
struct context_totals {
	double refaulted_pages; /* from probes */
	uint64_t nr_calls;	/* behind by up to a tenth of a second while the thread runs */
	double nr_sized_calls, sized_bytes; /* a sample of them, for the mean size */
};

/* The program that a segment belongs to. */
struct image {
	char name[64];
	char allocator[32];
	char allocator_version[32];
	char allocator_path[512];
	char settings[1024]; /* separated by spaces */
	uint32_t own_malloc; /* the executable defines malloc(), ahead of the agent's */
	uint32_t can_probe;
	uint64_t has_odd_blocks; /* which start at an odd multiple of 8 */
	uint64_t map_directory;
	uint64_t initial_sp; /* differs from procfs's once the process runs another program */
	uint64_t code_start, code_end;	 /* all of the agent's code */
	uint64_t calls_start, calls_end; /* the part that calls the allocator */
	uint64_t emulated_functions[NR_EMULATED_FUNCTIONS];
};

/* Contexts from the first of these on have no caller, and from the second no thread. */
#define CONTEXTS_WITH_CALLERS (MEMPERF_NR_CONTEXTS * 3 / 4)
/* Leaves one for each size, with room for threads that race to add the same one. */
#define CONTEXTS_WITH_THREADS (MEMPERF_NR_CONTEXTS - 2048)

#define NR_LISTED_LEAVES 4096
#define NR_SLOTS 4096
#define NR_SAMPLES 16

struct segment {
	struct tally tally;  /* for it and its children, if they cannot open the board */
	uint32_t pid;	     /* in its own pid namespace */
	uint32_t procfs_pid; /* in the recorder's; 0 if the segment came by the socket */
	uint32_t parent_pid;
	uint32_t nr_slots; /* none at or past this has been used */
	uint32_t nr_contexts;
	uint32_t nr_unseen_threads; /* found no free slot */
	uint32_t nr_forks;
	uint32_t nr_leaves;	  /* may be more than are listed */
	uint32_t is_forked;	  /* it has not called exec() since */
	uint32_t map_is_partial;  /* blocks are missing from it, for want of room */
	uint32_t aligned_classes; /* a bit for each size class in which it asked for alignment */
	uint32_t trace_wanted_of; /* recorder: the tid that is to fill in @trace_start */
	uint64_t cookie;	  /* with the pid, names this image to the module */
	uint64_t peak_resident_bytes; /* 0: not known */
	struct image image;
	uint32_t leaves[NR_LISTED_LEAVES]; /* indexes into the map's directory */
	uint8_t sample_use[NR_SAMPLES], trace_start_use;
	uint8_t slot_use[NR_SLOTS];
	struct memperf_context contexts[MEMPERF_NR_CONTEXTS]; /* a copy of the agent's own */
	struct context_totals totals[MEMPERF_NR_CONTEXTS / 2];
	struct stack_sample samples[NR_SAMPLES], trace_start;
	/* Last: short of room, the agent maps only some slots, and no log. */
	struct slot slots[NR_SLOTS];
	struct call_log log;
};

static inline struct context_totals *totals_of(struct segment *segment, unsigned int context)
{
	return &segment->totals[context % MEMPERF_NR_CONTEXTS / 2];
}

#endif
