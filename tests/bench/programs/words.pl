# SPDX-License-Identifier: GPL-2.0
# Indexes which words follow which, a thousand lines at a time.
use strict;
use warnings;

my %followers;
my $total = 0;
while (my $line = <>) {
    my @words = split ' ', $line;
    push @{ $followers{ $words[$_ - 1] } }, $words[$_] for 1 .. $#words;
    next if $. % 1000;
    $total += keys %followers;
    %followers = ();
}
print "$total\n";
