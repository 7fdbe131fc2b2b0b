#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Serves FILE over HTTP/2 on loopback, fetches it under load, and stops the server.
set -eu

file=${1:?usage: serve.sh FILE}
# Five seconds, in which any machine starts the server.
polls=500

# Port 0: the kernel picks a free one, so no other server can be hit by mistake.
/usr/sbin/nghttpd --no-tls --address 127.0.0.1 --htdocs "$(dirname "$file")" 0 &
server=$!
trap 'kill "$server"; wait "$server" || true' EXIT

until port=$(ss -Hltnp | sed -n "s/.* 127\.0\.0\.1:\([0-9]*\) .*pid=$server,.*/\1/p") &&
	[ -n "$port" ]; do
	if [ $((polls -= 1)) = 0 ]; then
		echo "nghttpd did not start to listen" >&2
		exit 1
	fi
	sleep 0.01
done

requests=100000
# h2load exits 0 even if every request fails.
report=$(h2load -n "$requests" -c 16 -m 64 "http://127.0.0.1:$port/$(basename "$file")")
case $report in
*"status codes: $requests 2xx"*) ;;
*)
	echo "not all $requests requests succeeded" >&2
	exit 1
	;;
esac
