ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/src $(SLURM_CPPFLAGS) $(FMT_CFLAGS) $(XXHASH_CFLAGS) $(JSON_CFLAGS)
AM_CXXFLAGS = -std=c++17 -pthread -fno-semantic-interposition -Wall -Wextra $(WERROR)

noinst_LTLIBRARIES = libcore.la libslurm_records.la
plugin_LTLIBRARIES = spank_sgate.la

libcore_la_LIBADD = $(FMT_LIBS) $(XXHASH_LIBS)
libcore_la_SOURCES = \
  src/core/accounting.hpp \
  src/core/advise.cpp src/core/advise.hpp \
  src/core/choices.cpp src/core/choices.hpp \
  src/core/cluster.cpp src/core/cluster.hpp \
  src/core/constraint.cpp src/core/constraint.hpp \
  src/core/count.hpp \
  src/core/demand.cpp src/core/demand.hpp \
  src/core/finding.cpp src/core/finding.hpp \
  src/core/gate.cpp src/core/gate.hpp \
  src/core/job_size.cpp src/core/job_size.hpp \
  src/core/json.cpp src/core/json.hpp \
  src/core/judge.cpp src/core/judge.hpp \
  src/core/knobs.cpp src/core/knobs.hpp \
  src/core/layout.cpp src/core/layout.hpp \
  src/core/ledger.cpp src/core/ledger.hpp \
  src/core/limits.cpp src/core/limits.hpp \
  src/core/node_fit.cpp src/core/node_fit.hpp \
  src/core/node_rules.cpp src/core/node_rules.hpp \
  src/core/notes.cpp src/core/notes.hpp \
  src/core/overview.cpp src/core/overview.hpp \
  src/core/partition_bounds.cpp src/core/partition_bounds.hpp \
  src/core/policy.cpp src/core/policy.hpp \
  src/core/policy_syntax.cpp src/core/policy_syntax.hpp \
  src/core/precedence.cpp src/core/precedence.hpp \
  src/core/protocol.hpp \
  src/core/rate.cpp src/core/rate.hpp \
  src/core/repeats.cpp src/core/repeats.hpp \
  src/core/report.cpp src/core/report.hpp \
  src/core/request.cpp src/core/request.hpp \
  src/core/resolve.cpp src/core/resolve.hpp \
  src/core/resource.cpp src/core/resource.hpp \
  src/core/schedule_check.cpp src/core/schedule_check.hpp \
  src/core/screen.cpp src/core/screen.hpp \
  src/core/shape.cpp src/core/shape.hpp \
  src/core/site.hpp \
  src/core/size_caps.cpp src/core/size_caps.hpp \
  src/core/stamp.cpp src/core/stamp.hpp \
  src/core/submit_check.cpp src/core/submit_check.hpp \
  src/core/text.cpp src/core/text.hpp \
  src/core/word.cpp src/core/word.hpp

libslurm_records_la_SOURCES = \
  src/slurm/api.hpp \
  src/slurm/bounds.cpp src/slurm/bounds.hpp \
  src/slurm/cluster_builder.cpp src/slurm/cluster_builder.hpp \
  src/slurm/hostlist.cpp src/slurm/hostlist.hpp \
  src/slurm/job.cpp src/slurm/job.hpp \
  src/slurm/name_service.cpp src/slurm/name_service.hpp \
  src/slurm/policy_files.cpp src/slurm/policy_files.hpp \
  src/slurm/record_site.cpp src/slurm/record_site.hpp

# The plugins take Slurm's symbols from the process that loads them. They stay mapped after
# dlclose, since a thread or an exit handler of theirs may outlive it.
plugin_ldflags = -module -avoid-version -shared -Wl,-z,nodelete -Wl,--as-needed

spank_sgate_la_LIBADD = libcore.la
spank_sgate_la_LDFLAGS = $(plugin_ldflags) -Wl,--version-script=$(srcdir)/src/spank/exports.map
spank_sgate_la_SOURCES = \
  src/spank/pace.cpp \
  src/spank/plugin.cpp \
  src/spank/spank.hpp \
  src/spank/task.cpp

if WITH_JOB_SUBMIT
plugin_LTLIBRARIES += job_submit_sgate.la
endif
job_submit_sgate_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem $(SLURM_SOURCE)
job_submit_sgate_la_LIBADD = libslurm_records.la libcore.la
job_submit_sgate_la_LDFLAGS = $(plugin_ldflags) \
  -Wl,--version-script=$(srcdir)/src/job_submit/exports.map
job_submit_sgate_la_SOURCES = \
  src/job_submit/cluster_cache.cpp src/job_submit/cluster_cache.hpp \
  src/job_submit/controller.hpp \
  src/job_submit/group_cache.cpp src/job_submit/group_cache.hpp \
  src/job_submit/hooks.cpp src/job_submit/hooks.hpp \
  src/job_submit/job_edit.cpp src/job_submit/job_edit.hpp \
  src/job_submit/job_record.cpp src/job_submit/job_record.hpp \
  src/job_submit/live_site.cpp src/job_submit/live_site.hpp \
  src/job_submit/log.cpp src/job_submit/log.hpp \
  src/job_submit/plugin.cpp \
  src/job_submit/policy_loader.cpp src/job_submit/policy_loader.hpp \
  src/job_submit/queue_index.cpp src/job_submit/queue_index.hpp

bin_PROGRAMS = sgate
sgate_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS)
sgate_LDADD = libslurm_records.la libcore.la $(SLURM_LIBS) -ldl
sgate_SOURCES = \
  src/cli/check.cpp \
  src/cli/commands.hpp \
  src/cli/controller.cpp src/cli/controller.hpp \
  src/cli/doctor/activity.cpp src/cli/doctor/activity.hpp \
  src/cli/doctor/binding.cpp \
  src/cli/doctor/checks.hpp \
  src/cli/doctor/conf_file.cpp src/cli/doctor/conf_file.hpp \
  src/cli/doctor/defaults.cpp \
  src/cli/doctor/diagnosis.cpp src/cli/doctor/diagnosis.hpp \
  src/cli/doctor/doctor.cpp \
  src/cli/doctor/enforcement.cpp \
  src/cli/doctor/floods.cpp \
  src/cli/doctor/host.cpp src/cli/doctor/host.hpp \
  src/cli/doctor/install.cpp \
  src/cli/doctor/partitions.cpp \
  src/cli/doctor/plugin_file.cpp src/cli/doctor/plugin_file.hpp \
  src/cli/doctor/policy.cpp \
  src/cli/limits.cpp \
  src/cli/limits_table.cpp src/cli/limits_table.hpp \
  src/cli/main.cpp \
  src/cli/output.cpp src/cli/output.hpp \
  src/cli/probe.cpp src/cli/probe.hpp \
  src/cli/process.cpp src/cli/process.hpp \
  src/cli/recovery.cpp src/cli/recovery.hpp \
  src/cli/remote_site.cpp src/cli/remote_site.hpp \
  src/cli/sbatch_errors.cpp src/cli/sbatch_errors.hpp \
  src/cli/submit.cpp \
  src/cli/waiting.cpp src/cli/waiting.hpp \
  src/cli/why.cpp

if HAVE_CMOCKA
check_PROGRAMS = unit_tests
TESTS = unit_tests
endif
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_tests_CXXFLAGS = $(AM_CXXFLAGS) -Wno-missing-field-initializers
unit_tests_LDADD = libcore.la $(CMOCKA_LIBS)
unit_tests_SOURCES = \
  tests/unit/check.hpp \
  tests/unit/judge_test.cpp \
  tests/unit/main.cpp \
  tests/unit/plain_site.hpp \
  tests/unit/policy_test.cpp \
  tests/unit/shortcut_test.cpp \
  tests/unit/text_test.cpp

test-programs: $(check_PROGRAMS)
.PHONY: test-programs

install-data-hook:
	cd $(DESTDIR)$(plugindir) && rm -f $(plugin_LTLIBRARIES)

uninstall-hook:
	cd $(DESTDIR)$(plugindir) && rm -f $(plugin_LTLIBRARIES:.la=.so)

EXTRA_DIST = src/job_submit/exports.map src/spank/exports.map

include packaging/Makefile.inc
