// SPDX-License-Identifier: GPL-2.0
/* Follows the machine's tasks from one refresh to the next. */
#include <math.h>
#include <pwd.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "calibrate/calibration.h"
#include "report/words.h"
#include "top/monitor.h"

struct scan {
	struct monitor *monitor;
	bool ends_interval;
	struct task_list found;
	struct id_list threads;
};

void monitor_note(struct monitor *monitor, const char *text)
{
	for_each_row(note, &monitor->notes)
		if (!strcmp(*note, text))
			return;
	*add_row(&monitor->notes) = xstrdup(text);
}

/* Each is asked for once, since the answer may come from the network. */
static const char *user_name(struct monitor *monitor, uid_t uid)
{
	const struct passwd *entry;
	char *name;

	for_each_row(user, &monitor->users)
		if (user->uid == uid)
			return user->name;
	entry = getpwuid(uid);
	name = entry ? printable(entry->pw_name) : xasprintf("%u", uid);
	*add_row(&monitor->users) = (struct known_user){ uid, name };
	return name;
}

static char *command_line(const struct top_task *task)
{
	if (task->process == task)
		return sample_command_line(task->pid);
	return xasprintf("{%s} %s", task->sample.stat.name, task->process->raw_name);
}

static void describe(struct monitor *monitor, struct top_task *task)
{
	char *line = monitor->selection.command_lines ? command_line(task) : NULL;
	const char *name = line ?: task->sample.stat.name;

	if (!task->raw_name || strcmp(task->raw_name, name) != 0) {
		free(task->raw_name);
		free(task->name);
		task->raw_name = xstrdup(name);
		task->name = printable(name);
	}
	free(line);
	task->state[0] = task->sample.stat.state;
	task->user = user_name(monitor, task->sample.uid);
}

static int by_ids(const void *a, const void *b)
{
	const struct top_task *first = *(struct top_task *const *)a;
	const struct top_task *second = *(struct top_task *const *)b;

	return first->pid - second->pid ?: first->tid - second->tid;
}

static struct top_task *find_task(const struct monitor *monitor, pid_t pid, pid_t tid)
{
	struct top_task wanted, *key = &wanted, **found;

	if (!monitor->all.tasks.nr)
		return NULL;
	wanted.pid = pid;
	wanted.tid = tid;
	found = bsearch(&key, monitor->all.tasks.rows, monitor->all.tasks.nr, sizeof(key), by_ids);
	return found ? *found : NULL;
}

static void free_task(struct monitor *monitor, struct top_task *task)
{
	counting_release(monitor, task);
	free(task->raw_name);
	free(task->name);
	free(task);
}

/* Reading it costs more than all the rest, and that of most processes stands still. */
static struct footprint footprint_of(const struct top_task *task, const struct task_sample *now)
{
	const struct task_sample *before = &task->sample;

	if (task->process != task)
		return task->process->sample.footprint;
	if (task->scan && now->stat.faults == before->stat.faults &&
	    now->rough_resident_pages == before->rough_resident_pages)
		return before->footprint;
	return sample_footprint(task->pid);
}

static void measure(struct monitor *monitor, struct top_task *task, const struct task_sample *now)
{
	task->activity = activity_between(&task->sample, now);
	if (task->process != task)
		activity_of_thread(&task->activity, &task->process->activity);
	counting_read(monitor, task);
	hint_update(&task->evidence, &task->activity, &now->footprint, monitor->fault_ns);
}

static void update(struct monitor *monitor, struct top_task *task, struct task_sample *now)
{
	/* Then all that it has ever done falls in this interval. */
	bool is_newborn = monitor->refresh_ns && now->start_ticks >= monitor->refresh_ticks;

	now->footprint = footprint_of(task, now);
	if (task->scan || is_newborn)
		measure(monitor, task, now);
	/* Another owner, or another program, may let us count. */
	if (now->uid != task->sample.uid || now->stat.initial_sp != task->sample.stat.initial_sp)
		task->refused = false;
	task->sample = *now;
}

static struct top_task *new_task(const struct monitor *monitor, pid_t pid, pid_t tid)
{
	struct top_task *task = xcalloc(1, sizeof(*task));

	task->pid = pid;
	task->tid = tid;
	task->sample.time_ns = monitor->refresh_ns;
	task->activity = activity_unknown();
	return task;
}

/* @process is NULL for a whole one. Returns NULL if the task is gone. */
static struct top_task *visit(struct scan *scan, pid_t pid, pid_t tid,
			      const struct top_task *process)
{
	struct monitor *monitor = scan->monitor;
	struct top_task *task = find_task(monitor, pid, tid);
	struct task_sample now;

	if (!sample_task(pid, tid, &now))
		return NULL;
	if (!task || !is_same_task(&task->sample, &now))
		task = new_task(monitor, pid, tid);
	task->process = process ?: task;
	if (scan->ends_interval || !task->scan)
		update(monitor, task, &now);
	describe(monitor, task);
	task->scan = monitor->nr_scans;
	*add_row(&scan->found.tasks) = task;
	return task;
}

static void visit_process(struct scan *scan, pid_t pid)
{
	const struct top_task *process = visit(scan, pid, WHOLE_PROCESS, NULL);

	if (!process || !scan->monitor->selection.threads)
		return;
	/* Listing takes five system calls. A main thread counts until the last one has ended. */
	if (process->sample.stat.nr_threads == 1) {
		visit(scan, pid, pid, process);
		return;
	}
	list_threads(&scan->threads, pid);
	for_each_row(tid, &scan->threads.ids)
		visit(scan, pid, *tid, process);
}

static void scan_tasks(struct monitor *monitor, bool ends_interval)
{
	struct scan scan = { .monitor = monitor, .ends_interval = ends_interval };
	struct id_list processes = { 0 };

	monitor->nr_scans++;
	list_processes(&processes);
	for_each_row(pid, &processes.ids)
		if (selects_pid(&monitor->selection, *pid))
			visit_process(&scan, *pid);
	for_each_row(task, &monitor->all.tasks)
		if ((*task)->scan != monitor->nr_scans)
			free_task(monitor, *task);
	free(monitor->all.tasks.rows);
	monitor->all = scan.found;
	free(scan.threads.ids.rows);
	free(processes.ids.rows);
	counting_assign(monitor);
}

void monitor_refresh(struct monitor *monitor)
{
	int64_t now_ns = monotonic_ns(), now_ticks = clock_ns(CLOCK_BOOTTIME) / tick_ns();

	scan_tasks(monitor, true);
	monitor->refresh_ns = now_ns;
	monitor->refresh_ticks = now_ticks;
}

void monitor_reselect(struct monitor *monitor)
{
	scan_tasks(monitor, false);
}

bool monitor_selects(const struct monitor *monitor, const struct top_task *task)
{
	const struct selection *selection = &monitor->selection;

	return selection->threads == (task->tid != WHOLE_PROCESS) &&
	       (!selection->user || task->sample.uid == selection->uid) &&
	       (!selection->name || strcasestr(task->raw_name, selection->name) ||
		strcasestr(task->process->raw_name, selection->name));
}

/* One of several may have ended since the user looked it up. */
static char *check_pids(struct monitor *monitor)
{
	for_each_row(pid, &monitor->selection.pids.ids) {
		char *text;

		if (find_task(monitor, *pid, WHOLE_PROCESS))
			continue;
		text = xasprintf("no process %d", *pid);
		if (!monitor->all.tasks.nr)
			return text;
		monitor_note(monitor, text);
		free(text);
	}
	return monitor->all.tasks.nr ? NULL : xstrdup("/proc shows no processes: is it mounted?");
}

char *monitor_start(struct monitor *monitor)
{
	char *error = counting_start(monitor);

	if (error)
		return error;
	monitor->fault_ns = calibration_get().fault_ns ?: NAN;
	monitor_refresh(monitor);
	return check_pids(monitor);
}

void monitor_free(struct monitor *monitor)
{
	for_each_row(task, &monitor->all.tasks)
		free_task(monitor, *task);
	for_each_row(user, &monitor->users)
		free(user->name);
	for_each_row(note, &monitor->notes)
		free(*note);
	for (int id = 0; id < MAX_TOP_EVENTS; id++)
		free(monitor->events[id].name);
	free(monitor->all.tasks.rows);
	free(monitor->users.rows);
	free(monitor->notes.rows);
	select_all(&monitor->selection);
}
