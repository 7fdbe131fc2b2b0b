/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_ACCOUNT_FAULTS_H
#define MODEL_ACCOUNT_FAULTS_H

#include "model/account/account.h"

/* Faults on memory that the allocator gave back and took again. */
double count_refaults(const struct accounts *accounts, const struct process_account *process);
/* The CPU time that any allocator would spend on giving the process's pages back. */
double unavoidable_release_ns(const struct accounts *accounts,
			      const struct process_account *process);

#endif
