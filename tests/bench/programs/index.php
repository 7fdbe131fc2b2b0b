<?php
// SPDX-License-Identifier: GPL-2.0
// Lists the lines on which each pair of words occurs.
$index = [];
foreach (file($argv[1], FILE_IGNORE_NEW_LINES) as $number => $line) {
    $words = explode(" ", $line);
    for ($i = 1; $i < count($words); $i++)
        $index["{$words[$i - 1]} {$words[$i]}"][] = $number;
}
ksort($index);
echo count($index), " pairs\n";
