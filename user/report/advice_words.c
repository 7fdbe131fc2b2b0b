// SPDX-License-Identifier: GPL-2.0
#include "report/advice_words.h"
#include "report/obstacles.h"
#include "report/words.h"

#include "base/table.h"
#include "base/text.h"
#include "model/sites.h"
#include "report/terminal.h"

/* Template instances run to kilobytes. */
#define MAX_NAME_BYTES 100

static const char *const remedy_words[] = {
	[REMEDY_KEEP_MEMORY] =
		"Keep freed memory for reuse; resident size then stays near its peak.",
	[REMEDY_DEEPER_CACHES] = "Let each thread cache more freed blocks.",
	[REMEDY_CACHE_BUDGET] = "Let each thread cache more freed blocks.",
	[REMEDY_NO_CACHES] =
		"Turn the thread caches off, so that no thread is given another's block.",
	[REMEDY_MERGE_BLOCKS] =
		"Merge small blocks when they are freed, so that new ones lie side by side.",
	[REMEDY_MORE_ARENAS] = "Give each thread an arena of its own.",
	[REMEDY_HUGE_PAGES] = "Put the heap in huge pages.",
};

static char *settings_sentence(const struct tuned_settings *settings)
{
	char *text = xstrdup("");

	for_each_row(step, &settings->steps)
		text = reconcat(text, text, *text ? " " : "", remedy_words[step->remedy], NULL);
	if (settings->is_overridden)
		text = reconcat(
			text, text,
			" The program's own mallopt() calls override these: remove them first.",
			NULL);
	return text;
}

static char *allocator_sentence(const struct findings *findings, const struct advice *advice)
{
	const char *name = advice->allocator->name, *library = advice->allocator->libraries[0];
	const char *how = findings->has_calls ? NULL : obstacle_words[findings->obstacle].to_swap;

	if (!how && library)
		return xasprintf("Try %s (LD_PRELOAD=%s): %s.", name, library, advice->reason);
	return xasprintf("Try %s (%s): %s.", name, how ?: "the C library's own", advice->reason);
}

static char *code_sentence(const struct advice *advice)
{
	static const struct cause_words upkeep = {
		.cure = "Drop the call to trim, tune or measure the heap in",
		.how = "each may go through the whole heap. If it must stay, make it far less often",
	};
	const struct cause_words *words =
		advice->kind == ADVICE_UPKEEP ? &upkeep : &cause_words[advice->cause];
	char *place = code_place(advice->code), *text;

	if (advice->code->function)
		text = xasprintf("%s %.*s (%s): %s.", words->cure, MAX_NAME_BYTES,
				 advice->code->function, place, words->how);
	else
		text = xasprintf("%s %s: %s.", words->cure, place, words->how);
	free(place);
	return text;
}

char *advice_sentence(const struct findings *findings, const struct advice *advice)
{
	switch (advice->kind) {
	case ADVICE_SETTINGS:
		return settings_sentence(&advice->settings);
	case ADVICE_ALLOCATOR:
		return allocator_sentence(findings, advice);
	default:
		return code_sentence(advice);
	}
}

char *outcome_sentence(const struct advice *advice)
{
	char price[64] = "";

	if (advice->extra_bytes > 0)
		snprintf(price, sizeof(price), ", for up to %s more memory",
			 bytes(advice->extra_bytes).text);
	return xasprintf("Expected to save %s of the time %s%s.", percent(advice->gain.mid).text,
			 bounds(&advice->gain).text,
			 advice->extra_bytes ? price : ", for no more memory");
}

char *shell_line(const struct settings *env)
{
	char *line = NULL;

	for_each_row(setting, env) {
		char *word = shell_word(setting->value);

		line = reconcat(line, line ?: "", line ? " " : "", setting->name, "=", word, NULL);
		free(word);
	}
	return line;
}
