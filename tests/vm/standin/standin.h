/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a struct standin_burst to the device makes the writer take those samples. */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/types.h>

#define STANDIN_DEVICE "pmu_standin"

#define STANDIN_KERNEL 1     /* the sampled instruction was the kernel's */
#define STANDIN_INEXACT 2    /* the instruction's address is not to be trusted */
#define STANDIN_NO_ADDRESS 4 /* IBS only: DcLinAddrValid is clear */
#define STANDIN_THROTTLED 8  /* perf allows no more samples until the next tick */
#define STANDIN_IN_GUEST 16  /* the task was running a KVM guest */

struct standin_burst {
	__u64 config; /* of the PEBS event that overflows; ignored by IBS */
	__u64 address;
	__u64 stride;
	__u64 count;
	__u64 data_src;
	__u64 latency;
	__u64 ip;
	__u64 flags;
};

#ifdef __KERNEL__
struct pt_regs;

int standin_pmus_register(void);
void standin_pmus_unregister(void);
void standin_overflow(const struct standin_burst *sample, struct pt_regs *regs);
#endif

#endif
