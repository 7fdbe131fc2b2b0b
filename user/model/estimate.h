/* SPDX-License-Identifier: GPL-2.0 */
/* One pass of the model, shared by its parts. Documentation/model.md has the reasoning. */
#ifndef MODEL_ESTIMATE_H
#define MODEL_ESTIMATE_H

#include "base/arithmetic.h"
#include "model/findings.h"

/* Where the evidence allows several readings: the kindest, the likeliest and the harshest. */
enum scenario {
	SCENARIO_LOW,
	SCENARIO_MID,
	SCENARIO_HIGH,
	NR_SCENARIOS
};

/* Standard deviations by which sampling may miscount, on either side. */
#define NOISE_DEVIATIONS 2

/* Where one thread's time went. */
struct account {
	const struct thread_row *row;
	struct slice_row total; /* wall time */
	double on_cpu;		/* share of its active time; the rest it was preempted */
	double program_spin;	/* share of its active time spent waiting for others */
	double fault_ns;	/* what one of its page faults cost */

	unsigned int
		remote_classes; /* a bit for each size class in which it freed others' blocks */

	double agent_ns;      /* wall time */
	double agent_code_ns; /* CPU time */
	double agent_calls;   /* what that would be with warm caches, in units of call_ns */

	/* CPU time inside calls, less page faults, in parts that do not overlap. */
	double code_ns;
	double lock_ns;
	double syscall_ns;
	/* Parts of @code_ns. */
	double block_stall_ns; /* waiting for the block that the call returns */
	double atomic_ns;

	/* Wall time that a well-behaved allocator would save it. Noise can make one negative. */
	double excess_ns[NR_CAUSES];
	double critical_ns; /* how much of the run's loss is this thread's */
};

/* An access sample of the timer, or a row of the hardware's, which has misses and no time. */
struct stall {
	const struct access_row *row;
	int64_t process;
	double ns; /* CPU time that it waited for memory */
	enum sharing sharing;
	enum cause cause;
	double avoidable; /* the share that is the allocator's fault */
	double blamed_ns;
};

struct stalls {
	struct stall *rows;
	size_t nr;
};

/* How much memory some samples range over. */
struct footprint {
	double lines;
	double pages;
};

/* Sums over the threads of one process. */
struct process_account {
	const struct process_row *row;
	double faults;
	double inside_faults;
	double touched_pages;
	double probe_variance;
	double syscall_ns;
	double share_ns;
	double zeroed_bytes;
	double allocations[NR_SIZE_CLASSES], aligned_calls[NR_SIZE_CLASSES];
	double frees;
	double remote_frees;

	/* unseen.c */
	bool calls_are_seen;
	bool is_judged; /* by its calls, or by samples alone */
	double cpu_ns, found_ns;
	double own_syscall_ns; /* the program's mapping and unmapping */

	double refaults; /* refaults.c */
	struct stalls stalls;
	struct footprint footprint;
};

struct estimate {
	const struct profile *profile;
	const struct calibration_row *costs;
	enum scenario scenario;
	TABLE_OF(struct account) threads;	    /* by row */
	TABLE_OF(struct process_account) processes; /* by row */
	TABLE_OF(struct stall) stalls;
	TABLE_OF(struct line_finding) lines;
};

/* What a pass comes to, in shares of the run. */
struct outcome {
	double lost;
	double overhead;
	double causes[NR_CAUSES];
};

/*
 * The middle value is the best guess, and the outer ones bound what has been seen
 * across allocators and machines. The comment at each use says what is uncertain.
 */
#define BY_SCENARIO(estimate, low, mid, high) \
	((const double[NR_SCENARIOS]){ low, mid, high }[(estimate)->scenario])

/* The time that one sample of a busy thread stands for. */
static inline double sample_gap_ns(const struct run_row *run)
{
	return run->timer_mode == TIMER_OFF ? ratio(run->poll_ns_squared, (double)run->wall_ns) :
					      (double)run->timer_period_ns;
}

/* A realloc() frees as well. */
static inline double steps_of(const struct call_row *calls)
{
	return calls->kind == CALL_REALLOC ? 2 : 1;
}

static inline double busy_ns(const struct slice_row *slice)
{
	return (double)slice->active_ns + (double)slice->lock_ns;
}

/* CPU time saved also saves the time spent queueing for it. */
static inline double wall_time(const struct account *thread, double cpu_ns)
{
	return ratio(cpu_ns, thread->on_cpu);
}

static inline double total_excess_ns(const struct account *thread)
{
	double sum = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		sum += thread->excess_ns[cause];
	return sum;
}

static inline double critical_ns_of(const struct account *thread, enum cause cause)
{
	double sum = 0;

	for (int each = 0; each < NR_CAUSES; each++)
		sum += fmax(0, thread->excess_ns[each]);
	return thread->critical_ns * ratio(fmax(0, thread->excess_ns[cause]), sum);
}

static inline struct process_account *process_of(const struct estimate *estimate,
						 const struct account *thread)
{
	return &estimate->processes.rows[thread->row->process];
}

/* What a nanosecond of a thread's CPU time is of the run, shared with those that ran beside it. */
static inline double share_of_run(const struct estimate *estimate, int64_t row)
{
	const struct account *thread = &estimate->threads.rows[row];

	return ratio(
		wall_time(thread, ratio((double)thread->total.share_ns, busy_ns(&thread->total))),
		(double)estimate->profile->run.rows->wall_ns);
}

/* verdict.c */
int larger_causes_first(const void *a, const void *b);

/* account.c */
void open_accounts(struct estimate *estimate);
void close_accounts(struct estimate *estimate);
double place_ns(const struct estimate *estimate, const struct thread_row *row, enum place place);

/* unseen.c */
void find_unseen(struct estimate *estimate);

/* baseline.c: what a well-behaved allocator would spend on all the calls of a row. */
double baseline_ns(const struct estimate *estimate, const struct call_row *calls);

/* One file a cause. Each fills in its excess_ns, and says why if it cannot be measured. */
void find_refaults(struct estimate *estimate);
const char *refaults_gap(const struct estimate *estimate);
void find_slow_calls(struct estimate *estimate);
void find_lock_wait(struct estimate *estimate);
void find_syscalls(struct estimate *estimate);

/* critical_path.c: by how much the run would be shorter. The second fills in critical_ns. */
double gain_without_agent(struct estimate *estimate);
double gain_without_agent_and_excess(struct estimate *estimate);

/* roles.c */
struct role {
	bool binds;	       /* the run cannot end before its work is done */
	bool counts;	       /* what it saves can shorten the run */
	bool sleeps_are_fixed; /* not a way of waiting for others */
};

struct role *assign_roles(const struct estimate *estimate);

/* accesses.c */
void find_accesses(const struct estimate *estimate, struct findings *findings);

/* regions.c */
void find_regions(const struct profile *profile, struct findings *findings);

/* details.c */
void find_details(const struct estimate *estimate, struct findings *findings);

#endif
