/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "compare/merge.h"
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
	char *difference = how_unrelated(first, second);
	bool unrelated = difference;

	if (unrelated)
		complain("warning: these profiles look unrelated: %s (%s)", difference,
			 second_path);
	free(difference);
	return unrelated;
}

#endif
