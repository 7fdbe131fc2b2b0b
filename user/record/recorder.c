// SPDX-License-Identifier: GPL-2.0
/* Runs the command, and each source at its own pace. */
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "calibrate/calibration.h"
#include "profile/file.h"
#include "record/command/attach.h"
#include "record/command/launch.h"
#include "record/command/listener.h"
#include "record/command/output_name.h"
#include "record/heap/census.h"
#include "record/recorder.h"
#include "record/source/module.h"
#include "record/source/timer.h"
#include "record/symbols/symbols.h"
#include "record/task/follow.h"
#include "record/task/poll.h"
#include "record/task/procfs.h"
#include "record/task/timeline.h"

/* Short runs need their samples soon; long ones have enough. */
#define EARLY_POLL_NS (500 * NSEC_PER_USEC)
#define EARLY_UNTIL_NS (300 * NSEC_PER_MSEC)
#define POLL_NS NSEC_PER_MSEC
#define LATE_POLL_NS (4 * NSEC_PER_MSEC)
#define LATE_FROM_NS (10 * NSEC_PER_SEC)
/* After a longer gap, as when both were stopped, one look says little about it. */
#define MAX_POLL_WEIGHT_NS (100 * NSEC_PER_MSEC)

#define SCAN_NS (4 * NSEC_PER_MSEC)
#define HARVEST_NS (20 * NSEC_PER_MSEC)
#define DRAIN_NS (100 * NSEC_PER_MSEC)
#define SAVE_NS NSEC_PER_SEC
/* With many threads a job's period grows, to keep it to this part of one CPU. */
#define JOB_CPU_DIVISOR 40

struct job {
	int64_t due_ns;
	int64_t cpu_at_start_ns;
};

struct recorder {
	struct profile *profile;
	struct record_result result;
	struct profile_writer *writer;
	struct listener listener;
	struct launch launch; /* if attached, only its pid and the descriptor that tells the end */
	bool attached;
	struct timer *timer;
	struct tasks tasks;
	struct stacks stacks;
	struct timeline_counters counters;
	int64_t start_ns;
	int64_t interval_ns, interval_end_ns;
	struct job poll, scan, harvest, census, drain, save;
};

static bool job_begin(const struct recorder *recorder, struct job *job)
{
	if (recorder->tasks.now_ns < job->due_ns)
		return false;
	job->cpu_at_start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return true;
}

static void job_end(const struct recorder *recorder, struct job *job, int64_t period_ns)
{
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - job->cpu_at_start_ns;

	if (period_ns < cost_ns * JOB_CPU_DIVISOR)
		period_ns = cost_ns * JOB_CPU_DIVISOR;
	/* Jittered, so as not to beat with the program's own rhythm. */
	job->due_ns = recorder->tasks.now_ns + (int64_t)((0.5 + drand48()) * (double)period_ns);
}

static void save(struct recorder *recorder)
{
	recorder->profile->run.rows->wall_ns = recorder->tasks.now_ns;
	if (!recorder->writer)
		return;
	free(recorder->result.save_error);
	recorder->result.save_error = profile_writer_save(recorder->writer, recorder->profile);
}

static void take_segments(struct recorder *recorder)
{
	struct segment *segment;
	pid_t pid;

	while ((segment = listener_receive(&recorder->listener, &pid)))
		follow_segment(&recorder->stacks, pid, segment);
}

static void take_samples(struct recorder *recorder)
{
	if (recorder->timer)
		places_collect(&recorder->stacks, recorder->timer);
	for_each_process(process, &recorder->tasks)
		if (process->segment)
			stacks_collect(&recorder->stacks, process);
}

/* Waking up is most of the recorder's cost, and the timer does most of the polls' work. */
static int64_t poll_period_ns(const struct recorder *recorder, int64_t now_ns)
{
	if (now_ns >= LATE_FROM_NS)
		return LATE_POLL_NS;
	return (now_ns < EARLY_UNTIL_NS ? EARLY_POLL_NS : POLL_NS) * (recorder->timer ? 2 : 1);
}

static void poll_now(struct recorder *recorder, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - recorder->tasks.now_ns;

	recorder->tasks.now_ns = now_ns;
	follow_threads(&recorder->stacks);
	job_begin(recorder, &recorder->poll);
	poll_threads(&recorder->tasks,
		     elapsed_ns < MAX_POLL_WEIGHT_NS ? elapsed_ns : MAX_POLL_WEIGHT_NS,
		     stacks_period_ns(&recorder->stacks));
	job_end(recorder, &recorder->poll, poll_period_ns(recorder, now_ns));
}

static void close_interval(struct recorder *recorder)
{
	timeline_close_interval(&recorder->tasks, &recorder->interval_ns);
	timeline_counters_read(&recorder->counters, recorder->profile);
}

static void run_jobs(struct recorder *recorder)
{
	take_samples(recorder);
	if (job_begin(recorder, &recorder->scan)) {
		follow_scan(&recorder->stacks, false);
		job_end(recorder, &recorder->scan, SCAN_NS);
	} else {
		follow_scan(&recorder->stacks, true);
	}
	if (job_begin(recorder, &recorder->harvest)) {
		follow_harvest(&recorder->stacks);
		stacks_find_allocators(&recorder->stacks);
		job_end(recorder, &recorder->harvest, HARVEST_NS);
		if (recorder->tasks.now_ns >= recorder->interval_end_ns) {
			close_interval(recorder);
			recorder->interval_end_ns += recorder->interval_ns;
		}
	}
	if (job_begin(recorder, &recorder->census)) {
		census_update(&recorder->tasks);
		job_end(recorder, &recorder->census, HARVEST_NS);
	}
	if (job_begin(recorder, &recorder->drain)) {
		/* Rows from an image whose segment is still in the socket would have no process. */
		if (!recorder->attached)
			take_segments(recorder);
		module_source_collect(recorder->tasks.module, &recorder->stacks);
		job_end(recorder, &recorder->drain, DRAIN_NS);
	}
	if (job_begin(recorder, &recorder->save)) {
		save(recorder);
		job_end(recorder, &recorder->save, SAVE_NS);
	}
}

/* Polls happen on the clock alone: one prompted by the program would see a biased moment. */
static void watch(struct recorder *recorder)
{
	struct pollfd fds[] = { { recorder->launch.signals, POLLIN, 0 },
				{ recorder->listener.fd, POLLIN, 0 } };

	for (;;) {
		int64_t wait_ns = recorder->start_ns + recorder->poll.due_ns - monotonic_ns();
		int64_t now_ns;

		if (wait_ns < 0)
			wait_ns = 0;
		ppoll(fds, ARRAY_SIZE(fds),
		      &(struct timespec){ wait_ns / NSEC_PER_SEC, wait_ns % NSEC_PER_SEC }, NULL);
		now_ns = monotonic_ns() - recorder->start_ns;
		if (fds[0].revents && (recorder->attached || launch_has_ended(&recorder->launch))) {
			recorder->tasks.now_ns = now_ns;
			return;
		}
		if (fds[1].revents || recorder->listener.pending.nr)
			take_segments(recorder);
		if (now_ns >= recorder->poll.due_ns) {
			poll_now(recorder, now_ns);
			run_jobs(recorder);
		}
	}
}

static void finish(struct recorder *recorder)
{
	if (!recorder->attached)
		take_segments(recorder);
	take_samples(recorder);
	follow_scan(&recorder->stacks, false);
	for_each_process(process, &recorder->tasks)
		recorder->result.nr_running +=
			!recorder->attached && process->pid != recorder->launch.pid;
	follow_end_all(&recorder->stacks);
	close_interval(recorder);
	recorder->profile->run.rows->wait_status =
		recorder->attached ? 0 : launch_reap(&recorder->launch);
	symbols_resolve(recorder->profile);
	if (recorder->writer)
		profile_writer_wait_for_readers(recorder->writer);
	save(recorder);
}

static void describe_run(struct profile *profile, const struct record_options *options)
{
	struct run_row run = {
		.memperf_version = MEMPERF_VERSION,
		.started = time(NULL),
		.wait_status = NONE,
		.attached = !options->argv,
		.thp_mode = procfs_thp_mode(profile),
		.agent_fast_calls = AGENT_FAST_PATH_CALLS,
		.agent_slow_calls = AGENT_SLOW_PATH_CALLS,
	};
	struct utsname machine;
	cpu_set_t cpus;

	uname(&machine);
	run.host = profile_string(profile, machine.nodename, SIZE_MAX);
	run.nr_cpus = sched_getaffinity(options->pid, sizeof(cpus), &cpus) ?
			      sysconf(_SC_NPROCESSORS_ONLN) :
			      CPU_COUNT(&cpus);
	*add_row(&profile->run) = run;
	*add_row(&profile->calibration) = calibration_get();
	for (char **argv = options->argv; argv && *argv; argv++)
		add_row(&profile->arguments)->text = profile_string(profile, *argv, SIZE_MAX);
}

static char *open_output(struct recorder *recorder, const struct record_options *options)
{
	char *error, *message;

	if (options->output && !strcmp(options->output, "/dev/null"))
		return NULL;
	error = output_name(options->output, recorder->profile, recorder->launch.pid,
			    &recorder->result.path);
	if (error)
		return error;
	error = profile_writer_open(recorder->result.path, &recorder->writer);
	message = error ? xasprintf("cannot write %s: %s", recorder->result.path, error) : NULL;
	free(error);
	return message;
}

static char *start_timer(struct recorder *recorder, enum source source)
{
	struct run_row *run = recorder->profile->run.rows;
	int err;

	if (source == SOURCE_NONE) {
		run->timer_missing = "the timer was turned off by '--source none'";
		return NULL;
	}
	err = recorder->attached ? timer_attach(&recorder->tasks, &recorder->timer) :
				   timer_open(recorder->launch.pid, &recorder->timer);
	if (err) {
		run->timer_missing = timer_explain(err);
		return source == SOURCE_TIMER ? concat("no timer: ", run->timer_missing, NULL) :
						NULL;
	}
	run->timer_mode = timer_sees_kernel(recorder->timer) ? TIMER_KERNEL : TIMER_USER;
	run->timer_period_ns = TIMER_PERIOD_NS;
	return NULL;
}

static char *start_module(struct recorder *recorder, enum source source)
{
	if (source < SOURCE_MODULE)
		return NULL;
	recorder->tasks.module = module_source_start(recorder->profile, recorder->launch.pid);
	if (recorder->tasks.module || source == SOURCE_AUTO)
		return NULL;
	return concat("no module: ", recorder->profile->run.rows->module_missing, NULL);
}

static char *start_command(struct recorder *recorder, const char *name)
{
	process_add(&recorder->tasks, recorder->launch.pid, 0, false);
	recorder->start_ns = monotonic_ns();
	recorder->result.exec_errno = -launch_exec(&recorder->launch);
	if (recorder->result.exec_errno)
		return xasprintf("cannot run %s: %s", name, strerror(recorder->result.exec_errno));
	return NULL;
}

static char *prepare_child(struct recorder *recorder, char **argv)
{
	char *agent = agent_path(), *error = NULL;
	int err = listener_open(&recorder->listener);

	if (!agent)
		error = xstrdup(
			"libmemperf-agent.so is neither beside memperf-run nor in ../lib/memperf");
	else if (strpbrk(agent, ": "))
		error = xasprintf("cannot preload %s: its path has a space or a colon", agent);
	else if (err)
		error = xasprintf("cannot open a socket for the agent: %s", strerror(-err));
	else if ((err = launch_prepare(&recorder->launch, argv, agent,
				       &recorder->listener.session)))
		error = xasprintf("cannot start a process: %s", strerror(-err));
	free(agent);
	return error;
}

static char *start_sources(struct recorder *recorder, const struct record_options *options)
{
	char *error = open_output(recorder, options);

	error = error ?: start_timer(recorder, options->source);
	error = error ?: start_module(recorder, options->source);
	/* Without the timer, perf_event_open() is unwanted, denied or deadly. */
	if (!error && recorder->timer)
		timeline_counters_open(&recorder->counters, &recorder->tasks, recorder->launch.pid);
	return error;
}

static char *run(struct recorder *recorder, const struct record_options *options)
{
	char *error = start_sources(recorder, options);

	error = error ?: start_command(recorder, options->argv[0]);
	if (error) {
		follow_end_all(&recorder->stacks);
		launch_reap(&recorder->launch);
		return error;
	}
	watch(recorder);
	finish(recorder);
	return NULL;
}

static char *attach(struct recorder *recorder, const struct record_options *options)
{
	int err = attach_describe(options->pid, recorder->profile);
	char *error;

	recorder->launch.pid = options->pid;
	recorder->launch.signals = err ?: attach_watch(options->pid, options->duration_ns);
	if (recorder->launch.signals < 0)
		return xasprintf("cannot watch process %d: %s", options->pid,
				 strerror(-recorder->launch.signals));
	attach_tasks(&recorder->tasks, options->pid);
	error = start_sources(recorder, options);
	if (error) {
		follow_end_all(&recorder->stacks);
		return error;
	}
	follow_scan(&recorder->stacks, false);
	recorder->start_ns = monotonic_ns();
	watch(recorder);
	finish(recorder);
	return NULL;
}

struct record_result record(const struct record_options *options, struct profile *profile)
{
	struct recorder recorder = {
		.profile = profile,
		.attached = !options->argv,
		.listener.fd = -1,
		.tasks.profile = profile,
		.stacks.tasks = &recorder.tasks,
		.interval_ns = FIRST_INTERVAL_NS,
		.interval_end_ns = FIRST_INTERVAL_NS,
	};

	srand48(monotonic_ns());
	describe_run(profile, options);
	if (recorder.attached)
		recorder.result.error = attach(&recorder, options);
	else
		recorder.result.error =
			prepare_child(&recorder, options->argv) ?: run(&recorder, options);

	if (recorder.writer)
		profile_writer_close(recorder.writer);
	timeline_counters_close(&recorder.counters);
	timer_close(recorder.timer);
	module_source_close(recorder.tasks.module);
	listener_close(&recorder.listener);
	stacks_free(&recorder.stacks);
	free(recorder.tasks.rows.rows);
	return recorder.result;
}
