// SPDX-License-Identifier: GPL-2.0
/* cmocka 1.1.5 finds NaN and infinity equal to any number. The linker puts this in front of it. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typeof(_assert_float_equal) __real__assert_float_equal, __wrap__assert_float_equal;

void __wrap__assert_float_equal(float a, float b, float epsilon, const char *file, int line)
{
	_assert_true(isfinite(a) && isfinite(b), "both numbers are finite", file, line);
	__real__assert_float_equal(a, b, epsilon, file, line);
}
