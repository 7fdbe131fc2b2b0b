// SPDX-License-Identifier: GPL-2.0
/* Plain enough for any libc and any sanitizer. With an argument, it leaks a block. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *volatile block, *volatile kept;

static __attribute__((noinline)) void leaky_function(void)
{
	block = malloc(100);
	block = NULL;
}

int main(int argc, char **argv)
{
	(void)argv;
	/* Or musl would map and unmap a page for every block, and be truly slow. */
	kept = calloc(1, 100);
	while (clock() < CLOCKS_PER_SEC / 5) {
		for (int i = 0; i < 1000; i++) {
			block = calloc(1, 100);
			free(block);
		}
	}
	for (int i = 0; argc > 1 && i < 10; i++)
		leaky_function();
	puts("done");
	return 0;
}
