// SPDX-License-Identifier: GPL-2.0
/* The module source: adds what memperf.ko has summed to the profile's regions and lines. */
#include "record/accesses.h"
#include "record/module.h"
#include "record/pmu_events.h"

/* Bounds the profile's size. A full table keeps its hotter half. */
#define MAX_REGIONS 8192
#define MAX_LINES 4096
/* Holds any frame's row. */
#define FRAME_BITS 17

struct module_source {
	struct module_client client;
	struct module_session session;
	struct stacks *stacks;
	struct index regions, lines;
	TABLE_OF(struct memperf_image_row) images; /* those in this drain */
	bool measures[NR_EVENTS];
	bool failed;
};

static const enum memperf_class classes[NR_EVENTS] = {
	[EVENT_FAULT] = MEMPERF_CLASS_FAULT,	   [EVENT_REFAULT] = MEMPERF_CLASS_REFAULT,
	[EVENT_L1_MISS] = MEMPERF_CLASS_L1_MISS,   [EVENT_L2_MISS] = MEMPERF_CLASS_L2_MISS,
	[EVENT_L3_MISS] = MEMPERF_CLASS_L3_MISS,   [EVENT_HITM] = MEMPERF_CLASS_HITM,
	[EVENT_TLB_MISS] = MEMPERF_CLASS_TLB_MISS,
};

struct module_source *module_source_start(struct profile *profile, pid_t pid)
{
	struct module_source *module = xcalloc(1, sizeof(*module));
	int err = pmu_start_best(&module->client, &module->session, pid);
	struct run_row *run = profile->run.rows;

	run->module_missing = profile_string(
		profile, err ? module_explain(&module->client, err) : pmu_explain(&module->session),
		SIZE_MAX);
	if (err) {
		free(module);
		return NULL;
	}
	run->module_backend = pmu_backend(&module->session);
	for (int event = 0; event < NR_EVENTS; event++)
		module->measures[event] = pmu_measures(&module->session, classes[event]);
	return module;
}

/* Pids are reused and outlive an exec, so an image with the agent is known by its cookie. */
static struct process *process_of(const struct module_source *module, struct memperf_image_id id)
{
	struct process *by_pid = process_find(module->stacks->tasks, (pid_t)id.pid);
	const struct memperf_image_row *found = NULL;

	for_each_row(image, &module->images)
		if (image->id.image == id.image)
			found = image;
	/* Its first samples came after this drain had passed the images, so it is running now. */
	if (!found)
		return by_pid;
	for_each_process(process, module->stacks->tasks)
		if (process->segment && found->cookie &&
		    READ_ONCE(process->segment->cookie) == found->cookie)
			return process;
	return by_pid && !by_pid->segment && !found->cookie ? by_pid : NULL;
}

/* With the address, tells regions apart. A page keeps its row whoever allocates in it. */
static int64_t region_key(const struct region_row *region)
{
	uint64_t frame = region->kind == REGION_PAGE ? 0 : region->frame + 1;
	uint64_t key = region->size;

	key = key * (MAX_PROCESS_ROWS + 2) + region->process;
	key = key * NR_REGION_KINDS + region->kind;
	return (int64_t)(key << FRAME_BITS | frame);
}

static void keep_hotter_half(struct module_source *module, struct profile *profile)
{
	sort_regions(profile->regions.rows, profile->regions.nr, sizeof(struct region_row));
	profile->regions.nr /= 2;
	index_free(&module->regions);
	for_each_row(region, &profile->regions)
		index_add(&module->regions, region_key(region), region->address,
			  region - profile->regions.rows);
}

static struct region_row *get_region(struct module_source *module, const struct region_row *wanted)
{
	struct profile *profile = module->stacks->tasks->profile;
	int64_t row = index_find(&module->regions, region_key(wanted), wanted->address);
	struct region_row *region;

	if (row != NONE)
		return &profile->regions.rows[row];
	if (profile->regions.nr >= MAX_REGIONS)
		keep_hotter_half(module, profile);
	index_add(&module->regions, region_key(wanted), wanted->address,
		  (int64_t)profile->regions.nr);
	region = add_row(&profile->regions);
	*region = *wanted;
	for (int event = 0; event < NR_EVENTS; event++)
		region->events[event] = module->measures[event] ? 0 : NONE;
	return region;
}

static void add_sums(struct module_source *module, struct memperf_image_id id, uint64_t context,
		     struct region_row wanted, const struct memperf_sums *sums)
{
	struct process *process = process_of(module, id);
	struct region_row *region;

	/* The extent of an object comes from a map that the target can write. */
	if (!process || wanted.address < 0 || wanted.size < 0)
		return;
	wanted.process = process->row;
	wanted.frame = context && process->segment ?
			       stacks_context_frame(module->stacks, process, context) :
			       NONE;
	region = get_region(module, &wanted);
	if (wanted.frame != NONE)
		region->frame = wanted.frame;
	for (int event = 0; event < NR_EVENTS; event++)
		if (module->measures[event])
			region->events[event] += sums->count[classes[event]];
}

/* With the address, tells lines apart. */
static int64_t line_key(const struct access_row *line)
{
	return (int64_t)((uint64_t)line->object << 16 ^ line->thread);
}

static int more_samples_first(const void *a, const void *b)
{
	const struct access_row *first = a, *second = b;

	return (first->nr_samples < second->nr_samples) - (first->nr_samples > second->nr_samples);
}

static void keep_hotter_lines(struct module_source *module, struct profile *profile)
{
	sort_rows(&profile->lines, more_samples_first);
	profile->lines.nr /= 2;
	index_free(&module->lines);
	for_each_row(line, &profile->lines)
		index_add(&module->lines, line_key(line), line->address,
			  line - profile->lines.rows);
}

static struct access_row *get_line(struct module_source *module, const struct access_row *wanted)
{
	struct profile *profile = module->stacks->tasks->profile;
	int64_t row = index_find(&module->lines, line_key(wanted), wanted->address);

	if (row != NONE)
		return &profile->lines.rows[row];
	if (profile->lines.nr >= MAX_LINES)
		keep_hotter_lines(module, profile);
	index_add(&module->lines, line_key(wanted), wanted->address, (int64_t)profile->lines.nr);
	*add_row(&profile->lines) = *wanted;
	return &profile->lines.rows[profile->lines.nr - 1];
}

/* The thread may have ended since the last drain, or be too new for procfs to have shown it. */
static int64_t thread_row_of(struct tasks *tasks, struct process *process, pid_t tid)
{
	const struct profile *profile = tasks->profile;

	if (!task_find(process, tid))
		for (int64_t row = (int64_t)profile->threads.nr - 1; row >= 0; row--)
			if (profile->threads.rows[row].tid == tid &&
			    profile->threads.rows[row].process == process->row)
				return row;
	return task_get(tasks, process, tid)->row;
}

static void add_line(struct module_source *module, const struct memperf_line_row *sums)
{
	struct process *process = process_of(module, sums->id);
	struct stacks *stacks = module->stacks;
	int64_t thread = process ? thread_row_of(stacks->tasks, process, (pid_t)sums->tid) : NONE;
	uint64_t used = sums->read_bytes | sums->written_bytes;
	struct access_row wanted, *line;

	if (thread == NONE || !used)
		return;
	wanted = access_of(stacks, process, thread, sums->ips[0],
			   sums->address + __builtin_ctzll(used));
	if (sums->context && process->segment)
		access_set_object(stacks, process, &wanted, sums->object, 0, sums->context);
	for (int event = EVENT_L1_MISS; event < NR_EVENTS; event++)
		wanted.events[event] = module->measures[event] ? 0 : NONE;

	line = get_line(module, &wanted);
	line->read_bytes |= (int64_t)sums->read_bytes;
	line->written_bytes |= (int64_t)sums->written_bytes;
	line->locked |= !!sums->sums.count[MEMPERF_CLASS_LOCKED];
	line->nr_samples += sums->sums.samples;
	for (int event = EVENT_L1_MISS; event < NR_EVENTS; event++)
		if (module->measures[event])
			line->events[event] += sums->sums.count[classes[event]];
}

static void take_row(enum memperf_table_id table, const union module_row *row, void *arg)
{
	struct module_source *module = arg;

	if (table == MEMPERF_TABLE_IMAGES)
		*add_row(&module->images) = row->image;
	else if (table == MEMPERF_TABLE_SITES)
		add_sums(module, row->site.id, row->site.context,
			 (struct region_row){ .kind = REGION_SITE }, &row->site.sums);
	else if (table == MEMPERF_TABLE_OBJECTS)
		add_sums(module, row->object.id, row->object.context,
			 (struct region_row){ .kind = REGION_BLOCK,
					      .address = (int64_t)row->object.start,
					      .size = (int64_t)row->object.size },
			 &row->object.sums);
	else if (table == MEMPERF_TABLE_PAGES)
		add_sums(module, row->page.id, row->page.context,
			 (struct region_row){ .kind = REGION_PAGE,
					      .address = (int64_t)row->page.address,
					      .size = PAGE_BYTES },
			 &row->page.sums);
	else if (table == MEMPERF_TABLE_LINES)
		add_line(module, &row->line);
}

void module_source_collect(struct module_source *module, struct stacks *stacks)
{
	struct profile *profile = stacks->tasks->profile;
	struct run_row *run = profile->run.rows;
	struct memperf_status status;

	if (!module || module->failed)
		return;
	module->stacks = stacks;
	module->images.nr = 0;
	module->failed = module_drain(&module->client, &module->session, take_row, module) ||
			 module_status(&module->client, &module->session, &status);
	if (module->failed) {
		run->module_missing = *add_row(&profile->strings) =
			concat("the module stopped answering: ", module->client.error, NULL);
		return;
	}
	run->module_samples = (int64_t)status.seen;
	run->module_dropped = (int64_t)status.dropped;
}

void module_source_close(struct module_source *module)
{
	if (!module)
		return;
	module_close(&module->client);
	index_free(&module->regions);
	index_free(&module->lines);
	free(module->images.rows);
	free(module);
}
