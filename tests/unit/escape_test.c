// SPDX-License-Identifier: GPL-2.0
/* Users' text, whatever its bytes, stays text and loses nothing. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "random.h"
#include "report/words.h"

#define TEXT_BYTES 64

static const char *const harmless[] = {
	"a", " ", "%s", "\"", "\xc3\xa9", "\xe6\x97\xa5", "\xf0\x9f\x98\x80"
};
/* C0, DEL, C1, a line separator, and two that reverse the text. */
static const char *const controls[] = { "\x1b",		"\n",		"\r",
					"\a",		"\x7f",		"\xc2\x9b",
					"\xe2\x80\xa8", "\xe2\x80\xae", "\xe2\x81\xa7" };
/* Never UTF-8, cut short, too long, a surrogate, and past the last character. */
static const char *const invalid[] = { "\xff",	       "\xe6\x97",	   "\xc0\xaf",
				       "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80" };

static void append(char *text, const char *piece, bool escaped)
{
	for (text += strlen(text); *piece; piece++)
		text += sprintf(text, escaped ? "\\x%02x" : "%c", (unsigned char)*piece);
}

static void assert_gives(char *got, const char *wanted)
{
	assert_string_equal(got, wanted);
	free(got);
}

static void just_what_must_be_is_escaped(void **state)
{
	(void)state;
	for (int round = 0; round < 1000; round++) {
		char text[TEXT_BYTES] = "", shown[4 * TEXT_BYTES] = "", stored[4 * TEXT_BYTES] = "";

		for (int64_t nr = random_below(12); nr--;) {
			int64_t sort = random_below(3);
			const char *piece =
				sort == 0 ? harmless[random_below(ARRAY_SIZE(harmless))] :
				sort == 1 ? controls[random_below(ARRAY_SIZE(controls))] :
					    invalid[random_below(ARRAY_SIZE(invalid))];

			append(text, piece, false);
			append(shown, piece, sort != 0);
			append(stored, piece, sort == 2);
		}
		assert_gives(printable(text), shown);
		assert_gives(valid_utf8(text), stored);
	}
}

static void assert_utf8_of(char *escaped, const char *text)
{
	json_t *string = json_string(escaped);
	const char *at = escaped;

	assert_non_null(string);
	for (; *text; text++) {
		char code[8] = "";

		append(code, (char[]){ *text, '\0' }, *at != *text);
		assert_memory_equal(at, code, strlen(code));
		at += strlen(code);
	}
	assert_string_equal(at, "");
	json_decref(string);
	free(escaped);
}

static void any_bytes_become_utf8(void **state)
{
	(void)state;
	for (int round = 0; round < 2000; round++) {
		char text[TEXT_BYTES], *shown = printable(random_text(text, sizeof(text)));

		for (const char *at = shown; *at; at++)
			assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
		assert_gives(printable(shown), shown);
		assert_utf8_of(shown, text);
		assert_utf8_of(valid_utf8(text), text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(just_what_must_be_is_escaped),
		cmocka_unit_test(any_bytes_become_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
