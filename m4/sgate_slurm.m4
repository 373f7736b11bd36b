# SGATE_SLURM: find the installed public headers and libslurm.
# Sets SLURM_CPPFLAGS, SLURM_LIBS and SLURM_VERSION (as 22.05.8).
AC_DEFUN([SGATE_SLURM], [
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed, if not in the system's paths])],
    [SLURM_CPPFLAGS="-isystem $withval/include"
     SLURM_LIBS="-L$withval/lib -L$withval/lib64 -R$withval/lib -R$withval/lib64"])
  SLURM_LIBS="$SLURM_LIBS -lslurm"

  sgate_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $SLURM_CPPFLAGS"
  AC_MSG_CHECKING([the version of the installed Slurm headers])
  AC_COMPUTE_INT([sgate_version], [SLURM_VERSION_NUMBER], [#include <slurm/slurm.h>],
    [AC_MSG_ERROR([slurm/slurm.h not found: install libslurm-dev or slurm-devel, or give --with-slurm])])
  CPPFLAGS=$sgate_saved_cppflags
  SLURM_VERSION=$(printf '%d.%02d.%d' $((sgate_version / 65536)) $((sgate_version / 256 % 256)) \
    $((sgate_version % 256)))
  AC_MSG_RESULT([$SLURM_VERSION])

  # The newest release on which the tests and the oracle have been run, as SLURM_VERSION_NUMBER has it.
  sgate_newest=$((26 * 65536 + 5 * 256))
  AC_DEFINE_UNQUOTED([SGATE_NEWEST_SLURM], [$sgate_newest])
  AS_IF([test $((sgate_version / 256)) -gt $((sgate_newest / 256))], [sgate_untested=yes])

  AC_SUBST([SLURM_CPPFLAGS])
  AC_SUBST([SLURM_LIBS])
  AC_SUBST([SLURM_VERSION])
])

# SGATE_SLURM_SOURCE: check the tree that the job_submit plugin compiles against. slurmctld
# refuses to start with a plugin of any other release, so the versions must be equal.
# Sets SLURM_SOURCE and the conditional WITH_JOB_SUBMIT.
AC_DEFUN([SGATE_SLURM_SOURCE], [
  AC_REQUIRE([SGATE_SLURM])
  AC_ARG_WITH([slurm-source],
    [AS_HELP_STRING([--with-slurm-source=DIR],
      [a configured Slurm source tree; enables the job_submit plugin])])
  AS_IF([test "${with_slurm_source:-no}" != no], [
    AS_IF([test ! -f "$with_slurm_source/META"],
      [AC_MSG_ERROR([$with_slurm_source is not a Slurm source tree: it has no META file])])
    SLURM_SOURCE=$(cd "$with_slurm_source" && pwd)
    sgate_source_version=$(awk '{ field@<:@$[]1@:>@ = $[]2 } END { printf "%d.%02d.%d",
      field@<:@"Major:"@:>@, field@<:@"Minor:"@:>@, field@<:@"Micro:"@:>@ }' "$SLURM_SOURCE/META")
    AS_IF([test "$sgate_source_version" != "$SLURM_VERSION"],
      [AC_MSG_ERROR([$SLURM_SOURCE holds Slurm $sgate_source_version, but the installed headers are $SLURM_VERSION])])
    AS_IF([test ! -f "$SLURM_SOURCE/config.h"],
      [AC_MSG_ERROR([$SLURM_SOURCE has no config.h: run ./configure there first])])
  ])
  AC_SUBST([SLURM_SOURCE])
  AM_CONDITIONAL([WITH_JOB_SUBMIT], [test -n "$SLURM_SOURCE"])
])
