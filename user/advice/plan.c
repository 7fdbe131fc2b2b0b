// SPDX-License-Identifier: GPL-2.0
/* Joins the options that help into one line, which keeps the user's own. */
#include <string.h>

#include "advice/plan.h"

#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:=/"

const char *setting_in(const char *settings, const char *name)
{
	const char *last = NULL;

	for (const char *at = settings; at && (at = strstr(at, name)); at++)
		if (at == settings || strchr(" =:,.", at[-1]))
			last = at + strlen(name);
	return last;
}

bool version_from(const struct findings *findings, const char *version)
{
	const char *used = findings->subject->allocator_version;

	return used && strverscmp(used, version) >= 0;
}

static const char *old_value(const struct plan *plan, const char *name)
{
	char *key = xasprintf("%s%c", name, plan->syntax->equals);
	const char *value = setting_in(plan->findings->subject->settings, key);

	free(key);
	return value;
}

void plan_set(struct plan *plan, const char *name, const char *value)
{
	const char *old = old_value(plan, name);

	if (old && strcspn(old, " :,") == strlen(value) && !strncmp(old, value, strlen(value)))
		return;
	for_each_row(option, &plan->options)
		if (!strcmp(option->name, name))
			return;
	push_row(&plan->options, name, xstrdup(value));
}

void plan_raise(struct plan *plan, const char *name, double value)
{
	const char *old = old_value(plan, name);
	char *text = xasprintf("%.0f", value);

	if (!old || strtod(old, NULL) < value)
		plan_set(plan, name, text);
	free(text);
}

void plan_explain(struct plan *plan, enum cause cause, struct range gain, double extra_bytes,
		  const char *sentence)
{
	struct advice *advice = plan->advice;

	if (plan->nr_explained == plan->options.nr)
		return;
	plan->nr_explained = plan->options.nr;
	if (gain.mid > plan->largest_gain) {
		plan->largest_gain = gain.mid;
		advice->cause = cause;
	}
	advice->gain = add_ranges(advice->gain, gain);
	advice->gain.mid = fmin(advice->gain.mid, MAX_LOST);
	advice->gain.high =
		fmax(advice->gain.mid, fmin(advice->gain.high, plan->findings->lost.high));
	advice->extra_bytes =
		saturating_add(advice->extra_bytes, (int64_t)clamp(extra_bytes, 0, 0x1p62));
	advice->text =
		reconcat(advice->text, advice->text ?: "", advice->text ? " " : "", sentence, NULL);
}

static bool is_replaced(const struct plan *plan, const char *old)
{
	size_t skip = strlen(plan->syntax->prefix);

	for_each_row(option, &plan->options)
		if (!strncmp(old, plan->syntax->prefix, skip) &&
		    !strncmp(old + skip, option->name, strlen(option->name)) &&
		    old[skip + strlen(option->name)] == plan->syntax->equals)
			return true;
	return false;
}

static char *join_options(const struct plan *plan)
{
	const struct syntax *syntax = plan->syntax;
	char separator[] = { syntax->separator, '\0' }, equals[] = { syntax->equals, '\0' };
	char *key = concat(syntax->variable, "=", NULL), *joined = xstrdup("");
	const char *old = setting_in(plan->findings->subject->settings, key) ?: "";
	char *kept = xstrndup(old, strcspn(old, " ")), *rest = kept;

	for (char *option; (option = strsep(&rest, separator));)
		if (*option && !is_replaced(plan, option))
			joined = reconcat(joined, joined, *joined ? separator : "", option, NULL);
	for_each_row(option, &plan->options)
		joined = reconcat(joined, joined, *joined ? separator : "", syntax->prefix,
				  option->name, equals, option->value, NULL);
	free(kept);
	free(key);
	return joined;
}

static char *shell_word(const char *text)
{
	char *word;

	if (!text[strspn(text, SAFE_IN_SHELL)])
		return xstrdup(text);
	for (word = xstrdup("'"); *text; text++)
		word = reconcat(word, word, *text == '\'' ? "'\\''" : (char[]){ *text, '\0' },
				NULL);
	return reconcat(word, word, "'", NULL);
}

char *shell_line(const struct setting *env, size_t nr)
{
	char *line = NULL;

	for (size_t i = 0; i < nr; i++) {
		char *word = shell_word(env[i].value);

		line = reconcat(line, line ?: "", line ? " " : "", env[i].name, "=", word, NULL);
		free(word);
	}
	return line;
}

void plan_finish(struct plan *plan)
{
	struct advice *advice = plan->advice;

	if (plan->options.nr && plan->syntax->variable)
		push_row(&advice->env, plan->syntax->variable, join_options(plan));
	for_each_row(option, &plan->options) {
		if (plan->syntax->variable)
			free(option->value);
		else
			*add_row(&advice->env) = *option;
	}
	free(plan->options.rows);
	advice->line = shell_line(advice->env.rows, advice->env.nr);
}
