// SPDX-License-Identifier: GPL-2.0
/* Moves what a segment has counted into the profile, and paces the probes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "record/task/allocator.h"
#include "record/task/harvest.h"
#include "record/task/procfs.h"

/* More than any counter can gain between two harvests; the sum of many cannot overflow. */
#define MAX_GAIN (1LL << 44)

/* A probe costs about as much as a fault, so this adds a sixteenth to the time in faults. */
#define FAULTS_PER_PROBE 16
#define MIN_PROBES_PER_SECOND 300
#define MAX_PROBES_PER_SECOND 20000
#define MIN_PROBE_PERIOD 4099.0 /* a page, but not in step with one */
#define MAX_PROBE_PERIOD 1e12

_Static_assert(SMALL_OBJECT_BYTES == MEMPERF_SMALL_MAX,
	       "the model reads profiles by this, so a change needs a new format");

#define terminate(buffer) ((buffer)[sizeof(buffer) - 1] = '\0')

static void copy_image(struct process *process)
{
	struct image *image = &process->image;

	*image = process->segment->image;
	terminate(image->name);
	terminate(image->allocator);
	terminate(image->allocator_version);
	terminate(image->allocator_path);
	terminate(image->settings);
}

static void note_settings(struct tasks *tasks, struct process *process)
{
	char *settings = allocator_settings(&process->image);

	process_row(tasks, process)->settings = profile_string(tasks->profile, settings, SIZE_MAX);
	free(settings);
}

void agent_attach(struct tasks *tasks, struct process *process, struct segment *segment)
{
	struct process_row *row = process_row(tasks, process);
	struct profile *profile = tasks->profile;
	const struct image *image = &process->image;

	if (process->has_stand_in)
		munmap(process->segment, sizeof(*segment));
	process->has_stand_in = false;
	process->segment = segment;
	copy_image(process);
	process->heap = (struct remote_heap){ process->pid, segment, image->map_directory, { 0 } };
	row->is_forked = row->pid != NONE && READ_ONCE(segment->is_forked);
	if (row->allocator)
		return; /* a shared row keeps its first description */
	if (row->pid != NONE)
		row->name = profile_string(profile, image->name, SIZE_MAX);
	row->allocator = profile_string(profile, image->allocator, SIZE_MAX);
	row->allocator_version = allocator_version(profile, image);
	row->obstacle = OBSTACLE_UNKNOWN;
	row->own_malloc = !!image->own_malloc;
	row->probed = !!image->can_probe;
	note_settings(tasks, process);
}

/*
 * A forked child that has no segment yet runs the same program as its parent, and has the same
 * heap. @copy is an empty segment, which stands in for its own.
 */
void agent_inherit(struct tasks *tasks, struct process *child, const struct process *parent,
		   struct segment *copy)
{
	const struct segment *segment = parent->segment;

	copy->pid = child->pid;
	copy->cookie = segment->cookie;
	copy->map_is_partial = segment->map_is_partial;
	copy->image = segment->image;
	copy->nr_leaves = READ_ONCE(segment->nr_leaves);
	copy->nr_leaves = MIN(copy->nr_leaves, NR_LISTED_LEAVES);
	copy->nr_contexts = READ_ONCE(segment->nr_contexts);
	copy->nr_contexts = MIN(copy->nr_contexts, MEMPERF_NR_CONTEXTS);
	memcpy(copy->leaves, segment->leaves, copy->nr_leaves * sizeof(*copy->leaves));
	memcpy(copy->contexts, segment->contexts, copy->nr_contexts * sizeof(*copy->contexts));
	agent_attach(tasks, child, copy);
	child->has_stand_in = true;
}

static uint8_t *slot_use(const struct task *task)
{
	struct segment *segment = task->process->segment;

	return &segment->slot_use[task->slot - segment->slots];
}

/* The process may be in a pid namespace of its own. */
static pid_t tid_of(const struct process *process, const struct slot *slot)
{
	pid_t tid = (pid_t)(READ_ONCE(slot->tid) & INT32_MAX);
	pid_t pid = (pid_t)READ_ONCE(process->segment->pid);

	if (tid == pid)
		return process->pid;
	return pid == process->pid ? tid : procfs_outer_tid(process, tid) ?: tid;
}

void agent_find_threads(struct tasks *tasks, struct process *process)
{
	struct segment *segment = process->segment;
	uint32_t nr_slots = READ_ONCE(segment->nr_slots);

	for (uint32_t index = 0; index < nr_slots && index < NR_SLOTS; index++) {
		struct slot *slot = &segment->slots[index];
		struct task *task;

		if (index == process->slot_tasks.nr)
			add_row(&process->slot_tasks);
		if (process->slot_tasks.rows[index] ||
		    load_acquire(&segment->slot_use[index]) < SLOT_LIVE)
			continue;
		task = task_get(tasks, process, tid_of(process, slot));
		if (task->slot)
			continue; /* the tid's last holder has yet to be found gone */
		task->slot = slot;
		task->harvested = aligned_alloc(_Alignof(struct slot), sizeof(*slot));
		if (!task->harvested)
			xmalloc_failed(sizeof(*slot));
		memset(task->harvested, 0, sizeof(*slot));
		task->harvest_ns = tasks->now_ns;
		process->slot_tasks.rows[index] = task;
	}
}

bool agent_thread_exited(const struct task *task)
{
	return task->slot && READ_ONCE(*slot_use(task)) == SLOT_EXITED;
}

/* What a counter has gained since it was last @seen. Nonsense counts as nothing. */
static int64_t gain(const uint64_t *counter, uint64_t *seen)
{
	uint64_t value = READ_ONCE(*counter);
	uint64_t gained = value - *seen;

	*seen = value;
	return gained < MAX_GAIN ? (int64_t)gained : 0;
}

static double estimate_gain(const double *estimate, double *seen)
{
	double value = READ_ONCE(*estimate);
	double gained = value - *seen;

	*seen = value;
	return fabs(gained) < MAX_GAIN ? gained : 0;
}

static int64_t plausible(int64_t value)
{
	return value > -(MAX_GAIN << 8) && value < MAX_GAIN << 8 ? value : 0;
}

static void harvest_calls(struct tasks *tasks, struct task *task)
{
	for (unsigned int type = 0; type < NR_CALL_TYPES; type++) {
		int64_t count = gain(&task->slot->counts[type], &task->harvested->counts[type]);
		const struct bulk_bytes *bulk;
		struct bulk_bytes *seen;
		struct call_row *row;

		if (!count)
			continue;
		row = task_call_row(tasks, task, type);
		row->count += count;
		if (!call_frees(row->kind) && type & CALL_REUSED)
			row->reused += count;
		task_slice(tasks, task)->calls += count;

		bulk = &task->slot->bulk[row->size_class][row->parallel];
		seen = &task->harvested->bulk[row->size_class][row->parallel];
		if (row->kind == CALL_CALLOC)
			row->zeroed_bytes += gain(&bulk->zeroed, &seen->zeroed);
		if (row->kind == CALL_REALLOC) {
			row->moved_bytes += gain(&bulk->moved, &seen->moved);
			row->grown_bytes += gain(&bulk->grown, &seen->grown);
		}
	}
}

/* Steers towards a rate of probes that suits the thread's rate of faults. */
static void pace_probes(const struct tasks *tasks, struct task *task)
{
	double seconds = (double)(tasks->now_ns - task->harvest_ns) / NSEC_PER_SEC;
	double faults = (double)(task->counted.faults - task->at_harvest.faults);
	double wanted = fmin(fmax(faults / FAULTS_PER_PROBE, MIN_PROBES_PER_SECOND * seconds),
			     MAX_PROBES_PER_SECOND * seconds);
	double done = (double)gain(&task->slot->probe_work, &task->harvested->probe_work);
	double old_period = (double)READ_ONCE(task->slot->probe_period);
	double ratio = (done + 0.5) / wanted;
	int64_t period;

	if (faults)
		WRITE_ONCE(task->slot->wants_probe_stack, true);
	if (wanted < 1 || (ratio > 0.5 && ratio < 2))
		return;
	period = (int64_t)fmin(fmax(old_period * ratio, MIN_PROBE_PERIOD), MAX_PROBE_PERIOD);
	if (period == (int64_t)old_period)
		return;
	WRITE_ONCE(task->slot->probe_period, period);
	/* The agent may overwrite this, which makes one probe come early or late. */
	WRITE_ONCE(task->slot->probe_countdown, (int64_t)(drand48() * (double)period));
}

static void harvest(struct tasks *tasks, struct task *task)
{
	const struct probe_totals *probes = &task->slot->probes;
	struct probe_totals *seen = &task->harvested->probes;
	struct thread_row *row = task_row(tasks, task);

	harvest_calls(tasks, task);
	row->inside_faults += fmax(0, estimate_gain(&probes->inside_faults, &seen->inside_faults));
	row->touched_pages += fmax(0, estimate_gain(&probes->touched_pages, &seen->touched_pages));
	row->probe_variance += fmax(0, estimate_gain(&probes->variance, &seen->variance));
	row->nr_paces += fmax(0, estimate_gain(&probes->nr_paces, &seen->nr_paces));
	row->pace += fmax(0, estimate_gain(&probes->pace, &seen->pace));
	/* One thread may free what another probed: only the process's sum means anything. */
	task->process->pending_pages += estimate_gain(&probes->pending_pages, &seen->pending_pages);
}

void agent_harvest_task(struct tasks *tasks, struct task *task)
{
	harvest(tasks, task);
	pace_probes(tasks, task);
}

/* Nonsense counts as nothing. */
static int64_t take_count(uint64_t *counter)
{
	uint64_t value =
		READ_ONCE(*counter) ? __atomic_exchange_n(counter, 0, __ATOMIC_RELAXED) : 0;

	return value < MAX_GAIN ? (int64_t)value : 0;
}

void agent_harvest_tally(struct tasks *tasks, struct tally *tally)
{
	struct run_row *run = tasks->profile->run.rows;

	for (unsigned int type = 0; type < NR_CALL_TYPES; type++) {
		struct task *task = READ_ONCE(tally->counts[type]) ? task_for_untimed(tasks) : NULL;
		int64_t count = task ? take_count(&tally->counts[type]) : 0;
		struct call_row *row;

		if (!count)
			continue;
		row = task_call_row(tasks, task, type);
		row->count = row->untimed = saturating_add(row->count, count);
		task_slice(tasks, task)->calls += count;
		task_row(tasks, task)->end_ns = tasks->now_ns;
	}
	run->untimed_bytes = saturating_add(run->untimed_bytes, take_count(&tally->bytes));
	run->nr_untimed_processes =
		saturating_add(run->nr_untimed_processes, take_count(&tally->nr_processes));
}

static void add_growth(int64_t *total, uint32_t *seen, uint32_t value)
{
	if (value > *seen) {
		*total += value - *seen;
		*seen = value;
	}
}

static int64_t past(int64_t nr, int64_t limit)
{
	return nr > limit ? nr - limit : 0;
}

void agent_harvest_process(struct tasks *tasks, struct process *process)
{
	struct process_row *row = process_row(tasks, process);
	const struct segment *segment = process->segment;
	int64_t live_bytes = process->live_bytes_of_gone;
	double pending = fmax(0, process->pending_pages);
	int64_t nr_contexts = READ_ONCE(segment->nr_contexts);

	for_each_task(task, process)
		if (task->slot)
			live_bytes = plausible(live_bytes +
					       plausible(READ_ONCE(task->slot->live_bytes)));
	/* Without the map, a free has no size. */
	if (READ_ONCE(segment->map_is_partial)) {
		row->map_is_partial = true;
		live_bytes = 0;
	}
	process->live_bytes = live_bytes > 0 ? live_bytes : 0;
	if (live_bytes > process->peak_live_bytes) {
		row->peak_live_bytes += live_bytes - process->peak_live_bytes;
		process->peak_live_bytes = live_bytes;
	}
	process_note_peak(tasks, process,
			  plausible((int64_t)READ_ONCE(segment->peak_resident_bytes)));
	row->pending_pages = fmax(0, row->pending_pages + pending - process->counted_pending_pages);
	process->counted_pending_pages = pending;
	add_growth(&row->nr_forks, &process->nr_forks, READ_ONCE(segment->nr_forks));
	add_growth(&row->nr_unseen_threads, &process->nr_unseen_threads,
		   READ_ONCE(segment->nr_unseen_threads));
	if (nr_contexts > row->nr_contexts && nr_contexts <= MEMPERF_NR_CONTEXTS) {
		row->nr_contexts = nr_contexts;
		row->nr_contexts_without_caller = past(nr_contexts, CONTEXTS_WITH_CALLERS);
		row->nr_contexts_without_thread = past(nr_contexts, CONTEXTS_WITH_THREADS);
	}
}

/* @reuse_slot: the thread is known to be gone, and its process goes on. */
void agent_release_task(struct tasks *tasks, struct task *task, bool reuse_slot)
{
	struct process *process = task->process;
	struct thread_usage usage = task->slot->usage;

	harvest(tasks, task);
	if (usage.cpu_ns)
		task_count(tasks, task,
			   &(struct task_counters){
				   .cpu_ns = plausible((int64_t)usage.cpu_ns),
				   .runqueue_ns = NONE,
				   .system_ns = plausible((int64_t)usage.system_ns),
				   .faults = plausible((int64_t)usage.faults),
			   });
	if (agent_thread_exited(task))
		task_row(tasks, task)->ending =
			task->slot->joined ? ENDED_JOINED : ENDED_UNPROMPTED;
	process->live_bytes_of_gone = plausible(process->live_bytes_of_gone +
						plausible(READ_ONCE(task->slot->live_bytes)));
	process->slot_tasks.rows[task->slot - process->segment->slots] = NULL;
	if (reuse_slot) {
		memset(task->slot, 0, sizeof(*task->slot));
		store_release(slot_use(task), SLOT_FREE);
	}
	free(task->harvested);
	task->slot = NULL;
}

void agent_detach(struct tasks *tasks, struct process *process)
{
	/* It may have entered a sandbox. */
	if (!READ_ONCE(process->segment->image.can_probe) &&
	    process_row(tasks, process)->pid != NONE)
		process_row(tasks, process)->probed = false;
	/* The program may have called mallopt(). */
	if (process_row(tasks, process)->pid != NONE) {
		copy_image(process);
		note_settings(tasks, process);
	}
	munmap(process->segment, sizeof(*process->segment));
	free(process->slot_tasks.rows);
	process->segment = NULL;
}
