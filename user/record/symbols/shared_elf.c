// SPDX-License-Identifier: GPL-2.0
/* Maps each file once, however many of the recorded processes run it. */
#include <sys/stat.h>
#include <unistd.h>

#include "profile/profile.h"
#include "record/symbols/shared_elf.h"

struct shared_elf {
	struct stat file;
	Elf *elf; /* holds one reference */
};

static TABLE_OF(struct shared_elf) files;

static Elf *new_reference(Elf *elf)
{
	return elf_begin(-1, ELF_C_READ_MMAP, elf);
}

/* elf_end() returns how many references are left. */
void drop_unused_elfs(void)
{
	size_t nr = 0;

	for_each_row(shared, &files) {
		if (elf_end(new_reference(shared->elf)) > 1)
			files.rows[nr++] = *shared;
		else
			elf_end(shared->elf);
	}
	files.nr = nr;
}

static Elf *share(int fd)
{
	struct stat file;
	Elf *elf;

	if (fstat(fd, &file))
		return NULL;
	for_each_row(shared, &files)
		if (shared->file.st_dev == file.st_dev && shared->file.st_ino == file.st_ino &&
		    shared->file.st_mtim.tv_sec == file.st_mtim.tv_sec &&
		    shared->file.st_mtim.tv_nsec == file.st_mtim.tv_nsec)
			return new_reference(shared->elf);

	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD)) {
		elf_end(elf);
		return NULL;
	}
	push_row(&files, file, elf);
	return new_reference(elf);
}

int find_shared_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	int fd = dwfl_linux_proc_find_elf(module, data, name, base, path, elf);

	if (fd < 0 || *elf)
		return fd;
	*elf = share(fd);
	if (!*elf)
		return fd;
	close(fd);
	return -1;
}
