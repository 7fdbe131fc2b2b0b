// SPDX-License-Identifier: GPL-2.0
/* operator new as C++ programs use it. */
#include <cstdint>
#include <initializer_list>
#include <new>

#include "common.h"

struct plain {
	char bytes[3000];
};

struct alignas(256) aligned {
	char bytes[3072];
};

template <typename type> static void every_form()
{
	delete static_cast<type *>(keep(new type));
	delete[] static_cast<type *>(keep(new type[1]));
	delete static_cast<type *>(keep(new (std::nothrow) type));
	delete[] static_cast<type *>(keep(new (std::nothrow) type[1]));
}

static void expressions()
{
	for (long i = 0; i < number; i++) {
		every_form<plain>();
		every_form<aligned>();
	}
}

static void give_up()
{
	puts("handler");
	std::set_new_handler(nullptr);
}

static void throws()
{
	size_t too_much = reinterpret_cast<size_t>(keep(reinterpret_cast<void *>(SIZE_MAX / 4)));

	std::set_new_handler(give_up);
	for (size_t alignment : { 0, 256 }) {
		try {
			keep(alignment ? operator new(too_much, std::align_val_t(alignment)) :
					 operator new(too_much));
		} catch (const std::bad_alloc &) {
			puts("caught");
		}
		mark(number);
	}
	check(!keep(operator new(too_much, std::nothrow)));
	mark(number);
}

int main(int argc, char **argv)
{
	static const scene scenes[] = { { "expressions", expressions }, { "throws", throws }, {} };

	return play(scenes, argc, argv);
}
