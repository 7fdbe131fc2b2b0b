// SPDX-License-Identifier: GPL-2.0
/* memperf doctor: tries each source, and says how to get those that are missing. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "doctor/selftest.h"
#include "kernel/pmu_events.h"
#include "kernel/timer.h"
#include "report/words.h"

static const char usage[] =
	"Usage: memperf doctor [--selftest]\n"
	"\n"
	"Says which of memperf's sources work on this machine, for this user, and how to\n"
	"get those that are missing.\n"
	"\n"
	"      --selftest  also run workloads with known answers through memperf.ko\n"
	"  -h, --help      print this help\n"
	"\n"
	"Example: sudo memperf doctor --selftest\n";

static void print_source(const char *source, const char *state, const char *detail)
{
	printf("%-9s %-8s %s\n", source, state, detail);
}

static bool examine_agent(void)
{
	struct worksheet sheet = { .id = WORKLOAD_NOTHING, .cpus = { -1, -1 } };
	struct workload workload;
	char *error = workload_prepare(&workload, &sheet) ?: workload_run(&workload, &sheet);
	char *allocator, *detail;

	if (error) {
		print_source("agent", "missing", error);
		free(error);
		return false;
	}
	/* An allocator that the agent does not know goes by its file's name. */
	allocator = printable(workload.allocator);
	detail = xasprintf("it followed the calls of a test process to %s", allocator);
	print_source("agent", "works", detail);
	free(detail);
	free(allocator);
	return true;
}

/* That of another pid namespace has other processes under our numbers. */
static bool procfs_is_ours(void)
{
	char pid[16] = "";

	return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 &&
	       strtol(pid, NULL, 10) == getpid();
}

static void examine_procfs(void)
{
	static const struct {
		const char *path;
		const char *loss;
	} files[] = {
		{ "/proc/thread-self/schedstat",
		  "no time spent waiting for a CPU: use a kernel with CONFIG_SCHED_INFO" },
		{ "/proc/thread-self/syscall",
		  "it does not say what a thread is blocked in: run outside this sandbox" },
		{ "/proc/thread-self/children",
		  "child processes without the agent are not found: use a kernel with CONFIG_PROC_CHILDREN" },
	};

	if (!procfs_is_ours()) {
		print_source("procfs", "missing",
			     "/proc is not that of this pid namespace: mount -t proc proc /proc");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (access(files[i].path, R_OK)) {
			print_source("procfs", "limited", files[i].loss);
			return;
		}
	}
	print_source("procfs", "works", "faults, system time, run-queue and blocked time");
}

static void examine_timer(void)
{
	struct timer *timer = NULL;
	int err = timer_open(getpid(), &timer);

	if (err)
		print_source("timer", "missing", timer_explain(err));
	else if (timer_sees_kernel(timer))
		print_source("timer", "works", "it samples user and kernel mode");
	else
		print_source(
			"timer", "limited",
			"it samples user mode only; 'sysctl kernel.perf_event_paranoid=1' adds kernel mode");
	timer_close(timer);
}

static void print_event(const struct memperf_event *event, const struct memperf_event_state *state)
{
	static const char *const roles[MEMPERF_NR_ROLES] = {
		[MEMPERF_ROLE_IBS_OP] = "ops",
		[MEMPERF_ROLE_LOADS] = "load latency",
		[MEMPERF_ROLE_STORES] = "stores",
		[MEMPERF_ROLE_L1_MISS] = "L1 misses",
		[MEMPERF_ROLE_L2_MISS] = "L2 misses",
		[MEMPERF_ROLE_L3_MISS] = "L3 misses",
		[MEMPERF_ROLE_HITM] = "HITM",
		[MEMPERF_ROLE_LOAD_TLB_MISS] = "load TLB misses",
		[MEMPERF_ROLE_STORE_TLB_MISS] = "store TLB misses",
	};
	const char *const *pmu = pmu_names;

	while (*pmu && pmu_type(PMU_DEVICES, *pmu) != event->pmu_type)
		pmu++;
	printf("  %-8s %-16s %#07x  ", *pmu ?: "?", roles[event->role], event->config);
	if (!state->error)
		printf("1 in %u\n", state->period);
	else if (state->error == ENODATA)
		puts("not available: this core gives it only to a group of events");
	else
		printf("refused: %s\n", strerror(state->error));
}

static void print_hardware(const struct module_session *session)
{
	const char *missing = pmu_explain(session);

	if (missing)
		print_source("hardware", "missing", missing);
	else
		print_source(
			"hardware", "works",
			"these events started; 'memperf doctor --selftest' checks their samples");
	for (unsigned int i = 0; i < session->nr_events; i++)
		print_event(&session->events[i], &session->states[i]);
}

/* Returns whether the module works. If so, @client is open and @probe says which events start. */
static bool examine_module(struct module_client *client, struct module_session *probe)
{
	int err = pmu_start_best(client, probe, getpid());
	char *detail;

	if (err) {
		print_source("module", "missing", module_explain(client, err));
		pmu_choose_events(PMU_DEVICES, probe);
		print_source("hardware", "missing",
			     pmu_explain(probe) ?:
				     "the CPU can take samples, but only through the module");
		return false;
	}
	module_stop(client, probe);
	detail = xasprintf("its back end is %s", pmu_backend(probe));
	print_source("module", "works", detail);
	free(detail);
	print_hardware(probe);
	return true;
}

/* Every source but the agent is optional, so only the agent's absence is a failure. */
static bool examine(bool run_selftest)
{
	struct module_client client = {};
	struct module_session probe;
	bool healthy = examine_agent();
	bool has_module;

	examine_procfs();
	examine_timer();
	has_module = examine_module(&client, &probe);
	if (run_selftest && healthy && has_module) {
		putchar('\n');
		healthy = selftest(&client, &probe);
	} else if (run_selftest) {
		fflush(stdout);
		complain("the self-test needs the %s", healthy ? "module" : "agent");
		healthy = false;
	}
	module_close(&client);
	return healthy;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "selftest", no_argument, NULL, 's' },
		{ "workload", required_argument, NULL, 'w' },
		{},
	};
	bool run_selftest = false;
	int option;

	opterr = 0;
	for (int at = 1; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;
	     at = optind) {
		switch (option) {
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		case 's':
			run_selftest = true;
			break;
		case 'w':
			return workload_main(optarg);
		default:
			complain("doctor cannot take '%s'; see 'memperf doctor --help'", argv[at]);
			return EXIT_USAGE;
		}
	}
	if (optind < argc) {
		complain("doctor takes no arguments; see 'memperf doctor --help'");
		return EXIT_USAGE;
	}
	return examine(run_selftest) ? EXIT_SUCCESS : EXIT_FAILURE;
}
