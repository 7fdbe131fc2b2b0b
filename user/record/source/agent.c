// SPDX-License-Identifier: GPL-2.0
/* The agent source: the counts, stacks and object maps that the preloaded library shares. */
#include <string.h>

#include "record/command/launch.h"
#include "record/command/listener.h"
#include "record/heap/census.h"
#include "record/source/source.h"
#include "record/task/follow.h"
#include "record/task/job.h"

#define CENSUS_NS (20 * NSEC_PER_MSEC)

struct agent {
	char *path;
	struct listener listener;
	struct job census;
};

static void agent_stop(struct source *source)
{
	struct agent *agent = source->state;

	listener_close(&agent->listener);
	free(agent->path);
	free(agent);
}

static char *agent_start(struct source *source)
{
	struct agent *agent = source->state = xcalloc(1, sizeof(*agent));
	int err = listener_open(&agent->listener);
	char *error = NULL;

	agent->path = agent_path();
	if (!agent->path)
		error = xstrdup(
			"libmemperf-agent.so is neither beside memperf-run nor in ../lib/memperf");
	else if (strpbrk(agent->path, ": "))
		error = xasprintf("cannot preload %s: its path has a space or a colon",
				  agent->path);
	else if (err)
		error = xasprintf("cannot open a socket for the agent: %s", strerror(-err));
	if (error) {
		agent_stop(source);
		return error;
	}
	source->fd = agent->listener.fd;
	source->recording->agent_path = agent->path;
	source->recording->session = &agent->listener.session;
	return NULL;
}

static void agent_receive(struct source *source)
{
	struct agent *agent = source->state;
	struct segment *segment;
	pid_t pid;

	while ((segment = listener_receive(&agent->listener, &pid)))
		follow_segment(source->recording, pid, segment);
}

static void agent_poll(struct source *source)
{
	struct recording *recording = source->recording;
	struct agent *agent = source->state;

	if (agent->listener.pending.nr)
		agent_receive(source);
	for_each_process(process, &recording->tasks)
		if (process->segment)
			stacks_collect(recording, process);
	if (job_begin(&agent->census, recording->tasks.now_ns)) {
		census_update(&recording->tasks);
		job_end(&agent->census, CENSUS_NS);
	}
}

/* The doctor checks this one itself, since that takes a process to preload it into. */
const struct source_ops agent_source = {
	.name = "agent",
	.flags = SOURCE_NEEDS_COMMAND,
	.start = agent_start,
	.poll = agent_poll,
	.receive = agent_receive,
	.stop = agent_stop,
};
