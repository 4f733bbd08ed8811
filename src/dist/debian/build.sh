#!/bin/sh
# usage: build.sh TREE VERSION OUTPUT_DIRECTORY
# Turns a tree that `make install PREFIX=/usr` filled into a Debian package.
set -eu
umask 022

here=$(cd "$(dirname "$0")" && pwd)
tree=$(cd "$1" && pwd)
version=$2
output=$3
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-Local build} <${DEBEMAIL:-sandboxvm@example.org}>"
doc=$tree/usr/share/doc/sandboxvm

install -D -m 644 -t "$tree/lib/systemd/system" "$here/sandboxvm.service"
install -D -m 644 "$doc/sandboxvm.conf.example" "$tree/etc/sandboxvm/sandboxvm.conf"
strip --remove-section=.comment "$tree"/usr/bin/* "$tree"/usr/libexec/*/*
gzip -9n "$tree"/usr/share/man/man*/*
gzip -9n >"$doc/changelog.gz" <<END
sandboxvm ($version) unstable; urgency=medium

  * Version $version.

 -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

# dpkg-shlibdeps insists on a source package's layout.
install -D /dev/null "$tree/debian/control"
mkdir "$tree/DEBIAN"
libraries=$(cd "$tree" && dpkg-shlibdeps --warnings=0 -O "$tree"/usr/bin/* "$tree"/usr/libexec/*/*)
rm -r "$tree/debian"
size=$(du -sk --apparent-size "$tree" | cut -f1)

install -D -t "$tree/DEBIAN" "$here/postinst" "$here/prerm" "$here/postrm"
echo /etc/sandboxvm/sandboxvm.conf >"$tree/DEBIAN/conffiles"
(cd "$tree" && find lib usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$size/" \
	-e "s#@MAINTAINER@#$maintainer#; s#@LIBRARIES@#${libraries#shlibs:Depends=}#" \
	"$here/control" >"$tree/DEBIAN/control"

find "$tree" -type d -exec chmod 00755 {} +
dpkg-deb --root-owner-group -Zgzip --build "$tree" "$output/sandboxvm_${version}_$architecture.deb"
