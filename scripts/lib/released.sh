# shellcheck shell=bash
# The earlier release that tests/cluster/test_upgrade.py upgrades from. Sourced after common.sh.
# shellcheck disable=SC2154  # common.sh sets top and cache

released_commit=3a1883362a0731a2b9133af5888c11e4925e630c

# Install that release's plugins and command under the cache, unless they are there. A tarball or a
# shallow clone lacks the commit; nothing is built then, and the upgrade tests skip.
build_released() {
  local target source
  target=$cache/released-${released_commit:0:7}-$(slurm_name)
  [ ! -d "$target" ] || return 0
  if ! git -C "$top" cat-file -e "$released_commit^{commit}" 2>/dev/null; then
    say "the git history has no commit ${released_commit:0:7}, so the upgrade tests will skip"
    return 0
  fi
  if [ "$(printf '%s\n' 25.11 "$(slurm_name)" | sort -V | head -n 1)" = 25.11 ]; then
    say "release ${released_commit:0:7} does not compile for this Slurm, so the upgrade tests will skip"
    return 0
  fi
  say "building release ${released_commit:0:7} for the upgrade tests"
  source=$target.source
  (
    flock 9 # Several checkouts may share the cache.
    [ ! -d "$target" ] || exit 0
    rm -rf "$source"
    mkdir "$source"
    git -C "$top" archive "$released_commit" | tar -x -C "$source"
    SGATE_BUILD=$source/build SGATE_CACHE=$cache CXXFLAGS=-O0 "$source/scripts/build" \
      ${SGATE_SLURM:+--with-slurm="$SGATE_SLURM" --with-slurm-source="$SGATE_SLURM_SOURCE"}
    mv "$source/build/stage" "$target"
    rm -rf "$source"
  ) 9>"$target.lock"
}
