# The sources of sgate doctor.
sgate_LDADD += -ldl
sgate_SOURCES += \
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
  src/cli/doctor/policy.cpp
