// SPDX-License-Identifier: GPL-2.0
/* Runs a build of plugin.c a number of times, and empties and rewrites its file after each. */
#include <dlfcn.h>
#include <fcntl.h>

#include "common.h"

int main(int argc, char **argv)
{
	static char image[1 << 20];
	int fd = argc == 3 ? open(argv[1], O_RDWR) : -1;
	ssize_t used = pread(fd, image, sizeof(image), 0);
	off_t size = lseek(fd, 0, SEEK_END);

	check(used > 0);
	for (long nr = strtol(argv[2], NULL, 10); nr--;) {
		void *plugin = dlopen(argv[1], RTLD_NOW);

		check(plugin);
		((void (*)(double))dlsym(plugin, "run"))(0.08);
		check(!dlclose(plugin) && !ftruncate(fd, 0));
		usleep(20000);
		check(pwrite(fd, image, used, 0) == used && !ftruncate(fd, size));
	}
	return 0;
}
