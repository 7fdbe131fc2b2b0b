# SPDX-License-Identifier: GPL-2.0
# Counts pairs of words, a thousand lines at a time.
{
	for (i = 2; i <= NF; i++)
		pairs[$(i - 1) " " toupper($i)]++
}

NR % 1000 == 0 {
	total += length(pairs)
	delete pairs
}

END {
	print total
}
