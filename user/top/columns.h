/* SPDX-License-Identifier: GPL-2.0 */
/* What each column is called, means and holds. */
#ifndef TOP_COLUMNS_H
#define TOP_COLUMNS_H

#include "report/terminal.h"
#include "top/monitor.h"

/* In the order in which they are shown. */
enum top_column_id {
	TOP_PID,
	TOP_TID,
	TOP_USER,
	TOP_STATE,
	TOP_THREADS,
	TOP_PROCESSOR,
	TOP_CPU,
	TOP_SYSTEM,
	TOP_CYCLES,
	TOP_INSTRUCTIONS,
	TOP_IPC,
	TOP_CACHE,
	TOP_TLB,
	TOP_BRANCH,
	TOP_FAULTS,
	TOP_REFAULTS,
	TOP_REFAULT_SHARE,
	TOP_MAJOR_FAULTS,
	TOP_RESIDENT,
	TOP_PEAK,
	TOP_GROWTH,
	TOP_EXTRA, /* the first of the user's events */
	TOP_COVERAGE = TOP_EXTRA + MAX_EXTRA_EVENTS,
	TOP_HINT,
	TOP_COMMAND,
	NR_TOP_COLUMNS
};

enum top_unit {
	TOP_UNIT_TEXT,
	TOP_UNIT_ID,
	TOP_UNIT_NUMBER,
	TOP_UNIT_BYTES,
	TOP_UNIT_BYTE_RATE,
	TOP_UNIT_RATE,
	TOP_UNIT_SHARE,
	TOP_UNIT_RATIO,
};

struct top_column {
	const char *key; /* scripts rely on it. NULL for an event that the user did not add */
	const char *header;
	enum top_unit unit;
	int width;
	int worth;	     /* a narrow terminal drops the least first */
	unsigned int events; /* a bit for each that it needs */
	const char *help;
};

bool top_is_extra(int id);
struct top_column top_column(const struct monitor *monitor, int id);
/* Whether it can hold anything, on this machine and with this selection. */
bool top_column_works(const struct monitor *monitor, int id);
/* By its header, its key, or the first words of that. NONE if there is no such column. */
int top_column_find(const struct monitor *monitor, const char *name);

/* NAN if it was not measured, or is text. */
double top_figure(const struct monitor *monitor, const struct top_task *task, int id);
/* Printable. */
const char *top_text(const struct top_task *task, int id);
struct label top_label(double figure, enum top_unit unit);

#endif
