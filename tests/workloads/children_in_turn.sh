#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs two guilty programs and an innocent one in turn, as a build script would.
#
# To blame: refaults in heap_sawtooth and slow_calls in small_churn. The shell only waits.
set -eu

# Each child does a third of its usual work.
scale=$(awk -v scale="${1:-1}" 'BEGIN { print scale / 3 }')
for child in heap_sawtooth compute small_churn; do
	"$(dirname "$0")/$child" "$scale"
done
