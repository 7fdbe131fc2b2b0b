// SPDX-License-Identifier: GPL-2.0
/* Where the time was saved, as text and as JSON. */
#include "report/json_values.h"
#include "report/terminal.h"
#include "verify/verify.h"

#define MAX_FUNCTIONS_SHOWN 8

static const struct {
	const char *key, *label;
} parts[NR_PARTS] = {
	[PART_ALLOCATOR] = { "allocator", "  the allocator's code" },
	[PART_KERNEL] = { "kernel", "  the kernel" },
	[PART_PROGRAM] = { "program", "  the program's own code" },
	[PART_UNATTRIBUTED] = { "unattributed", "  not attributed" },
	[PART_CPU] = { "cpu", "CPU time, of all threads" },
	[PART_WAITING] = { "waiting", "waiting, less overlap" },
	[PART_WALL] = { "wall", "wall time" },
};

static struct code code_of(const struct sampled_function *function)
{
	return (struct code){ .function = function->name,
			      .line = NONE,
			      .module = function->path,
			      .address = function->address };
}

static double whole_ms(double ns)
{
	return round(ns / NSEC_PER_MSEC) + 0.0;
}

static void put_saving(const struct terminal *terminal, const struct saving *saving)
{
	put(terminal, PLAIN, "%8.0f%10.0f%8.0f", whole_ms(saving->ns[SIDE_BEFORE]),
	    whole_ms(saving->ns[SIDE_AFTER]), whole_ms(saving->saved.mid));
	if (saving->has_interval)
		put(terminal, PLAIN, " +-%4.0f", whole_ms(saving->saved.high - saving->saved.mid));
}

static void put_functions(const struct terminal *terminal, const struct changed_functions *list,
			  bool faster)
{
	size_t nr = 0;

	for_each_row(row, list) {
		struct code code = code_of(row->function);

		if ((row->saving.saved.mid > 0) != faster || nr++ >= MAX_FUNCTIONS_SHOWN)
			continue;
		if (nr == 1)
			put(terminal, BOLD, "Functions that got %s, in ms of their own CPU time:\n",
			    faster ? "faster" : "slower");
		put_saving(terminal, &row->saving);
		put(terminal, PLAIN, "  ");
		put_code(terminal, &code);
	}
	put_rest(terminal, nr, MAX_FUNCTIONS_SHOWN);
}

void put_split_text(const struct split *split, const struct variant *variant, FILE *out)
{
	struct changed_functions list = changed_functions(split);
	struct terminal terminal = terminal_of(out);
	const char *missing = why_not_split(split);

	if (!split->nr_rounds) {
		put(&terminal, PLAIN, "Where it saves time was not measured: %s.\n", missing);
		return;
	}
	put(&terminal, BOLD, "%-26s%8s%10s%8s%s\n", "Milliseconds of a run", "as it is",
	    variant->name, "saved", split->nr_rounds > 1 ? "  (95%)" : "");
	for (int part = 0; part < NR_PARTS; part++) {
		struct saving saving = saving_in(split, part);

		put(&terminal, PLAIN, "  %-24s%s", parts[part].label,
		    saving.is_measured ? "" : "  not measured");
		if (saving.is_measured)
			put_saving(&terminal, &saving);
		put(&terminal, PLAIN, "\n");
	}
	put(&terminal, DIM, "  %zu round%s of sampled runs%s%s.\n", split->nr_rounds,
	    split->nr_rounds == 1 ? "" : "s", split->failure ? ", until " : "",
	    split->failure ?: "");
	if (missing)
		put(&terminal, PLAIN, "  Not measured because %s.\n", missing);
	else if (!list.is_measured)
		put(&terminal, PLAIN, "  Comparing functions takes %d rounds.\n",
		    MIN_LISTING_ROUNDS);
	else if (!list.nr)
		put(&terminal, PLAIN,
		    "  No function of the program changed by more than the noise.\n");
	put_functions(&terminal, &list, true);
	put_functions(&terminal, &list, false);
	free(list.rows);
}

/* Adds to @object, and returns it. */
static json_t *with_saving(json_t *object, const struct saving *saving)
{
	json_object_update_new(
		object,
		json_pack("{so so so so so}", "seconds_before",
			  seconds_if(saving->is_measured, saving->ns[SIDE_BEFORE]), "seconds_after",
			  seconds_if(saving->is_measured, saving->ns[SIDE_AFTER]), "saved_seconds",
			  seconds_if(saving->is_measured, saving->saved.mid), "saved_seconds_low",
			  seconds_if(saving->has_interval, saving->saved.low), "saved_seconds_high",
			  seconds_if(saving->has_interval, saving->saved.high)));
	return object;
}

json_t *split_object(const struct split *split, const struct variant *variant)
{
	struct changed_functions list = changed_functions(split);
	const char *missing = why_not_split(split);
	json_t *functions = list.is_measured ? json_array() : json_null();
	json_t *object = json_pack(
		"{ss so sI so so ss? so}", "variant", variant->name, "env",
		env_object(&variant->env), "rounds", (json_int_t)split->nr_rounds, "failure",
		text_value(split->failure), "not_measured", text_value(missing), "kernel_from",
		!split->nr_rounds  ? NULL :
		split->sees_kernel ? "samples" :
				     "system_time",
		"functions", functions);

	for (int part = 0; part < NR_PARTS; part++) {
		struct saving saving = saving_in(split, part);

		json_object_set_new(object, parts[part].key, with_saving(json_object(), &saving));
	}
	for_each_row(row, &list) {
		struct code code = code_of(row->function);

		json_array_append_new(functions, with_saving(code_object(&code), &row->saving));
	}
	free(list.rows);
	return object;
}
