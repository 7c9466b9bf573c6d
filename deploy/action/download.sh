#!/usr/bin/env bash
# Downloads a release for action.yml. With no release to go by, it sets no output.
set -euo pipefail

release='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$'
version=${VERSION:-${ACTION_REF:-}}
if [[ ! $version =~ $release ]]; then
  [[ -z ${VERSION:-} ]] && exit 0
  echo "::error::version must name a release, such as v1.2.3"
  exit 2
fi
version=${version#v}

case "$RUNNER_OS/$RUNNER_ARCH" in
  Linux/X64) platform=linux_amd64 ;;
  Linux/ARM64) platform=linux_arm64 ;;
  macOS/X64) platform=darwin_amd64 ;;
  macOS/ARM64) platform=darwin_arm64 ;;
  *)
    echo "::error::signalbox has no release for $RUNNER_OS on $RUNNER_ARCH; use a Linux or macOS runner"
    exit 2
    ;;
esac

cd "$(mktemp -d "$RUNNER_TEMP/signalbox.XXXXXX")"
archive="signalbox_${version}_$platform.tar.gz"
for file in checksums.txt "$archive"; do
  if ! curl --fail --silent --show-error --location --retry 3 --output "$file" "$RELEASES/v$version/$file"; then
    echo "::error::could not download $file of v$version; check the version"
    exit 3
  fi
done

sum=$(sha256sum "$archive" 2> /dev/null || shasum -a 256 "$archive")
if ! grep --quiet --line-regexp --fixed-strings "$sum" checksums.txt; then
  echo "::error::$archive does not match its checksum; run the job again"
  exit 3
fi
tar -xzf "$archive" signalbox
echo "binary=$PWD/signalbox" >> "$GITHUB_OUTPUT"
