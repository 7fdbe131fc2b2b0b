// SPDX-License-Identifier: GPL-2.0
/* A census of this process, whose heap is one page in each of the leaves that its segment lists. */
#include <sys/mman.h>
#include <unistd.h>

#include "random.h"
#include "record/heap/census.h"

/* What the census finds of the agent's own memory, when it has made @nr_leaves. */
static int64_t agent_bytes(uint32_t nr_leaves)
{
	size_t size = sizeof(struct memperf_leaf);
	char *leaf = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct profile profile = { 0 };
	struct tasks tasks = { .profile = &profile };
	struct process *process = process_add(&tasks, getpid(), 0, true);
	int64_t bytes;

	assert_true(leaf != MAP_FAILED);
	*leaf = 1;
	process->segment = mmap(NULL, sizeof(*process->segment), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	process->segment->nr_leaves = nr_leaves;
	/* Every entry of the list is 0, so a directory of one is enough. */
	process->image.code_start = (uintptr_t)&leaf;
	process->heap = (struct remote_heap){ getpid(), process->segment, (uintptr_t)&leaf, { 0 } };
	process->resident_bytes = 1;
	census_update(&tasks);
	bytes = process_row(&tasks, process)->census[CENSUS_AGENT];

	munmap(leaf, size);
	munmap(process->segment, sizeof(*process->segment));
	task_remove(process->tasks);
	process_remove(&tasks, process);
	free(tasks.rows.rows);
	profile_free(&profile);
	return bytes;
}

static void a_full_list_of_leaves_does_not_wrap_round(void **state)
{
	int64_t few = agent_bytes(2), most = agent_bytes(NR_LISTED_LEAVES - 1);

	(void)state;
	assert_true(few > 0 && most >= few);
	for (uint32_t nr = NR_LISTED_LEAVES; nr < 4 * NR_LISTED_LEAVES; nr += NR_LISTED_LEAVES)
		assert_true(agent_bytes(nr) > most / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_list_of_leaves_does_not_wrap_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
