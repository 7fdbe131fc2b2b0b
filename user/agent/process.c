// SPDX-License-Identifier: GPL-2.0
/* Gives each process image a segment and hands it to the recorder. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>

#include "agent/map.h"
#include "agent/next.h"
#include "memperf/beacon.h"
#include "memperf/seccomp.h"

/* What pthread_atfork() calls, named here so that the reference is weak. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *library) __attribute__((weak));

struct segment *segment;

static struct session session;
static struct memperf_beacon *beacon;

/* Wiped on fork, so that a child made by a raw clone() is noticed too. */
static enum {
	DETACHED,
	ATTACHING,
	ATTACHED,
	FAILED
} * attachment;

void *map_private(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	/* The agent's tables are sparse. */
	if (!sandboxed)
		madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void *map_wiped_on_fork(size_t size)
{
	void *memory = map_private(size);

	if (memory && madvise(memory, size, MADV_WIPEONFORK)) {
		munmap(memory, size);
		return NULL;
	}
	return memory;
}

/* Once the recorder is gone anyone can take its address, and a segment holds copies of stacks. */
static bool is_recorder(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	/* In a user namespace, the recorder's user has another number. */
	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == session.uid || peer.uid == getuid());
}

/* Never blocks: with the recorder stopped or gone, the program runs unrecorded. */
static bool send_segment(int memory_fd)
{
	struct session_address address = SESSION_ADDRESS(&session);
	struct hello hello = { session.token, SEGMENT_VERSION };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &hello, sizeof(hello) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool sent;

	if (fd < 0)
		return false;
	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &memory_fd, sizeof(int));
	sent = !connect(fd, (struct sockaddr *)&address, sizeof(address)) && is_recorder(fd) &&
	       sendmsg(fd, &message, MSG_NOSIGNAL) == sizeof(hello);
	close(fd);
	return sent;
}

/* Growing a file past the limit on its size would raise SIGXFSZ. */
static bool grow_memory(int fd)
{
	struct rlimit limit;
	bool grown;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_max < sizeof(*segment))
		return false;
	if (limit.rlim_cur >= sizeof(*segment))
		return !ftruncate(fd, sizeof(*segment));
	grown = !setrlimit(RLIMIT_FSIZE, &(struct rlimit){ sizeof(*segment), limit.rlim_max }) &&
		!ftruncate(fd, sizeof(*segment));
	setrlimit(RLIMIT_FSIZE, &limit);
	return grown;
}

static int create_memory(void)
{
	int fd = (int)checked_syscall(SYS_memfd_create, "memperf", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && (!grow_memory(fd) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))) {
		close(fd);
		return -1;
	}
	return fd;
}

static uint64_t new_cookie(uint32_t pid)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)pid << 32 | now.tv_nsec;
}

static void raise_beacon(void)
{
	void *page = mmap((void *)MEMPERF_BEACON_ADDRESS, PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (page == MAP_FAILED)
		return;
	beacon = page;
	beacon->version = MEMPERF_MAP_VERSION;
	beacon->cookie = segment->cookie;
	beacon->root.directory = (uintptr_t)directory;
	beacon->root.contexts = (uintptr_t)segment->contexts;
	store_release(&beacon->magic, MEMPERF_BEACON_MAGIC);
}

/*
 * Maps a new segment. A forked child's takes the place of its parent's, with
 * the same image and the contexts that its inherited blocks name.
 */
static bool map_segment(int fd)
{
	struct segment *new = mmap(NULL, sizeof(*new), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	uint32_t nr_contexts = segment ? READ_ONCE(segment->nr_contexts) : MEMPERF_FIRST_CONTEXT;

	if (new == MAP_FAILED)
		return false;
	new->pid = getpid();
	new->parent_pid = getppid();
	new->cookie = new_cookie(new->pid);
	if (beacon)
		WRITE_ONCE(beacon->cookie, new->cookie);
	new->nr_contexts = nr_contexts < MEMPERF_NR_CONTEXTS ? nr_contexts : MEMPERF_NR_CONTEXTS;
	if (!segment) {
		segment = new;
		return true;
	}
	new->image = segment->image;
	map_list_leaves(new);
	memcpy(new->contexts, segment->contexts, new->nr_contexts * sizeof(new->contexts[0]));
	return mremap(new, sizeof(*new), sizeof(*new), MREMAP_MAYMOVE | MREMAP_FIXED, segment) ==
	       segment;
}

static bool attach_child(void)
{
	int fd = sandboxed ? -1 : create_memory();
	bool attached;

	if (fd < 0)
		return false;
	threads_reset();
	attached = map_segment(fd) && send_segment(fd);
	close(fd);
	return attached;
}

/* Whether this process has a segment of its own. A forked child gets one here. */
bool process_attach(void)
{
	if (!attachment)
		return false;
	if (READ_ONCE(*attachment) == DETACHED && try_cmpxchg(attachment, DETACHED, ATTACHING)) {
		int cancel_state;

		/* connect() and close() are cancellation points; malloc() and fork() are not. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		store_release(attachment, attach_child() ? ATTACHED : FAILED);
		pthread_setcancelstate(cancel_state, NULL);
	}
	return load_acquire(attachment) == ATTACHED;
}

static void after_fork_in_parent(void)
{
	if (load_acquire(attachment) == ATTACHED)
		__atomic_add_fetch(&segment->nr_forks, 1, __ATOMIC_RELAXED);
}

/* strtoul() needs the locale, which libc has not set up yet. */
static const char *parse_hex(const char *text, uint64_t *value)
{
	static const char digits[16] = "0123456789abcdef";
	const char *digit;

	for (*value = 0; (digit = memchr(digits, *text, sizeof(digits))); text++)
		*value = *value << 4 | (digit - digits);
	return *text == ':' ? text + 1 : text;
}

bool is_own_session(char *const envp[])
{
	const char *text = env_value(envp, SESSION_VARIABLE);
	uint64_t socket;

	return text && parse_hex(text, &socket) && socket == session.socket;
}

static bool find_session(char **envp)
{
	const char *text = env_value(envp, SESSION_VARIABLE);

	if (!text)
		return false;
	text = parse_hex(text, &session.socket);
	text = parse_hex(text, &session.token);
	text = parse_hex(text, &session.nr_filters);
	text = parse_hex(text, &session.may_probe);
	parse_hex(text, &session.uid);
	/* A filter that the recorder has not tried may kill for any call. */
	sandboxed = seccomp_nr_filters() > session.nr_filters;
	return !sandboxed;
}

static bool attach_program(char **argv, char **envp)
{
	int fd = has_room_for_agent() ? create_memory() : -1;
	bool attached;

	if (fd < 0)
		return false;
	attached = map_init() && contexts_init() && map_segment(fd);
	if (attached) {
		image_describe(&segment->image, argv, envp);
		segment->image.can_probe = session.may_probe;
		/* A stamp needs a block that covers two entries. */
		if (!known_allocator ||
		    known_allocator->smallest_block < 2 << MEMPERF_ENTRY_SHIFT) {
			stamped_calls = call_type(CALL_MALLOC, NR_SIZE_CLASSES - 1);
			segment->image.unstamped_bytes = size_class_limit(0);
		}
		segment->image.map_directory = (uintptr_t)directory;
		raise_beacon();
		attached = send_segment(fd);
	}
	close(fd);
	return attached;
}

/* Linked with -z initfirst: this runs before libc's own constructor has set environ. */
__attribute__((constructor)) static void agent_start(int argc, char **argv, char **envp)
{
	int saved_errno = errno;

	(void)argc;
	next_resolve();
	/* Only glibc gives a constructor arguments. */
	if (!stands_aside && find_session(envp) && attach_program(argv, envp))
		attachment = map_wiped_on_fork(PAGE_BYTES);
	if (attachment) {
		*attachment = ATTACHED;
		threads_init();
		__register_atfork(NULL, after_fork_in_parent, thread_after_fork, NULL);
		thread_attach();
		sandbox_watch();
	}
	errno = saved_errno;
}

/* Nothing is torn down: other destructors and threads go on allocating. */
__attribute__((destructor)) static void agent_exit(void)
{
	if (self->slot)
		thread_publish(self);
}
