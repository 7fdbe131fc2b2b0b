// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps empty segments on offer: see memperf/session.h. Each is a file of its
 * own, so that no process can reach another's, and all go with the recorder.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"
#include "record/command/offers.h"

/* Of the descriptors, the part that offers may take. */
#define DESCRIPTOR_DIVISOR 8
/* With fewer there is no board: the command and its profile need them more. */
#define MIN_DESCRIPTORS 24
/*
 * An agent that is killed after its claim never fills the segment. This is some
 * seconds, counted in turns since the whole run may be stopped meanwhile.
 */
#define MAX_TURNS_STUCK 4096

/* Growing a file past the limit on its size would raise SIGXFSZ. */
static bool grow(int fd, size_t size)
{
	struct rlimit limit;
	bool grown;

	if (getrlimit(RLIMIT_FSIZE, &limit))
		return false;
	if (limit.rlim_cur >= size)
		return !ftruncate(fd, (off_t)size);
	grown = !setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, limit.rlim_max }) &&
		!ftruncate(fd, (off_t)size);
	setrlimit(RLIMIT_FSIZE, &limit);
	return grown;
}

static int create_file(const struct offers *offers, size_t size)
{
	int fd = memfd_create(offers->file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && (!grow(fd, size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))) {
		close(fd);
		return -1;
	}
	return fd;
}

void offers_open(struct offers *offers, struct session *session)
{
	void *board;

	*offers = (struct offers){ 0 };
	for (int i = 0; i < NR_OFFERS; i++)
		offers->own[i].fd = -1;
	snprintf(offers->file_name, sizeof(offers->file_name), SESSION_FILE_PREFIX "%lu",
		 session->token);
	offers->board_fd = getdtablesize() < MIN_DESCRIPTORS ?
				   -1 :
				   create_file(offers, sizeof(*offers->board));
	session->pid = getpid();
	session->board_fd = offers->board_fd;
	board = mmap(NULL, sizeof(*offers->board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     offers->board_fd, 0);
	if (board == MAP_FAILED) {
		/* Agents will use the socket. */
		session->pid = 0;
		return;
	}
	offers->board = board;
	offers->board->nr_eager_children = MAX_EAGER_CHILDREN;
	offers_refill(offers);
}

static int find_earliest(const struct offers *offers)
{
	uint64_t lowest = UINT64_MAX;
	int earliest = -1;

	for (int i = 0; i < NR_OFFERS; i++) {
		uint64_t use = load_acquire(&offers->board->offers[i].use);

		if (offers->own[i].fd >= 0 && use >= OFFER_FIRST_TICKET && use < lowest) {
			lowest = use;
			earliest = i;
		}
	}
	return earliest;
}

static int withdraw(struct offers *offers, int index)
{
	int fd = offers->own[index].fd;

	offers->own[index] = (struct own_offer){ .fd = -1 };
	store_release(&offers->board->offers[index].use, OFFER_NONE);
	return fd;
}

int offers_take(struct offers *offers)
{
	int index;

	if (!offers->board || find_earliest(offers) < 0)
		return -1;
	/* The first look may have just missed the program before this one in the same process. */
	index = find_earliest(offers);
	return index < 0 ? -1 : withdraw(offers, index);
}

void offers_refill(struct offers *offers)
{
	int nr = getdtablesize() / DESCRIPTOR_DIVISOR ?: 1;

	for (int i = 0; offers->board && i < nr && i < NR_OFFERS; i++) {
		struct offer *offer = &offers->board->offers[i];
		struct own_offer *own = &offers->own[i];

		own->nr_turns_stuck =
			READ_ONCE(offer->use) == OFFER_OPEN ? 0 : own->nr_turns_stuck + 1;
		if (own->fd >= 0 && own->nr_turns_stuck > MAX_TURNS_STUCK)
			close(withdraw(offers, i));
		if (own->fd >= 0)
			continue;
		*own = (struct own_offer){ .fd = create_file(offers, sizeof(struct segment)) };
		if (own->fd < 0)
			return;
		offer->fd = own->fd;
		store_release(&offer->use, OFFER_OPEN);
	}
}

void offers_close(struct offers *offers)
{
	if (offers->board_fd >= 0)
		close(offers->board_fd);
	if (!offers->board)
		return;
	for (int i = 0; i < NR_OFFERS; i++)
		if (offers->own[i].fd >= 0)
			close(withdraw(offers, i));
	munmap(offers->board, sizeof(*offers->board));
}
