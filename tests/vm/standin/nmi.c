// SPDX-License-Identifier: GPL-2.0
/*
 * The stand-in's interrupts, which are real NMIs. Those that a program asks for
 * arrive before its write() returns, so counts are exact. A storm adds others
 * from another CPU, which land anywhere: in a worker, a switch, an exec, an exit.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>

#include <asm/apic.h>
#include <asm/nmi.h>

#include "standin.h"

static unsigned long storm;
module_param(storm, ulong, 0444);
MODULE_PARM_DESC(storm, "Keep sampling loads in the 64 MiB from this address");

#define STORM_BYTES (64UL << 20)
#define STORM_STRIDE 4168 /* a new page, line and offset each time */
#define STORM_CONFIG 0x01cd
#define STORM_PAUSE_US 200

static DEFINE_PER_CPU(const struct standin_burst *, requested);
static DEFINE_PER_CPU(unsigned long, storm_samples);
static struct task_struct *storm_thread;

static void storm_overflow(struct pt_regs *regs)
{
	struct standin_burst sample = {
		.config = STORM_CONFIG,
		.address = storm + this_cpu_inc_return(storm_samples) * STORM_STRIDE % STORM_BYTES,
		.data_src = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, LOC_RAM) | PERF_MEM_S(LVL, HIT),
		.latency = 300,
		.ip = storm,
	};

	standin_overflow(&sample, regs);
}

/* Claims every NMI: two that merge would otherwise leave the kernel an unknown one. */
static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	const struct standin_burst *sample = this_cpu_read(requested);

	if (sample)
		standin_overflow(sample, regs);
	else if (storm)
		storm_overflow(regs);
	this_cpu_write(requested, NULL);
	return NMI_HANDLED;
}

static void take_sample(const struct standin_burst *sample)
{
	int cpu = get_cpu();

	if (sample->flags & STANDIN_IN_GUEST)
		current->flags |= PF_VCPU;
	this_cpu_write(requested, sample);
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	while (this_cpu_read(requested))
		cpu_relax();
	current->flags &= ~PF_VCPU;
	put_cpu();
}

static ssize_t standin_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct standin_burst burst;

	if (size != sizeof(burst))
		return -EINVAL;
	if (copy_from_user(&burst, from, size))
		return -EFAULT;
	for (; burst.count; burst.count--, burst.address += burst.stride) {
		take_sample(&burst);
		cond_resched();
	}
	return size;
}

static int run_storm(void *unused)
{
	while (!kthread_should_stop()) {
		int self = get_cpu(), cpu;

		for_each_online_cpu(cpu)
			if (cpu != self)
				apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
		put_cpu();
		usleep_range(STORM_PAUSE_US, 2 * STORM_PAUSE_US);
	}
	return 0;
}

static const struct file_operations standin_fops = { .owner = THIS_MODULE, .write = standin_write };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = STANDIN_DEVICE,
	.fops = &standin_fops,
	.mode = 0666,
};

static int __init standin_init(void)
{
	int err = standin_pmus_register();

	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, STANDIN_DEVICE);
	if (err)
		goto unregister_pmus;
	err = misc_register(&device);
	if (err)
		goto unregister_nmi;
	if (storm)
		storm_thread = kthread_run(run_storm, NULL, "standin-storm");
	err = PTR_ERR_OR_ZERO(storm_thread);
	if (!err)
		return 0;

	misc_deregister(&device);
unregister_nmi:
	unregister_nmi_handler(NMI_LOCAL, STANDIN_DEVICE);
unregister_pmus:
	standin_pmus_unregister();
	return err;
}

static void __exit standin_exit(void)
{
	if (storm_thread)
		kthread_stop(storm_thread);
	/* Every CPU takes its last NMI before it can answer this. */
	kick_all_cpus_sync();
	misc_deregister(&device);
	unregister_nmi_handler(NMI_LOCAL, STANDIN_DEVICE);
	standin_pmus_unregister();
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("Stand-in IBS and PEBS PMUs, for memperf's tests");
MODULE_LICENSE("GPL");
