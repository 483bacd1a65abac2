#!/bin/sh
# Unpacks Boost.Context into the current folder from the distribution's packages. Needs no root.
set -eu

# Package lists of our own, since the system's may be missing or stale.
mkdir -p lists/partial cache
apt() {
  program=$1
  shift
  "$program" -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o Debug::NoLocking=1 "$@"
}
apt apt-get update

version=$(apt apt-cache depends libboost-context-dev | sed -n 's/.*: libboost-context\([0-9.]*\)-dev.*/\1/p')
apt apt-get download "libboost-context$version-dev" "libboost$version-dev"
for package in ./*.deb; do dpkg-deb -x "$package" .; done
rm -rf lists cache ./*.deb
touch ready
