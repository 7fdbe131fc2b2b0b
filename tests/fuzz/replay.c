// SPDX-License-Identifier: GPL-2.0
/* Gives a fuzz target the files that are named, with no need of libFuzzer. */
#include <sys/stat.h>

#include "fuzz.h"

static void replay(const char *path)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	uint8_t *data;

	require(file && !fstat(fileno(file), &status));
	data = xmalloc(status.st_size);
	require(fread(data, 1, status.st_size, file) == (size_t)status.st_size);
	fclose(file);
	LLVMFuzzerTestOneInput(data, status.st_size);
	free(data);
}

int main(int argc, char **argv)
{
	require(argc > 1);
	for (int i = 1; i < argc; i++) {
		/* First, since a finding ends the program. */
		fprintf(stderr, "replaying %s\n", argv[i]);
		replay(argv[i]);
	}
	return 0;
}
