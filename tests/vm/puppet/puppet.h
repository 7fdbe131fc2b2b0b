/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PUPPET_H
#define PUPPET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PAGE_BYTES 4096UL

struct module_client;

struct op {
	const char *name;
	void (*run)(void);
};

/* Each ends with an empty entry. */
extern const struct op client_ops[], memory_ops[];

/* The process that the last "spawn" made. */
extern pid_t target;

/* An op takes its operands from the calling thread's script. */
const char *word(void);
uint64_t number(void);

/* Exits, naming @what and errno, unless @ok. */
void require(bool ok, const char *what);

bool target_has_exited(void);
void *pointer(uint64_t address);
uint64_t next_random(uint64_t *state);
void send_malformed(struct module_client *client, uint64_t seed, uint64_t count);

#endif
