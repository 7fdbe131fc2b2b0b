/* SPDX-License-Identifier: GPL-2.0 */
#ifndef AGENT_SANDBOX_H
#define AGENT_SANDBOX_H

__attribute__((visibility("hidden"))) void sandbox_watch(void);

#endif
