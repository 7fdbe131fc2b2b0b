#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Installs those of the named Debian packages that are missing. Elsewhere, lists them all.
set -eu

if ! command -v apt-get >/dev/null; then
	echo "This is not a Debian system. Install your equivalents of: $*"
	exit 0
fi

missing=
for package; do
	if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
		missing="$missing $package"
	fi
done
[ -n "$missing" ] || exit 0

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086 # one word a package
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
	$missing >/dev/null
