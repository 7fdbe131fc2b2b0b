# SPDX-License-Identifier: GPL-2.0
# Keeps a hash of records, expires most in hash order, refills it and scans the newest.
use strict;
use warnings;

my $RECORDS = 15000;
my $GENERATIONS = 5;
my $SCANS = 6;

my %cache;
my ($serial, $total) = (0, 0);
for (1 .. $GENERATIONS) {
    my @newest;
    while (keys %cache < $RECORDS) {
        $serial++;
        push @newest, $cache{"key-$serial"} =
            { path => "/items/$serial", tags => [ "a$serial", "b$serial" ] };
    }
    for (1 .. $SCANS) {
        $total += index($_->{path}, '7') + ord $_->{tags}[1] for @newest;
    }
    my $seen = 0;
    delete @cache{ grep { ++$seen % 8 } keys %cache };
}
print "$total\n";
