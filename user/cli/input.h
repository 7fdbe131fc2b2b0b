/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "base/error.h"
#include "compare/merge.h"
#include "model/verdict/analyse.h"
#include "profile/file.h"
#include "report/words.h"

/* For analysis_free(). Returns NULL once it has complained. */
static inline struct analysis *load_profile(const char *path)
{
	struct analysis *analysis = xmalloc(sizeof(*analysis));
	char *error = profile_read(path, &analysis->profile);

	if (error) {
		complain("%s: %s", path, error);
		free(error);
		free(analysis);
		return NULL;
	}
	analyse(&analysis->profile, &analysis->findings);
	return analysis;
}

/* Returns whether it warned. */
static inline bool warn_if_unrelated(const struct findings *first, const struct findings *second,
				     const char *second_path)
{
	const char *names[2];
	bool unrelated = are_unrelated(first, second, names);

	if (unrelated)
		complain(
			"warning: these profiles look unrelated: one is of %s, the other of %s (%s)",
			names[0], names[1], second_path);
	return unrelated;
}

#endif
