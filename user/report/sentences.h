/* SPDX-License-Identifier: GPL-2.0 */
/* Each returns text to be freed. */
#ifndef REPORT_SENTENCES_H
#define REPORT_SENTENCES_H

#include "model/findings.h"

char *unseen_sentence(const struct findings *findings);
char *verdict_sentence(const struct findings *findings);
/* What settles an unknown verdict; NULL if it is known, or nothing does. */
char *verify_command(const struct findings *findings);
/* Of a phase or a run that is slowed though the whole is not; NULL if there is none. */
char *exception_sentence(const struct findings *findings);

#endif
