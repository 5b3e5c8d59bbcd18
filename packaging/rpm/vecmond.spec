# --define 'linux_source PATH' compiles libperf from a kernel tree or tarball, for distributions
# that have no libperf-devel.

# For an rpmbuild without systemd's macros, such as Debian's.
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}
%{!?_sysusersdir:%global _sysusersdir %{_prefix}/lib/sysusers.d}

Name:           vecmond
Version:        1.0.0
Release:        1%{?dist}
Summary:        Prometheus exporter for vector unit use and faults
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  bpftool clang gcc make systemd-rpm-macros
BuildRequires:  binutils-devel libunistring-devel
BuildRequires:  pkgconfig(check)
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(libbpf) >= 1.0
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libcjson)
BuildRequires:  pkgconfig(libcrypt)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.72
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(zlib)
%ifarch x86_64
BuildRequires:  zydis-devel >= 4
%endif
%if %{undefined linux_source}
BuildRequires:  libperf-devel
%endif
# The symbolizer loads libdw at run time, which rpmbuild does not see.
Requires:       elfutils-libs
Requires(post): /usr/bin/systemd-sysusers

%description
vecmond shows how a host's SIMD units are used, from hardware counters and
from samples. It finds NaNs, denormal slowdowns, changed floating-point modes
and lost vectorization in running programs, and names the process, the library
and the instruction.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} --with-systemdsystemunitdir=%{_unitdir} \
    %{?linux_source:--with-linux-source=%{linux_source}}
%make_build

%install
%make_install
mkdir -p %{buildroot}%{_sysconfdir}/%{name}/%{name}.conf.d

%check
%make_build check

%post
systemd-sysusers %{name}.conf
%{?systemd_post:%systemd_post %{name}.service %{name}.socket}

%preun
%{?systemd_preun:%systemd_preun %{name}.service %{name}.socket}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart %{name}.service}

%files
%license COPYING
%doc %{_docdir}/%{name}
%dir %{_sysconfdir}/%{name}
%dir %{_sysconfdir}/%{name}/%{name}.conf.d
%config(noreplace) %{_sysconfdir}/%{name}/%{name}.conf
%{_bindir}/%{name}
%{_unitdir}/%{name}.service
%{_unitdir}/%{name}.socket
%{_sysusersdir}/%{name}.conf
%{_datadir}/bash-completion/completions/%{name}
%{_datadir}/%{name}
%{_mandir}/man5/%{name}.conf.5*
%{_mandir}/man8/%{name}.8*

%changelog
* Fri Dec 25 2026 Vecmond maintainers <maintainers@users.noreply.vecmond.example> - 1.0.0-1
- First release.
