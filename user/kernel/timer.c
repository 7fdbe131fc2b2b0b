// SPDX-License-Identifier: GPL-2.0
/* Samples of where threads run, through perf_event_open(). */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/sizes.h"
#include "base/table.h"
#include "kernel/survive.h"
#include "kernel/timer.h"
#include "x86/registers.h"

#define STACK_BYTES 4096
/* Sixty samples, and half of what an ordinary user may lock for each CPU. */
#define RING_PAGES 64
#define MIN_RING_PAGES 4

struct record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t abi; /* 0: nothing below is present */
	struct perf_registers user;
	uint64_t stack_size;
	uint8_t stack[STACK_BYTES];
	uint64_t stack_used;
};

struct ring {
	int fd;
	int cpu;
	struct perf_event_mmap_page *page;
};

struct timer {
	bool sees_kernel;
	bool tells_faults; /* from interrupts */
	bool at_exec;
	size_t ring_pages, first_ring;
	TABLE_OF(int) others;	     /* events of further threads, which write to the same rings */
	TABLE_OF(struct ring) rings; /* inherited events can be mapped only one CPU at a time */
};

static int open_event(pid_t pid, int cpu, bool kernel, bool at_exec)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TIMER_PERIOD_NS,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = PERF_REGISTERS_MASK,
		.sample_stack_user = STACK_BYTES,
		.disabled = at_exec,
		.enable_on_exec = at_exec,
		.inherit = 1,
		.exclude_kernel = !kernel,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Any answer will do. */
static bool try_opening(void)
{
	open_event(0, -1, false, true);
	return true;
}

static int timer_probe(bool *sees_kernel)
{
	int fd;

	*sees_kernel = false;
	if (!survives(try_opening))
		return -EPERM;
	fd = open_event(0, -1, true, true);
	*sees_kernel = fd >= 0;
	if (fd < 0)
		fd = open_event(0, -1, false, true);
	return fd < 0 ? fd : close(fd);
}

static size_t ring_bytes(const struct timer *timer)
{
	return (1 + timer->ring_pages) * PAGE_BYTES;
}

static void close_rings(struct timer *timer)
{
	for_each_row(ring, &timer->rings) {
		munmap(ring->page, ring_bytes(timer));
		close(ring->fd);
	}
	timer->rings.nr = 0;
}

static int open_rings(struct timer *timer, pid_t pid)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = open_event(pid, cpu, timer->sees_kernel, timer->at_exec);
		void *page;

		if (fd == -ENODEV)
			continue; /* offline */
		if (fd < 0)
			return fd;
		page = mmap(NULL, ring_bytes(timer), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page == MAP_FAILED) {
			close(fd);
			return -ENOBUFS;
		}
		*add_row(&timer->rings) = (struct ring){ fd, cpu, page };
	}
	return 0;
}

static int open_timer(pid_t pid, bool at_exec, struct timer **result)
{
	struct timer *timer = xcalloc(1, sizeof(*timer));
	int err = timer_probe(&timer->sees_kernel);

	timer->tells_faults = timer->sees_kernel && faults_are_flagged();
	timer->at_exec = at_exec;
	timer->ring_pages = RING_PAGES;
	while (!err && (err = open_rings(timer, pid)) == -ENOBUFS &&
	       timer->ring_pages > MIN_RING_PAGES) {
		close_rings(timer);
		timer->ring_pages /= 2;
		err = 0;
	}
	if (err)
		timer_close(timer);
	else
		*result = timer;
	return err;
}

int timer_open(pid_t pid, struct timer **timer)
{
	return open_timer(pid, true, timer);
}

static int add_thread(struct timer *timer, pid_t tid)
{
	for_each_row(ring, &timer->rings) {
		int fd = open_event(tid, ring->cpu, timer->sees_kernel, false);

		if (fd < 0)
			return fd;
		*add_row(&timer->others) = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return -errno;
	}
	return 0;
}

int timer_add_thread(pid_t tid, struct timer **timer)
{
	return *timer ? add_thread(*timer, tid) : open_timer(tid, false, timer);
}

const char *timer_explain(int err)
{
	static char text[160];

	switch (-err) {
	case EACCES:
		return "perf_event_open is denied; 'sysctl kernel.perf_event_paranoid=2' allows it";
	case EPERM:
	case ENOSYS:
		return "perf_event_open is blocked, as by a container's seccomp filter; in Docker, '--cap-add PERFMON' allows it";
	case ENOBUFS:
		return "the timer's buffers do not fit the limit on locked memory; raise 'ulimit -l'";
	default:
		snprintf(text, sizeof(text), "perf_event_open failed: %s", strerror(-err));
		return text;
	}
}

bool timer_sees_kernel(const struct timer *timer)
{
	return timer->sees_kernel;
}

static void copy_out(const struct timer *timer, const struct ring *ring, uint64_t position,
		     void *to, size_t size)
{
	const char *data = (char *)ring->page + PAGE_BYTES;
	size_t capacity = timer->ring_pages * PAGE_BYTES;
	size_t offset = position % capacity;
	size_t first = size < capacity - offset ? size : capacity - offset;

	memcpy(to, data + offset, first);
	memcpy((char *)to + first, data, size - first);
}

static struct timer_sample parse(const struct timer *timer, const struct record *record, int cpu)
{
	const struct perf_registers *user = &record->user;
	bool in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	struct timer_sample sample = {
		.pid = (pid_t)record->pid,
		.tid = (pid_t)record->tid,
		.cpu = cpu,
		.flags = user->flags,
		.in_kernel = in_kernel,
		.in_syscall = in_kernel && entered_by_syscall(user),
		.stack = { user->ip, user->sp, user->bp, record->stack, record->stack_used },
	};

	sample.in_interrupt = in_kernel && !sample.in_syscall && timer->tells_faults &&
			      !entered_by_fault(user->flags);
	registers_from_perf(sample.registers, user);
	return sample;
}

static uint64_t read_nr_lost(const struct timer *timer, const struct ring *ring, uint64_t position)
{
	struct {
		struct perf_event_header header;
		uint64_t id, nr;
	} lost;

	copy_out(timer, ring, position, &lost, sizeof(lost));
	return lost.nr;
}

uint64_t timer_drain(struct timer *timer,
		     void (*take)(const struct timer_sample *sample, void *arg), void *arg)
{
	struct record record;
	uint64_t nr_lost = 0;

	/* No CPU comes first every time, since a caller may take only the first sample. */
	timer->first_ring++;
	for (size_t i = 0; i < timer->rings.nr; i++) {
		const struct ring *ring =
			&timer->rings.rows[(timer->first_ring + i) % timer->rings.nr];
		uint64_t head = load_acquire(&ring->page->data_head);
		uint64_t tail = ring->page->data_tail;

		for (; tail < head; tail += record.header.size) {
			struct timer_sample sample;

			copy_out(timer, ring, tail, &record.header, sizeof(record.header));
			if (record.header.type == PERF_RECORD_LOST)
				nr_lost += read_nr_lost(timer, ring, tail);
			if (record.header.type != PERF_RECORD_SAMPLE ||
			    record.header.size != sizeof(record))
				continue;
			copy_out(timer, ring, tail, &record, sizeof(record));
			sample = parse(timer, &record, ring->cpu);
			take(&sample, arg);
		}
		store_release(&ring->page->data_tail, head);
	}
	return nr_lost;
}

void timer_close(struct timer *timer)
{
	if (!timer)
		return;
	close_rings(timer);
	for_each_row(fd, &timer->others)
		close(*fd);
	free(timer->others.rows);
	free(timer->rings.rows);
	free(timer);
}
