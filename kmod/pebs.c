// SPDX-License-Identifier: GPL-2.0
/* Intel PEBS: a counter for each event and task. A hybrid machine lists each event once a PMU. */
#include "classify.h"
#include "session.h"

#define EVENT_CODE(config) ((config)&0xff)
#define EVENT_MEM_TRANS_RETIRED 0xcd
#define EVENT_MEM_FIRST 0xd0
#define EVENT_MEM_LAST 0xd4
#define ATOM_LOAD_LATENCY 0x05d0

/* From this latency on, a load has missed L2 or nearly so, and is about as rare. */
#define RARE_LOAD_CYCLES 30
/* The least threshold that the hardware takes. */
#define MIN_LATENCY_CYCLES 3U

/* Rows add up samples, not events, so all events that share a class have one period. */
#define MISS_PERIOD 200003

struct role {
	u32 classes;
	/* Gives at most 1000 samples a second, at the highest rate that a core sustains. Prime. */
	u32 period;
};

static const struct role roles[MEMPERF_NR_ROLES] = {
	[MEMPERF_ROLE_LOADS] = { MEMPERF_IS(LOAD), 10000019 },
	[MEMPERF_ROLE_STORES] = { MEMPERF_IS(STORE) | MEMPERF_SAMPLE_WRITES, 4000037 },
	[MEMPERF_ROLE_L1_MISS] = { MEMPERF_IS(L1_MISS), 1000003 },
	[MEMPERF_ROLE_L2_MISS] = { MEMPERF_IS(L2_MISS), 400009 },
	[MEMPERF_ROLE_L3_MISS] = { MEMPERF_IS(L3_MISS), MISS_PERIOD },
	[MEMPERF_ROLE_HITM] = { MEMPERF_IS(HITM), MISS_PERIOD },
	[MEMPERF_ROLE_LOAD_TLB_MISS] = { MEMPERF_IS(TLB_MISS), MISS_PERIOD },
	[MEMPERF_ROLE_STORE_TLB_MISS] = { MEMPERF_IS(TLB_MISS) | MEMPERF_SAMPLE_WRITES,
					  MISS_PERIOD },
};

static const char *const pmu_names[] = { "cpu", "cpu_core", "cpu_atom", NULL };

static u32 classes_from_source(const struct memperf_counter *counter, u64 data_src)
{
	u32 classes = memperf_classify_pebs(data_src);
	/* The event for HITM sees only the core's own socket. */
	u32 remote_hitm = classes & MEMPERF_IS(L3_MISS) ? classes & MEMPERF_IS(HITM) : 0;

	return (classes & counter->source_classes) | remote_hitm;
}

static void record_sample(struct perf_event *event, const struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	struct memperf_counter *counter = event->overflow_handler_context;
	struct memperf_session *session = counter->session;
	struct memperf_image *image = memperf_images_find(&session->images, current->mm);
	struct memperf_sample sample = { .classes = counter->own_classes };

	memperf_count_hardware_sample(session, event);
	if (!image && memperf_images_full(&session->images)) {
		memperf_count(session, MEMPERF_COUNT_DROPPED);
		return;
	}
	if (!image || !memperf_read_hardware_sample(data, regs, &sample)) {
		memperf_count(session, MEMPERF_COUNT_FILTERED);
		return;
	}
	if (counter->source_classes && data->sample_flags & PERF_SAMPLE_DATA_SRC)
		sample.classes |= classes_from_source(counter, data->data_src.val);
	memperf_read_latency(data, &sample);
	memperf_submit_hardware(session, image, sample);
}

static void handle_sample(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	u64 entered_ns = memperf_handler_enter();

	record_sample(event, data, regs);
	memperf_handler_exit(entered_ns);
}

static int pebs_check(const struct memperf_event *event, struct netlink_ext_ack *extack)
{
	u32 code = EVENT_CODE(event->config);

	if (event->config > U16_MAX || (code != EVENT_MEM_TRANS_RETIRED &&
					(code < EVENT_MEM_FIRST || code > EVENT_MEM_LAST))) {
		NL_SET_ERR_MSG(extack, "config is not a memory event");
		return -EINVAL;
	}
	if (event->min_latency > (event->role == MEMPERF_ROLE_LOADS ? U16_MAX : 0)) {
		NL_SET_ERR_MSG(extack, "min_latency is for loads only, and at most 65535");
		return -EINVAL;
	}
	if (event->period && event->period < MEMPERF_PEBS_MIN_PERIOD) {
		NL_SET_ERR_MSG(extack, "the PEBS period is too short");
		return -ERANGE;
	}
	return 0;
}

/* The other events leave a count of transactional cycles, or nothing, in the weight. */
static bool measures_latency(const struct memperf_event *event)
{
	return event->role == MEMPERF_ROLE_LOADS &&
	       (EVENT_CODE(event->config) == EVENT_MEM_TRANS_RETIRED ||
		event->config == ATOM_LOAD_LATENCY);
}

static u32 default_period(const struct memperf_event *event)
{
	if (measures_latency(event) && event->min_latency >= RARE_LOAD_CYCLES)
		return MISS_PERIOD;
	return roles[event->role].period;
}

/*
 * Loads start last, and get the classes that no other event counts in loads. Stores
 * get none: their period is far longer, so their misses would weigh too little.
 */
static u32 source_classes(const struct memperf_counter *counter)
{
	const struct memperf_session *session = counter->session;
	u32 classes = ~0U;

	if (counter->event.role != MEMPERF_ROLE_LOADS)
		return 0;
	for (u32 i = 0; i < session->nr_events; i++) {
		const struct memperf_counter *other = &session->events[i];

		if (other->running && other->event.pmu_type == counter->event.pmu_type &&
		    !(other->own_classes & MEMPERF_SAMPLE_WRITES))
			classes &= ~other->own_classes;
	}
	return classes;
}

static int pebs_start(struct memperf_counter *counter, const struct memperf_threads *threads)
{
	struct memperf_event *event = &counter->event;
	struct perf_event_attr attr = {
		.type = event->pmu_type,
		.size = sizeof(attr),
		.config = event->config,
		.config1 =
			measures_latency(event) ? max(event->min_latency, MIN_LATENCY_CYCLES) : 0,
		.sample_period = event->period ?: default_period(event),
		.sample_type = PERF_SAMPLE_ADDR,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
		/* Level 3 wants counter 0 on Golden Cove, where load latency cannot run. */
		.precise_ip = 2,
		/* Otherwise records are batched, and all but the last bypass the handler. */
		.wakeup_events = 1,
	};
	int err;

	event->period = attr.sample_period;
	counter->own_classes = roles[event->role].classes;
	counter->source_classes = source_classes(counter);
	if (counter->source_classes)
		attr.sample_type |= PERF_SAMPLE_DATA_SRC;
	if (measures_latency(event))
		attr.sample_type |= PERF_SAMPLE_WEIGHT_STRUCT;

	err = memperf_check_pmu(&attr, -1, current, pmu_names);
	return err ?: memperf_task_counters_start(counter, &attr, threads, handle_sample);
}

struct memperf_sampler memperf_pebs_sampler = {
	.check = pebs_check,
	.start = pebs_start,
	.stop = memperf_task_counters_stop,
	.read_times = memperf_task_counters_read_times,
};
