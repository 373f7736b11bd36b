# shellcheck shell=bash
# Set-up shared by the scripts. Sourced, never run.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${SGATE_CACHE:-$top/build/cache}

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo -- "$@"; fi
}

# quietly LOG COMMAND...: show the command's output only if it fails.
quietly() {
  local log=$1
  shift
  mkdir -p "${log%/*}"
  "$@" >"$log" 2>&1 || { tail -n 60 "$log" >&2; die "failed: $* (see $log)"; }
}

# install_packages NAME...: install the missing ones. Only for compilers, libraries and tools;
# anything with a daemon goes through unpack_packages.
install_packages() {
  local name missing=()
  for name; do
    dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -qx installed ||
      missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  mkdir -p "$cache"
  # apt gives up at once if another of these scripts is using it.
  local apt=(flock "$cache/apt.lock" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get)
  local install=(install --yes --no-install-recommends --no-remove "${missing[@]}")
  quietly "$cache/apt.log" as_root "${apt[@]}" update
  # An upgrade of these would restart a service that a real cluster depends on.
  if LC_ALL=C apt-get --simulate "${install[@]}" |
    grep -E '^Inst \S*(slurm|munge|mariadb|mysql)\S* \[' >&2; then
    die "that would upgrade the packages above; install ${missing[*]} yourself, then try again"
  fi
  quietly "$cache/apt.log" as_root "${apt[@]}" "${install[@]}"
}

# private_apt ARGS...: apt-get with its own lists, source packages included, under the cache.
# It changes nothing on the machine and needs no root.
private_apt() {
  local dir=$cache/apt
  local options=(-o "Dir::Etc::SourceList=$dir/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir" -o Debug::NoLocking=1)
  if [ -z "${private_apt_ready:-}" ]; then
    mkdir -p "$dir/lists/partial" "$dir/archives/partial"
    # shellcheck disable=SC2016  # the $(...) are apt's own fields
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
      'Created-By: Packages' 'Component: main' | grep -E " $(codename)(-security|-updates)? " |
      sort -u -k2 | sed 's/.*/deb &\ndeb-src &/' >"$dir/sources.list"
    # A vendor's repository may use Debian's suite name without Debian's key.
    apt-get "${options[@]}" update >"$dir/update.log" 2>&1 || true
    private_apt_ready=1
  fi
  apt-get "${options[@]}" "$@"
}

# Debian's main archive, wherever this machine's apt finds it.
debian_mirror() {
  local url attempt
  for attempt in 1 2; do
    # shellcheck disable=SC2016  # the $(...) are apt's own fields
    url=$(apt-get indextargets --format '$(ORIGIN) $(LABEL) $(REPO_URI)' 'Created-By: Packages' |
      awk '$1 == "Debian" && $2 == "Debian" && NF == 3 && !found++ { print $3 }')
    [ -z "$url" ] || { echo "$url" && return; }
    [ "$attempt" = 2 ] || quietly "$cache/apt.log" as_root apt-get update
  done
  die "apt knows no Debian mirror on this machine"
}

codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

slurm_package_version() { dpkg-query -W -f '${Version}' libslurm-dev; }

# Names the Slurm under test in the names of folders.
slurm_name() {
  [ -n "${SGATE_SLURM:-}" ] || { slurm_package_version && return; }
  echo "$(awk '$1 == "Version:" { print $2 }' "$SGATE_SLURM_SOURCE/META")-$(echo "$SGATE_SLURM" | cksum | cut -d' ' -f1)"
}

slurm_source() { echo "${SGATE_SLURM_SOURCE:-$cache/slurm-$(slurm_package_version)}"; }

# Each Slurm has a build of its own.
choose_build() {
  # shellcheck disable=SC2034  # for the scripts that source this one
  build=${SGATE_BUILD:-$top/build${SGATE_SLURM:+/slurm-$(slurm_name)}}
}
choose_build

# take_slurm_options ARGS...: read --slurm PREFIX and --slurm-source DIR, and leave the other
# arguments in $args. The scripts that this one calls find the two in the environment.
take_slurm_options() {
  local option value
  args=()
  while [ $# -gt 0 ]; do
    option=${1%%=*}
    case $1 in
      --slurm=* | --slurm-source=*) value=${1#*=} ;;
      --slurm | --slurm-source) value=${2:-} && shift "$(($# > 1))" ;;
      *) args+=("$1") && shift && continue ;;
    esac
    shift
    [ -d "$value" ] || die "$option needs a directory, and '$value' is none"
    value=$(cd "$value" && pwd)
    if [ "$option" = --slurm ]; then export SGATE_SLURM=$value; else export SGATE_SLURM_SOURCE=$value; fi
  done
  [ -n "${SGATE_SLURM:-}${SGATE_SLURM_SOURCE:-}" ] || return 0
  if [ -z "${SGATE_SLURM:-}" ] || [ -z "${SGATE_SLURM_SOURCE:-}" ]; then
    die "--slurm PREFIX and --slurm-source DIR go together"
  fi
  [ -x "$SGATE_SLURM/sbin/slurmctld" ] || die "--slurm: there is no $SGATE_SLURM/sbin/slurmctld"
  [ -f "$SGATE_SLURM_SOURCE/META" ] || die "--slurm-source: $SGATE_SLURM_SOURCE has no META file"
  choose_build
}

# unpack_packages SET NAME...: unpack packages, and what they lack here, under the cache.
# scripts/sandbox shows them in place, so no maintainer script ever adds a user or a service.
unpack_packages() (
  local root=$cache/root stamp=$cache/root/.$1 deb dir
  shift
  # Runs for different Slurms share the cache, and each empties its folder of downloads.
  mkdir -p "$cache"
  exec 9>"$cache/unpack.lock"
  flock 9
  [ "$(cat "$stamp" 2>/dev/null)" != "$*" ] || return 0
  say "unpacking $*"
  rm -f "$cache"/apt/archives/*.deb
  quietly "$cache/apt.log" private_apt install --yes --download-only --reinstall \
    --no-install-recommends "$@"
  for dir in bin sbin lib; do
    mkdir -p "$root/usr/$dir"
    ln -sfn "usr/$dir" "$root/$dir"
  done
  for deb in "$cache"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$root"
    rm "$deb"
  done
  echo "$*" >"$stamp"
)

# The daemons of a private cluster, at the version that the plugins are built for.
unpack_cluster() {
  local version daemon
  install_packages python3 iproute2 procps
  if [ -n "${SGATE_SLURM:-}" ]; then
    unpack_packages services munge mariadb-server mariadb-server-core mariadb-client-core
    return
  fi
  version=$(slurm_package_version)
  unpack_packages cluster munge mariadb-server mariadb-server-core mariadb-client-core \
    {slurmctld,slurmd,slurmdbd,slurmrestd,slurm-client}"=$version" \
    slurm-wlm-{basic-plugins,mysql-plugin}"=$version"
  # The links that update-alternatives would have made.
  for daemon in slurmctld slurmd slurmstepd; do
    [ ! -e "$cache/root/usr/sbin/$daemon-wlm" ] || ln -sf "$daemon-wlm" "$cache/root/usr/sbin/$daemon"
  done
}
