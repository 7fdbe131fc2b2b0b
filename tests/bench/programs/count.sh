#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Counts the words of a file by their first letters. It runs under zsh too.
declare -A counts
while read -r line; do
	while [[ $line == *" "* ]]; do
		word=${line%% *}
		line=${line#* }
		counts[${word:0:3}]=$((${counts[${word:0:3}]:-0} + 1))
	done
done <"$1"
echo "${#counts[@]} prefixes"
