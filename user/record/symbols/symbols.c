// SPDX-License-Identifier: GPL-2.0
/* Names the code in a profile while its files are still at hand. */
#include <dwarf.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/index.h"
#include "record/symbols/build_id.h"
#include "record/symbols/function_start.h"
#include "record/symbols/symbol_table.h"
#include "record/symbols/symbols.h"

/* The heaviest locations come first; those that time does not reach stay module+offset. */
#define TIME_BUDGET_NS (400 * NSEC_PER_MSEC)
#define GLOBALS_BUDGET_NS (50 * NSEC_PER_MSEC)
#define MIN_LOCATIONS 32
#define MAX_NAME_BYTES 1024
/* Damaged debug information may nest without end. */
#define MAX_SCOPE_DEPTH 200
/* A frame counts this much less than the one that it calls: reports show the innermost. */
#define CALLER_DISCOUNT 0.7

struct module_file {
	Dwfl *dwfl;
	Dwfl_Module *module; /* NULL if the file is missing or has changed */
	struct symbol_table symbols;
};

/* The search for the functions that are active at one address. */
struct search {
	struct profile *profile;
	int64_t location;
	Dwarf_Die *unit;
	Dwarf_Addr address;
	const char *file; /* where the next function outwards stands */
	Dwarf_Word line;
};

struct ranked {
	int64_t location;
	double weight;
};

static Dwfl_Module *open_module(struct module_file *file, const struct binary_row *row)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	char *build_id;

	if (file->dwfl)
		return file->module;
	file->dwfl = dwfl_begin(&callbacks);
	if (!file->dwfl)
		return NULL;
	file->module = dwfl_report_elf(file->dwfl, row->path, row->path, -1, 0, true);
	dwfl_report_end(file->dwfl, NULL, NULL);
	build_id = file->module ? module_build_id(file->module) : NULL;
	if (strcmp(build_id ?: "", row->build_id ?: "") != 0)
		file->module = NULL;
	free(build_id);
	return file->module;
}

/* Demangled, and without a symbol version. */
static const char *readable_name(struct profile *profile, const char *symbol)
{
	char *name = symbol ? xstrndup(symbol, strcspn(symbol, "@")) : NULL;
	char *demangled = name ? cplus_demangle(name, DMGL_AUTO | DMGL_ANSI) : NULL;
	const char *readable = profile_string(profile, demangled ?: name, MAX_NAME_BYTES);

	free(demangled);
	free(name);
	return readable;
}

static void add_symbol(struct profile *profile, int64_t location, const char *name,
		       const char *file, Dwarf_Word line)
{
	push_row(&profile->symbols, location, readable_name(profile, name),
		 profile_string(profile, file, MAX_NAME_BYTES),
		 file && line && line < INT32_MAX ? (int64_t)line : NONE);
}

static const char *symbol_name(struct module_file *file, Dwarf_Addr address)
{
	return symbol_at(&file->symbols, file->module, address);
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_diename(die);
}

/* Not dwfl_module_addrdie(), which needs an index that clang does not write. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = NULL;

	while ((unit = dwfl_module_nextcu(module, unit, bias)))
		if (dwarf_haspc(unit, address - *bias) > 0)
			break;
	return unit;
}

static void call_site(Dwarf_Die *unit, Dwarf_Die *inlined, const char **file, Dwarf_Word *line)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;

	*file = NULL;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) &&
	    !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), line) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		*file = dwarf_filesrc(files, index, NULL, NULL);
}

static bool may_define_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

#define for_each_child(die, parent) \
	for (int last = dwarf_child(parent, &(die)); !last; last = dwarf_siblingof(&(die), &(die)))

/*
 * Adds the functions below @parent, innermost first. Not dwarf_getscopes(), which
 * fails when an inlined function is defined in another unit, as it is after -flto.
 */
static bool add_scopes(struct search *search, Dwarf_Die *parent, int depth, bool in_function)
{
	Dwarf_Die die;

	if (depth == MAX_SCOPE_DEPTH)
		return false;
	for_each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (dwarf_haspc(&die, search->address) <= 0)
			continue;
		add_scopes(search, &die, depth + 1, true);
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			add_symbol(search->profile, search->location, function_name(&die),
				   search->file, search->line);
		if (tag == DW_TAG_inlined_subroutine)
			call_site(search->unit, &die, &search->file, &search->line);
		return true;
	}
	if (in_function)
		return false;
	for_each_child(die, parent)
		if (may_define_functions(dwarf_tag(&die)) &&
		    add_scopes(search, &die, depth + 1, false))
			return true;
	return false;
}

/* Adds a row for each function that is active at @address. Returns whether there was one. */
static bool add_from_dwarf(struct profile *profile, int64_t location, struct module_file *file,
			   Dwarf_Addr address)
{
	size_t nr_before = profile->symbols.nr;
	Dwarf_Addr bias;
	struct search search = { profile, location,
				 .unit = find_unit(file->module, address, &bias) };
	Dwarf_Line *source;
	int line = 0;

	if (!search.unit)
		return false;
	search.address = address - bias;
	source = dwarf_getsrc_die(search.unit, search.address);
	search.file = dwarf_linesrc(source, NULL, NULL);
	dwarf_lineno(source, &line);
	search.line = line;

	add_scopes(&search, search.unit, 0, false);
	if (profile->symbols.nr == nr_before && search.file)
		add_symbol(profile, location, symbol_name(file, address), search.file, search.line);
	return profile->symbols.nr > nr_before;
}

static void resolve(struct profile *profile, int64_t id, struct module_file *files)
{
	const struct location_row *location = &profile->locations.rows[id];
	const struct binary_row *row;
	struct module_file *file;
	const char *name;

	if (location->binary == NONE)
		return;
	row = &profile->binaries.rows[location->binary];
	file = &files[location->binary];
	/* Unpacking libc's debug information takes long, and reports blame its callers. */
	if (!open_module(file, row) || (!is_runtime_library(row->path) &&
					add_from_dwarf(profile, id, file, location->address)))
		return;
	name = symbol_name(file, location->address);
	if (name)
		add_symbol(profile, id, name, NULL, 0);
}

static int heavier_first(const void *a, const void *b)
{
	const struct ranked *first = a, *second = b;

	return (first->weight < second->weight) - (first->weight > second->weight);
}

static void add_stack(const struct profile *profile, struct ranked *ranks, int64_t frame,
		      double weight)
{
	for (; frame != NONE; frame = profile->frames.rows[frame].caller) {
		ranks[profile->frames.rows[frame].location].weight += weight;
		weight *= CALLER_DISCOUNT;
	}
}

static void add_access(const struct profile *profile, struct ranked *ranks,
		       const struct access_row *access, double weight)
{
	if (access->in_allocator)
		return;
	add_stack(profile, ranks, access->code, weight);
	add_stack(profile, ranks, access->site, weight);
}

static struct ranked *rank_locations(struct profile *profile)
{
	struct ranked *ranks = xcalloc(profile->locations.nr, sizeof(*ranks));
	double totals[NR_SAMPLE_KINDS] = { 0 }, nr_allocations = 1, allocated_bytes = 1;

	for (size_t id = 0; id < profile->locations.nr; id++)
		ranks[id].location = (int64_t)id;
	for_each_row(sample, &profile->samples)
		totals[sample->kind] += sample->weight;
	for_each_row(sample, &profile->samples)
		add_stack(profile, ranks, sample->frame, sample->weight / totals[sample->kind]);
	for_each_row(row, &profile->allocations) {
		nr_allocations += (double)row->count;
		allocated_bytes += row->bytes;
	}
	for_each_row(row, &profile->allocations)
		add_stack(profile, ranks, row->frame,
			  (double)row->count / nr_allocations + row->bytes / allocated_bytes);
	for_each_row(access, &profile->accesses)
		add_access(profile, ranks, access, 1 / (double)profile->accesses.nr);
	for_each_row(line, &profile->lines)
		add_access(profile, ranks, line, 1 / (double)profile->lines.nr);
	sort_regions(profile->regions.rows, profile->regions.nr, sizeof(struct region_row));
	for (size_t i = 0; i < profile->regions.nr; i++)
		add_stack(profile, ranks, profile->regions.rows[i].frame, 1 / (double)(i + 1));
	qsort(ranks, profile->locations.nr, sizeof(*ranks), heavier_first);
	return ranks;
}

static void name_global(struct profile *profile, struct access_row *access,
			struct module_file *files)
{
	int64_t binary =
		profile->locations.rows[profile->frames.rows[access->code].location].binary;

	if (open_module(&files[binary], &profile->binaries.rows[binary]))
		access->global =
			readable_name(profile, symbol_name(&files[binary], access->file_address));
}

/* Names are shown for contended lines only, and a hot address is met early. */
static void name_globals(struct profile *profile, struct access_row *rows, size_t nr,
			 struct module_file *files)
{
	int64_t deadline_ns = monotonic_ns() + GLOBALS_BUDGET_NS;
	struct index named = { 0 };

	for (size_t i = 0; i < nr && profile->threads.nr > 1; i++) {
		int64_t same = index_find(&named, rows[i].address, rows[i].file_address);

		if (same != NONE) {
			rows[i].global = rows[same].global;
		} else if (rows[i].file_address != NONE && monotonic_ns() < deadline_ns) {
			name_global(profile, &rows[i], files);
			index_add(&named, rows[i].address, rows[i].file_address, (int64_t)i);
		}
	}
	index_free(&named);
}

static void close_modules(const struct profile *profile, struct module_file *files)
{
	for (size_t i = 0; i < profile->binaries.nr; i++) {
		free(files[i].symbols.rows);
		dwfl_end(files[i].dwfl);
	}
	free(files);
}

void symbols_resolve(struct profile *profile)
{
	struct module_file *files = xcalloc(profile->binaries.nr, sizeof(*files));
	int64_t deadline_ns = monotonic_ns() + TIME_BUDGET_NS;
	struct ranked *ranks = rank_locations(profile);

	for (size_t i = 0; i < profile->locations.nr; i++)
		if (i < MIN_LOCATIONS || monotonic_ns() < deadline_ns)
			resolve(profile, ranks[i].location, files);
	name_globals(profile, profile->accesses.rows, profile->accesses.nr, files);
	name_globals(profile, profile->lines.rows, profile->lines.nr, files);
	close_modules(profile, files);
	free(ranks);
}

void symbols_resolve_functions(struct profile *profile)
{
	struct module_file *files = xcalloc(profile->binaries.nr, sizeof(*files));

	for_each_row(location, &profile->locations) {
		int64_t binary = location->binary, address = location->address;

		location->address = NONE;
		if (binary == NONE || !open_module(&files[binary], &profile->binaries.rows[binary]))
			continue;
		add_symbol(profile, location - profile->locations.rows,
			   symbol_name(&files[binary], address), NULL, 0);
		location->address = function_start(files[binary].module, address);
	}
	close_modules(profile, files);
}
