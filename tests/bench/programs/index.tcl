# SPDX-License-Identifier: GPL-2.0
# Lists the lines on which each word occurs.
set file [open [lindex $argv 0]]
set number 0
while {[gets $file line] >= 0} {
	incr number
	foreach word [split $line] {
		lappend index([string toupper $word]) $number
	}
}
foreach word [lsort [array names index]] {
	puts "$word: [join $index($word) ,]"
}
puts "$number lines"
