// SPDX-License-Identifier: GPL-2.0
/*
 * Damaged requests for memperf's own family. Each starts out valid, so that it
 * gets as deep as it can. The netlink header stays intact: the family is always
 * ours, and every request gets an answer.
 */
#include <stdio.h>
#include <string.h>

#include <memperf/beacon.h>
#include <netlink/genl/genl.h>

#include "puppet.h"
#include "kernel/pmu_events.h"

#define MAX_ERRNO 256

#define MAX_DAMAGES 4

/* Most requests meet the limit on sessions, since opening one takes a guest some 50 ms. */
#define REQUESTS_PER_SOCKET 10000

static uint64_t state;
static __u32 last_opened;

static unsigned int below(unsigned int limit)
{
	return (next_random(&state) >> 16) % limit;
}

static struct nl_msg *valid_request(const struct module_client *client,
				    const struct module_session *model)
{
	__u8 cmd = below(2) ? MEMPERF_CMD_OPEN : MEMPERF_CMD_DRAIN + below(3);
	bool dump = (cmd == MEMPERF_CMD_DRAIN) != !below(32);
	struct nl_msg *msg = module_message(client, cmd, dump ? NLM_F_DUMP : 0);

	require(msg, "module_message");
	if (cmd != MEMPERF_CMD_OPEN) {
		nla_put_u32(msg, MEMPERF_A_SESSION,
			    below(cmd == MEMPERF_CMD_CLOSE ? 64 : 4) ? below(8) : last_opened);
		return msg;
	}
	nla_put_u32(msg, MEMPERF_A_PID, target);
	nla_put_u64(msg, MEMPERF_A_BEACON, MEMPERF_BEACON_ADDRESS);
	nla_put(msg, MEMPERF_A_EVENTS, (int)(model->nr_events * sizeof(model->events[0])),
		model->events);
	return msg;
}

static void damage(struct nl_msg *msg)
{
	struct nlmsghdr *header = nlmsg_hdr(msg);
	unsigned char *payload = nlmsg_data(header);
	unsigned int size = nlmsg_datalen(header);
	uint64_t junk[4] = { next_random(&state), below(64), 0, ~0ULL };

	if (!size)
		return;
	switch (below(8)) {
	case 0:
		header->nlmsg_len -= below(size + 1);
		break;
	case 1:
		nla_put(msg, (int)below(MEMPERF_A_MAX + 3), (int)below(sizeof(junk)), junk);
		break;
	case 2:
	case 3:
		payload[below(size)] = below(2) ? 0xff : 0;
		break;
	case 4:
	case 5:
		payload[below(size)] ^= 1 << below(8);
		break;
	default:
		payload[below(size)] = below(256);
	}
}

static int note_session(struct nlattr **attrs, void *unused)
{
	(void)unused;
	if (attrs[MEMPERF_A_SESSION])
		last_opened = nla_get_u32(attrs[MEMPERF_A_SESSION]);
	return 0;
}

/* Prints how often each errno was the answer, and how often it came without a message. */
void send_malformed(struct module_client *client, uint64_t seed, uint64_t count)
{
	unsigned long answers[MAX_ERRNO] = {}, unexplained[MAX_ERRNO] = {};
	struct module_session model;

	state = seed;
	pmu_choose_events(PMU_DEVICES, &model);
	for (uint64_t sent = 0; sent < count; sent++) {
		struct nl_msg *msg = valid_request(client, &model);
		unsigned int damages = 1 + below(MAX_DAMAGES);
		int err;

		while (damages--)
			damage(msg);
		err = -module_request(client, msg, note_session, NULL);
		require(err >= 0 && err < MAX_ERRNO, "the answer is no errno");
		answers[err]++;
		unexplained[err] += err && !strcmp(client->error, strerror(err));
		if (!((sent + 1) % REQUESTS_PER_SOCKET)) {
			module_close(client);
			require(!module_open(client), "module_open");
		}
	}
	for (int err = 0; err < MAX_ERRNO; err++)
		if (answers[err])
			printf("answers %d %lu %lu\n", err, answers[err], unexplained[err]);
}
