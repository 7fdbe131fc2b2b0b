// SPDX-License-Identifier: GPL-2.0
/* Many processes in little time. */
#include <fcntl.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common.h"

#define NR_WORKERS 4
/* More than may be followed from their first call. */
#define NR_EARLY_CHILDREN 100

static void in_child(void (*work)(void))
{
	pid_t child = fork();

	if (!child) {
		work();
		_exit(0);
	}
	await_success(child);
}

static void in_workers(void (*work)(void))
{
	int status;

	for (int i = 0; i < NR_WORKERS; i++) {
		if (!fork()) {
			work();
			_exit(0);
		}
	}
	for (int i = 0; i < NR_WORKERS; i++)
		check(wait(&status) > 0 && !status);
}

/* Lets the test stop the recorder, and let it go on. */
static void pause_for_test(void)
{
	char line[16];

	puts(getenv("MEMPERF_SESSION"));
	check(fgets(line, sizeof(line), stdin));
}

static void pass_descriptor(void)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int ends[2];

	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	*CMSG_FIRSTHDR(&message) =
		(struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	check(sendmsg(ends[0], &message, 0) == 1);
	close(ends[0]);
	close(ends[1]);
}

static void mark_ten(void)
{
	mark(10);
}

static void exec_and_mark_ten(void)
{
	execl("/proc/self/exe", "forks", "marks", "10", NULL);
	_exit(98);
}

static void marks(void)
{
	mark(number);
}

static void fork_and_pass(void)
{
	for (long i = 0; i < number; i++) {
		in_child(rest[0] && !strcmp(rest[0], "exec") ? exec_and_mark_ten : mark_ten);
		pass_descriptor();
	}
}

/* storm NUMBER [exec]: each worker has NUMBER children, which mark ten times. */
static void storm(void)
{
	in_workers(fork_and_pass);
}

static void paused_storm(void)
{
	pause_for_test();
	storm();
	pause_for_test();
}

static void paused_work(void)
{
	pause_for_test();
	usleep(number * 1000);
	pause_for_test();
}

static void use_up_eagerness(void)
{
	for (int i = 0; i < NR_EARLY_CHILDREN; i++)
		in_child(mark_ten);
}

static void late_child_marks(void)
{
	use_up_eagerness();
	in_child(marks);
}

static void compute_briefly(void)
{
	compute((double)number / 1000);
}

static void computes(void)
{
	mark(1);
	compute_briefly();
}

static void child_computes(void)
{
	in_child(compute_briefly);
}

/* All are alive at once, and each has done enough to want a segment. */
static void crowd(void)
{
	int ready[2], done[2], status;
	char byte;

	check(!pipe(ready) && !pipe(done));
	for (long i = 0; i < number; i++) {
		if (!fork()) {
			close(done[1]);
			mark(400);
			check(write(ready[1], "", 1) == 1);
			_exit((int)read(done[0], &byte, 1));
		}
		check(read(ready[0], &byte, 1) == 1);
	}
	close(done[1]);
	for (long i = 0; i < number; i++)
		check(wait(&status) > 0 && !status);
}

static void count_descriptors(void)
{
	int nr = 0;

	mark(1000);
	for (int fd = 0; fd < 100; fd++)
		nr += fcntl(fd, F_GETFD) >= 0;
	printf("%d\n", nr);
}

static void few_descriptors(void)
{
	count_descriptors();
	check(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ number, number }));
	in_child(count_descriptors);
}

static void show_mappings(void)
{
	char text[4096];
	ssize_t length;
	int fd;

	mark(1);
	fd = open("/proc/self/maps", O_RDONLY);
	while ((length = read(fd, text, sizeof(text))) > 0)
		check(write(STDOUT_FILENO, text, length) == length);
	puts("end");
}

static void shared_mappings(void)
{
	show_mappings();
	use_up_eagerness();
	in_child(show_mappings);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "marks", marks },
		{ "storm", storm },
		{ "paused_storm", paused_storm },
		{ "paused_work", paused_work },
		{ "late_child_marks", late_child_marks },
		{ "computes", computes },
		{ "child_computes", child_computes },
		{ "crowd", crowd },
		{ "few_descriptors", few_descriptors },
		{ "shared_mappings", shared_mappings },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
