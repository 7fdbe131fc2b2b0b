#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: run.sh NAME FUZZER [LIBFUZZER_FLAG...], from the top directory.
set -eu

name=$1 fuzzer=$2
shift 2
work=build/fuzz/work/$name
mkdir -p "$work/corpus" "$work/findings"
if [ -f "tests/fuzz/$name.dict" ]; then
	set -- "-dict=tests/fuzz/$name.dict" "$@"
fi

# libFuzzer adds to the first folder only.
if UBSAN_OPTIONS=print_stacktrace=1 "$fuzzer" "-artifact_prefix=$work/findings/" "$@" \
	"$work/corpus" "tests/fuzz/seeds/$name" >"$work/log" 2>&1; then
	echo "$name: no finding: $(grep -a DONE "$work/log" | tr '\t' ' ')"
	exit 0
fi

grep -av -e '^#[0-9]' -e '^INFO:' -e NEW_FUNC "$work/log" | cut -c -200
input=$(sed -n 's/.*Test unit written to //p' "$work/log" | tail -n 1)
echo "$name: FAILED; the whole log is $work/log"
if [ -n "$input" ]; then
	echo "Replay it with: $fuzzer $input"
	echo "Once it is fixed, keep the input in tests/fuzz/seeds/$name/, where the tests replay it."
fi
exit 1
