// SPDX-License-Identifier: GPL-2.0
/* Threads that use the heap. */
#include <limits.h>
#include <sys/prctl.h>

#include "common.h"

#define NR_WORKERS 4
#define MAX_BLOCKS 1000
#define MAX_THREADS 5000

static pthread_barrier_t barrier;
static void *blocks[MAX_BLOCKS];

static void *mark_some(void *nr)
{
	mark((long)nr);
	return NULL;
}

static void *report_and_mark(void *nr)
{
	printf("%d %ld\n", gettid(), (long)nr);
	pthread_barrier_wait(&barrier);
	return mark_some(nr);
}

static void workers(void)
{
	pthread_t threads[NR_WORKERS];

	pthread_barrier_init(&barrier, NULL, NR_WORKERS);
	for (long i = 0; i < NR_WORKERS; i++)
		threads[i] = start_thread(report_and_mark, (void *)(number * (i + 1)));
	for (int i = 0; i < NR_WORKERS; i++)
		pthread_join(threads[i], NULL);
}

static void phases(void)
{
	mark(number);
	pthread_join(start_thread(mark_some, (void *)(10 * number)), NULL);
	mark(100 * number);
}

static void *free_blocks(void *unused)
{
	for (long i = 0; i < number; i++)
		free(blocks[i]);
	return unused;
}

/* Small blocks and large ones take different paths through the agent. */
static void hands_over(void)
{
	check(number <= MAX_BLOCKS);
	for (long i = 0; i < number; i++)
		blocks[i] = malloc(i % 2 ? 100 : 10000);
	pthread_join(start_thread(free_blocks, NULL), NULL);
	for (long i = 0; i < 3 * number; i++)
		free(keep(malloc(i % 2 ? 100 : 10000)));
}

static pthread_key_t key;

/* Asks to be called again, for as many rounds as libc allows. */
static void destructor(void *value)
{
	mark(number);
	pthread_setspecific(key, value);
}

static void *set_key(void *value)
{
	pthread_setspecific(key, value);
	return NULL;
}

static void destructors(void)
{
	pthread_key_create(&key, destructor);
	pthread_join(start_thread(set_key, &key), NULL);
}

static void short_lived(void)
{
	for (long i = 0; i < number; i++)
		pthread_join(start_thread(mark_some, (void *)1), NULL);
}

static void *mark_and_wait(void *unused)
{
	mark(1);
	pthread_barrier_wait(&barrier);
	mark(1);
	return unused;
}

/* Each on the smallest stack that there is. */
static void all_alive(void)
{
	static pthread_t threads[MAX_THREADS];
	pthread_attr_t tiny;

	check(number <= MAX_THREADS);
	pthread_attr_init(&tiny);
	check(!pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN));
	pthread_barrier_init(&barrier, NULL, number + 1);
	for (long i = 0; i < number; i++)
		check(!pthread_create(&threads[i], &tiny, mark_and_wait, NULL));
	usleep(100000);
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < number; i++)
		pthread_join(threads[i], NULL);
}

static void *outlive(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;)
		for (int i = 0; i < 1000; i++)
			free(keep(malloc(100000)));
	mark(number);
	return NULL;
}

static void main_exits_first(void)
{
	start_thread(outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

/* The first call, with the cancellation pending, must not be where it strikes. */
static void *cancel_self(void *unused)
{
	pthread_cancel(pthread_self());
	mark(number);
	pthread_testcancel();
	return unused;
}

static void cancelled(void)
{
	void *result;

	pthread_join(start_thread(cancel_self, NULL), &result);
	check(result == PTHREAD_CANCELED);
}

static void *exec_rest(void *unused)
{
	mark(number);
	check(execvp(rest[0], rest) != -1);
	return unused;
}

static void execs(void)
{
	pthread_join(start_thread(exec_rest, NULL), NULL);
}

static void without_new_privileges(void)
{
	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	phases();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "workers", workers },
		{ "phases", phases },
		{ "hands_over", hands_over },
		{ "destructors", destructors },
		{ "short_lived", short_lived },
		{ "all_alive", all_alive },
		{ "main_exits_first", main_exits_first },
		{ "cancelled", cancelled },
		{ "execs", execs },
		{ "without_new_privileges", without_new_privileges },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
