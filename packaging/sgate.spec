# No package holds slurmctld's internal headers, so name a configured source tree of the installed
# Slurm:
#
#   rpmbuild -tb --define 'slurm_source DIR' sgate-VERSION.tar.gz

%{!?slurm_version: %global slurm_version %(rpm -q --qf '%%{VERSION}' slurm-devel | grep -x '[0-9.]*' || echo 0)}

Name:           sgate
Version:        0.1.0
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Admission gate for the Slurm workload manager
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc-c++
BuildRequires:  make
BuildRequires:  pkgconfig(CLI11)
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(fmt)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(nlohmann_json)
BuildRequires:  slurm-devel = %{slurm_version}
# slurmctld does not start with a plugin of another release.
Requires:       slurm%{?_isa} = %{slurm_version}

%description
sgate tells a user at submission whether a job will run, wait or never start,
with the figures and a fix. It also enforces a site's node, core and socket
rules.

This package holds the sgate command, a job_submit plugin and a SPANK plugin,
built for Slurm %{slurm_version}. The plugins do nothing until slurm.conf and
plugstack.conf name them.

%prep
%setup -q

%build
: "${SLURM_SOURCE:=%{?slurm_source}}"
%configure --docdir=%{_docdir}/%{name} --with-plugindir=%{_libdir}/slurm \
  --with-slurm-source="${SLURM_SOURCE:?define slurm_source as a configured Slurm source tree}"
%make_build

%install
%make_install

%check
%make_build check

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/sgate
%{_libdir}/slurm/job_submit_sgate.so
%{_libdir}/slurm/spank_sgate.so
%{_datadir}/bash-completion/completions/sgate
%{_mandir}/man1/sgate.1*
%{_mandir}/man5/sgate-rules.conf.5*
%{_mandir}/man8/job_submit_sgate.8*
%{_mandir}/man8/spank_sgate.8*

%changelog
* Fri Dec 25 2026 Sgate maintainers <maintainers@users.noreply.sgate.example> - 0.1.0-1
- First release.
