// SPDX-License-Identifier: GPL-2.0
/* Spends its time on blocks that glibc maps and unmaps. Tests find lines by their comments. */
#include "common.h"

#define BLOCK_BYTES (33 << 20) /* past the highest mmap threshold */
#define TOUCHED_BYTES (1 << 20)

namespace images
{
template <typename pixel> struct decoder {
	__attribute__((always_inline)) pixel *new_canvas()
	{
		return static_cast<pixel *>(keep(new pixel[BLOCK_BYTES])); /* allocates */
	}

	__attribute__((noinline)) void decode()
	{
		pixel *canvas = new_canvas(); /* inlines */

		memset(canvas, 1, TOUCHED_BYTES);
		delete[] static_cast<pixel *>(keep(canvas)); /* frees */
		keep(nullptr);
	}
};
} // namespace images

int main()
{
	while (cpu_seconds() < 0.4)
		images::decoder<char>().decode(); /* calls */
}
