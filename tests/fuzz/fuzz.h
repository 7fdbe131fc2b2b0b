/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzz targets share. A target aborts on a finding. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>
#include <stdio.h>

#include "profile/profile.h"

/* Each target defines it. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : finding(__FILE__, __LINE__, #condition))
/* For a call that returns a message when it fails. */
#define require_success(call)                                 \
	do {                                                  \
		const char *message = (call);                 \
		if (message)                                  \
			finding(__FILE__, __LINE__, message); \
	} while (0)

_Noreturn void finding(const char *file, int line, const char *what);

/* The input up to its first NUL. To be freed. */
char *input_text(const uint8_t *data, size_t size);

/* What is printed to @stream is in @text after capture_end(). Free @text. */
struct capture {
	FILE *stream;
	char *text;
	size_t size;
};

FILE *capture_start(struct capture *capture);
void capture_end(struct capture *capture);

/* Valid UTF-8, with nothing but newlines to control a terminal. */
bool is_plain_text(const struct capture *capture);
bool is_json(const struct capture *capture);

/* profiles.c. A calibration, and a run in which nothing has happened yet. */
struct profile empty_profile(void);
/* A calm phase and a slowed one, and a thread whose name would clear the screen. */
void built_in_profile(struct profile *profile);
/* Through a file. Returns the writer's or the reader's message, to be freed; success is NULL. */
char *save_and_read(const struct profile *profile, struct profile *read);
/* Analyses it, and checks the form of its reports. */
void check_reports(const struct profile *profile);

#endif
