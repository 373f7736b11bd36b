AC_PREREQ([2.69])
AC_INIT([sgate], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/core/model/limit_table.cpp])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Optimising across files makes the hook markedly cheaper.
: "${CXXFLAGS=-O2 -g -flto=auto}"
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
AC_LANG([C++])

PKG_CHECK_MODULES([FMT], [fmt])
PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([JSON], [nlohmann_json])
PKG_CHECK_MODULES([CLI11], [CLI11])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

SGATE_SLURM
SGATE_SLURM_SOURCE

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_WITH([plugindir],
  [AS_HELP_STRING([--with-plugindir=DIR], [where the two plugins go @<:@LIBDIR/slurm@:>@])],
  [plugindir=$withval], [plugindir='${libdir}/slurm'])
AC_SUBST([plugindir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test -z "$SLURM_SOURCE"],
  [AC_MSG_NOTICE([job_submit_sgate.so, the gate itself, is left out: it needs --with-slurm-source=DIR])])
AS_IF([test "$have_cmocka" = no], [AC_MSG_NOTICE([the unit tests are left out: they need CMocka])])
AS_IF([test "$sgate_untested" = yes],
  [AC_MSG_NOTICE([Slurm $SLURM_VERSION is newer than any that sgate was tested on, so sgate will only log that a job can never start until plugstack.conf says mode=enforce])])
