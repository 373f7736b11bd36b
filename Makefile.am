ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/src $(SLURM_CPPFLAGS) $(FMT_CFLAGS) $(XXHASH_CFLAGS) $(JSON_CFLAGS)
AM_CXXFLAGS = -std=c++20 -pthread -fno-semantic-interposition -Wall -Wextra $(WERROR)

noinst_LTLIBRARIES = libcore.la libslurm_records.la
plugin_LTLIBRARIES = spank_sgate.la

libcore_la_LIBADD = $(FMT_LIBS) $(XXHASH_LIBS)
libcore_la_SOURCES = \
  src/core/advice/corrected_names.cpp src/core/advice/corrected_names.hpp \
  src/core/advice/fix_effect.cpp src/core/advice/fix_effect.hpp \
  src/core/advice/option_changes.cpp src/core/advice/option_changes.hpp \
  src/core/advice/other_routes.cpp src/core/advice/other_routes.hpp \
  src/core/advice/suggest.cpp src/core/advice/suggest.hpp \
  src/core/allocation/as_written.cpp src/core/allocation/as_written.hpp \
  src/core/allocation/cost_bounds.cpp src/core/allocation/cost_bounds.hpp \
  src/core/allocation/estimator.cpp src/core/allocation/estimator.hpp \
  src/core/allocation/gres_cores.cpp src/core/allocation/gres_cores.hpp \
  src/core/allocation/job_size.cpp src/core/allocation/job_size.hpp \
  src/core/allocation/node_choice.cpp src/core/allocation/node_choice.hpp \
  src/core/allocation/node_fit.cpp src/core/allocation/node_fit.hpp \
  src/core/allocation/partition_request.cpp src/core/allocation/partition_request.hpp \
  src/core/audit/draft.cpp src/core/audit/draft.hpp \
  src/core/audit/evidence.cpp src/core/audit/evidence.hpp \
  src/core/audit/job_record.cpp src/core/audit/job_record.hpp \
  src/core/audit/ruling.cpp src/core/audit/ruling.hpp \
  src/core/audit/submit_line.cpp src/core/audit/submit_line.hpp \
  src/core/gate/counters.cpp src/core/gate/counters.hpp \
  src/core/gate/evaluate.cpp src/core/gate/evaluate.hpp \
  src/core/gate/gate.cpp src/core/gate/gate.hpp \
  src/core/gate/held_refusal.cpp src/core/gate/held_refusal.hpp \
  src/core/gate/in_flight.cpp src/core/gate/in_flight.hpp \
  src/core/gate/once_key.cpp src/core/gate/once_key.hpp \
  src/core/gate/queued_sums.cpp src/core/gate/queued_sums.hpp \
  src/core/gate/refusal.cpp src/core/gate/refusal.hpp \
  src/core/gate/submit_rate.cpp src/core/gate/submit_rate.hpp \
  src/core/gate/update.cpp \
  src/core/gate/update_cpus.cpp src/core/gate/update_cpus.hpp \
  src/core/gate/user_jobs.hpp \
  src/core/limits/het_usage.cpp src/core/limits/het_usage.hpp \
  src/core/limits/invalid_values.cpp src/core/limits/invalid_values.hpp \
  src/core/limits/listing.cpp src/core/limits/listing.hpp \
  src/core/limits/partition_limits.cpp src/core/limits/partition_limits.hpp \
  src/core/limits/precedence.cpp src/core/limits/precedence.hpp \
  src/core/limits/resolve.cpp src/core/limits/resolve.hpp \
  src/core/limits/usable_routes.cpp src/core/limits/usable_routes.hpp \
  src/core/model/accounting.hpp \
  src/core/model/array.cpp src/core/model/array.hpp \
  src/core/model/beyond_model.hpp \
  src/core/model/cluster.cpp src/core/model/cluster.hpp \
  src/core/model/constraint.cpp src/core/model/constraint.hpp \
  src/core/model/finding.cpp src/core/model/finding.hpp \
  src/core/model/fix.hpp \
  src/core/model/limit_table.cpp src/core/model/limit_table.hpp \
  src/core/model/outage.hpp \
  src/core/model/request.cpp src/core/model/request.hpp \
  src/core/model/request_options.hpp src/core/model/required_options.hpp \
  src/core/model/slurm_behaviour.hpp \
  src/core/model/tres.cpp src/core/model/tres.hpp \
  src/core/model/user_view.hpp \
  src/core/model/visibility.cpp src/core/model/visibility.hpp \
  src/core/output/delay_text.cpp src/core/output/delay_text.hpp \
  src/core/output/explanations.cpp src/core/output/explanations.hpp \
  src/core/output/finding_json.cpp src/core/output/finding_json.hpp \
  src/core/output/finding_text.cpp src/core/output/finding_text.hpp \
  src/core/output/probe_answer.cpp src/core/output/probe_answer.hpp \
  src/core/output/protocol.hpp \
  src/core/output/report.cpp src/core/output/report.hpp \
  src/core/output/trial_mark.cpp src/core/output/trial_mark.hpp \
  src/core/policy/parser.cpp src/core/policy/parser.hpp \
  src/core/policy/policy.cpp src/core/policy/policy.hpp \
  src/core/policy/review.cpp src/core/policy/review.hpp \
  src/core/policy/rule.cpp src/core/policy/rule.hpp \
  src/core/policy/rule_keys.cpp src/core/policy/rule_keys.hpp \
  src/core/policy/step_rules.cpp src/core/policy/step_rules.hpp \
  src/core/policy/words.cpp src/core/policy/words.hpp \
  src/core/rules/allocations.cpp src/core/rules/allocations.hpp \
  src/core/rules/apply_rules.cpp src/core/rules/apply_rules.hpp \
  src/core/rules/option_rules.cpp src/core/rules/option_rules.hpp \
  src/core/rules/reserved_nodes.cpp src/core/rules/reserved_nodes.hpp \
  src/core/rules/rewrite.cpp src/core/rules/rewrite.hpp \
  src/core/rules/second_tries.cpp src/core/rules/second_tries.hpp \
  src/core/rules/shape.cpp src/core/rules/shape.hpp \
  src/core/rules/shape_rules.cpp src/core/rules/shape_rules.hpp \
  src/core/rules/simple_bound.cpp src/core/rules/simple_bound.hpp \
  src/core/rules/size_caps.cpp src/core/rules/size_caps.hpp \
  src/core/rules/size_counts.hpp \
  src/core/rules/socket_layout.cpp src/core/rules/socket_layout.hpp \
  src/core/rules/usage.cpp src/core/rules/usage.hpp \
  src/core/split/slices.cpp src/core/split/slices.hpp \
  src/core/util/count.hpp \
  src/core/util/json.hpp \
  src/core/util/step_budget.hpp \
  src/core/util/strings.cpp src/core/util/strings.hpp \
  src/core/util/table.hpp \
  src/core/util/token_bucket.cpp src/core/util/token_bucket.hpp \
  src/core/util/units.cpp src/core/util/units.hpp \
  src/core/verdict/block_causes.cpp src/core/verdict/block_causes.hpp \
  src/core/verdict/component_nodes.cpp src/core/verdict/component_nodes.hpp \
  src/core/verdict/delays.cpp src/core/verdict/delays.hpp \
  src/core/verdict/fast_path.cpp src/core/verdict/fast_path.hpp \
  src/core/verdict/feature_causes.cpp src/core/verdict/feature_causes.hpp \
  src/core/verdict/judge.cpp src/core/verdict/judge.hpp \
  src/core/verdict/node_causes.cpp src/core/verdict/node_causes.hpp \
  src/core/verdict/dependency.cpp src/core/verdict/dependency.hpp \
  src/core/verdict/node_doubts.cpp src/core/verdict/node_doubts.hpp \
  src/core/verdict/node_test.cpp src/core/verdict/node_test.hpp \
  src/core/verdict/other_causes.cpp src/core/verdict/other_causes.hpp \
  src/core/verdict/topology_causes.cpp src/core/verdict/topology_causes.hpp \
  src/core/verdict/schedule_check.cpp src/core/verdict/schedule_check.hpp \
  src/core/verdict/standing_reservations.cpp src/core/verdict/standing_reservations.hpp \
  src/core/verdict/submit_check.cpp src/core/verdict/submit_check.hpp

libslurm_records_la_SOURCES = \
  src/slurm/api.hpp \
  src/slurm/behaviour.hpp \
  src/slurm/cluster_builder.cpp src/slurm/cluster_builder.hpp \
  src/slurm/coverage.cpp src/slurm/coverage.hpp \
  src/slurm/hostlist.cpp src/slurm/hostlist.hpp \
  src/slurm/job.cpp src/slurm/job.hpp \
  src/slurm/limit_records.cpp src/slurm/limit_records.hpp \
  src/slurm/outages.hpp \
  src/slurm/record_view.cpp src/slurm/record_view.hpp \
  src/slurm/release.cpp src/slurm/release.hpp \
  src/system/conf_lines.cpp src/system/conf_lines.hpp \
  src/system/name_service.cpp src/system/name_service.hpp \
  src/system/policy_files.cpp src/system/policy_files.hpp \
  src/system/topology_file.cpp src/system/topology_file.hpp

# The plugins take Slurm's symbols from the process that loads them. They stay mapped after
# dlclose, since a thread or an exit handler of theirs may outlive it.
plugin_ldflags = -module -avoid-version -shared -Wl,-z,nodelete -Wl,--as-needed

spank_sgate_la_LIBADD = libcore.la
spank_sgate_la_LDFLAGS = $(plugin_ldflags) -Wl,--version-script=$(srcdir)/src/spank/exports.map
spank_sgate_la_SOURCES = \
  src/spank/mapping.cpp \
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
  src/job_submit/effective_update.cpp src/job_submit/effective_update.hpp \
  src/job_submit/group_cache.cpp src/job_submit/group_cache.hpp \
  src/job_submit/hooks.cpp src/job_submit/hooks.hpp \
  src/job_submit/job_edit.cpp src/job_submit/job_edit.hpp \
  src/job_submit/job_record.cpp src/job_submit/job_record.hpp \
  src/job_submit/job_update.cpp src/job_submit/job_update.hpp \
  src/job_submit/live_names.cpp \
  src/job_submit/live_outages.cpp \
  src/job_submit/live_view.cpp src/job_submit/live_view.hpp \
  src/job_submit/log.cpp src/job_submit/log.hpp \
  src/job_submit/new_jobs.cpp src/job_submit/new_jobs.hpp \
  src/job_submit/on_modify.cpp \
  src/job_submit/on_submit.cpp \
  src/job_submit/once_keys.cpp src/job_submit/once_keys.hpp \
  src/job_submit/plugin.cpp \
  src/job_submit/policy_loader.cpp src/job_submit/policy_loader.hpp \
  src/job_submit/queue_index.cpp src/job_submit/queue_index.hpp \
  src/job_submit/queued_size.cpp src/job_submit/queued_size.hpp \
  src/job_submit/slurmctld_api.hpp \
  src/job_submit/state.cpp src/job_submit/state.hpp \
  src/job_submit/update_edit.hpp src/job_submit/variables.hpp

bin_PROGRAMS = sgate
sgate_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS)
sgate_LDADD = libslurm_records.la libcore.la $(SLURM_LIBS) -ldl
sgate_SOURCES = \
  src/cli/audit/audit.cpp \
  src/cli/audit/history.cpp src/cli/audit/history.hpp \
  src/cli/audit/report.hpp \
  src/cli/audit/report_json.cpp \
  src/cli/audit/report_text.cpp \
  src/cli/check/ask_slurm.cpp src/cli/check/ask_slurm.hpp \
  src/cli/check/changed_jobs.cpp src/cli/check/changed_jobs.hpp \
  src/cli/check/check.cpp \
  src/cli/commands.hpp \
  src/cli/commands/limits.cpp \
  src/cli/commands/limits_table.cpp src/cli/commands/limits_table.hpp \
  src/cli/commands/stats.cpp \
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
  src/cli/doctor/settings.cpp \
  src/cli/main.cpp \
  src/cli/output.cpp src/cli/output.hpp \
  src/cli/rpc/controller.cpp src/cli/rpc/controller.hpp \
  src/cli/rpc/remote_view.cpp src/cli/rpc/remote_view.hpp \
  src/cli/sbatch/errors.cpp src/cli/sbatch/errors.hpp \
  src/cli/sbatch/flags.cpp src/cli/sbatch/flags.hpp \
  src/cli/sbatch/probe.cpp src/cli/sbatch/probe.hpp \
  src/cli/sbatch/process.cpp src/cli/sbatch/process.hpp \
  src/cli/sbatch/recovery.cpp src/cli/sbatch/recovery.hpp \
  src/cli/submit/array_command.cpp src/cli/submit/array_command.hpp \
  src/cli/submit/journal.cpp src/cli/submit/journal.hpp \
  src/cli/submit/slice_queue.cpp src/cli/submit/slice_queue.hpp \
  src/cli/submit/split.cpp \
  src/cli/submit/submit.cpp src/cli/submit/submit.hpp \
  src/cli/why/dependencies.cpp src/cli/why/dependencies.hpp \
  src/cli/why/explain_group.cpp src/cli/why/explain_group.hpp \
  src/cli/why/explanation.hpp \
  src/cli/why/pending_jobs.cpp src/cli/why/pending_jobs.hpp \
  src/cli/why/queued_job.cpp src/cli/why/queued_job.hpp \
  src/cli/why/reasons.cpp src/cli/why/reasons.hpp \
  src/cli/why/update_command.cpp src/cli/why/update_command.hpp \
  src/cli/why/why.cpp

if HAVE_CMOCKA
check_PROGRAMS = unit_tests
TESTS = unit_tests
endif
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_tests_CXXFLAGS = $(AM_CXXFLAGS) -Wno-missing-field-initializers
unit_tests_LDADD = libcore.la $(CMOCKA_LIBS)
unit_tests_SOURCES = \
  tests/unit/apply_rules_test.cpp \
  tests/unit/array_test.cpp \
  tests/unit/audit_test.cpp \
  tests/unit/check.hpp \
  tests/unit/cluster_test.cpp \
  tests/unit/constraint_test.cpp \
  tests/unit/count_test.cpp \
  tests/unit/counters_test.cpp \
  tests/unit/delays_test.cpp \
  tests/unit/estimator_test.cpp \
  tests/unit/evaluate_test.cpp \
  tests/unit/explanations_test.cpp \
  tests/unit/fake_queue.hpp \
  tests/unit/fast_path_test.cpp \
  tests/unit/finding_json_test.cpp \
  tests/unit/finding_test.cpp \
  tests/unit/finding_text_test.cpp \
  tests/unit/fix_effect_test.cpp \
  tests/unit/gate_test.cpp \
  tests/unit/gres_cores_test.cpp \
  tests/unit/held_refusal_test.cpp \
  tests/unit/het_usage_test.cpp \
  tests/unit/in_flight_test.cpp \
  tests/unit/job_size_test.cpp \
  tests/unit/judge_test.cpp \
  tests/unit/limit_table_test.cpp \
  tests/unit/listing_test.cpp \
  tests/unit/main.cpp \
  tests/unit/node_fit_test.cpp \
  tests/unit/odd_requests_test.cpp \
  tests/unit/once_key_test.cpp \
  tests/unit/option_changes_test.cpp \
  tests/unit/option_rules_test.cpp \
  tests/unit/other_causes_test.cpp \
  tests/unit/parser_test.cpp \
  tests/unit/partition_limits_test.cpp \
  tests/unit/plain_view.hpp \
  tests/unit/policy_test.cpp \
  tests/unit/precedence_test.cpp \
  tests/unit/probe_answer_test.cpp \
  tests/unit/queued_sums_test.cpp \
  tests/unit/report_test.cpp \
  tests/unit/request_test.cpp \
  tests/unit/resolve_test.cpp \
  tests/unit/review_test.cpp \
  tests/unit/rewrite_test.cpp \
  tests/unit/rule_keys_test.cpp \
  tests/unit/rule_test.cpp \
  tests/unit/sbatch.cpp tests/unit/sbatch.hpp \
  tests/unit/schedule_check_test.cpp \
  tests/unit/shape_rules_test.cpp \
  tests/unit/site.hpp \
  tests/unit/size_caps_test.cpp \
  tests/unit/slices_test.cpp \
  tests/unit/socket_layout_test.cpp \
  tests/unit/step_budget_test.cpp \
  tests/unit/step_rules_test.cpp \
  tests/unit/strings_test.cpp \
  tests/unit/submit_check_test.cpp \
  tests/unit/submit_line_test.cpp \
  tests/unit/submit_rate_test.cpp \
  tests/unit/suggest_test.cpp \
  tests/unit/token_bucket_test.cpp \
  tests/unit/tres_test.cpp \
  tests/unit/units_test.cpp \
  tests/unit/usable_routes_test.cpp \
  tests/unit/usage_test.cpp \
  tests/unit/visibility_test.cpp

test-programs: $(check_PROGRAMS)
.PHONY: test-programs

install-data-hook:
	cd $(DESTDIR)$(plugindir) && rm -f $(plugin_LTLIBRARIES)

uninstall-hook:
	cd $(DESTDIR)$(plugindir) && rm -f $(plugin_LTLIBRARIES:.la=.so)

EXTRA_DIST = src/job_submit/exports.map src/spank/exports.map

include packaging/Makefile.inc
