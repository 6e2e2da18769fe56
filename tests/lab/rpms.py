"""Gives a sandbox the real rpm, dnf and zypper, and a local repository of stand-in packages.

Each package is empty. Its script puts in place what the sandbox's package of that name holds.
"""

import subprocess

from .sandbox.standins import LIBRARY, REAL, catalogue

SPEC = """Name: base
Version: 1
Release: 1
Summary: What a bare system has
License: GPL-3.0-or-later
BuildArch: noarch
Provides: /bin/sh
%description
%files
"""
PACKAGE = f"""%package -n NAME
Summary: Stands in for NAME
%description -n NAME
%post -n NAME
{LIBRARY}/unpack NAME
%files -n NAME
"""
REPOSITORY = "[{name}]\nname={name}\nbaseurl=file://{folder}\nenabled=1\nautorefresh=1\ngpgcheck=0\ntype=rpm-md\n"
REPOSITORY_FOLDERS = {"rocky": "/etc/yum.repos.d", "opensuse": "/etc/zypp/repos.d"}


def build_repository(folder, distribution, without=()):
    names = [name for name in catalogue.DISTRIBUTIONS[distribution]["packages"] if name not in without]
    spec = folder / "stand-ins.spec"
    spec.write_text(SPEC + "".join(PACKAGE.replace("NAME", name) for name in names))
    macros = [f"--define={name} {folder}" for name in ("_topdir", "_dbpath", "_tmppath")]
    subprocess.run(["rpmbuild", "--quiet", "-bb", *macros, spec], check=True, capture_output=True)
    subprocess.run(["createrepo_c", "--quiet", folder / "RPMS"], check=True)
    return folder / "RPMS"


def use_real_managers(host, distribution, repository):
    for name in catalogue.DISTRIBUTIONS[distribution]["managers"]:
        host.run(["ln", "-sf", f"{REAL}/usr/bin/{'dnf-3' if name in ('dnf', 'yum') else name}", f"/usr/bin/{name}"])
    # Debian's rpm keeps its database in the user's home.
    host.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
    host.write("/etc/dnf/vars/releasever", "9\n")
    host.run(f"rpm --install {repository}/noarch/base-1-1.noarch.rpm")
    add_repository(host, distribution, "stand-ins", repository)


def add_repository(host, distribution, name, folder):
    host.write(f"{REPOSITORY_FOLDERS[distribution]}/{name}.repo", REPOSITORY.format(name=name, folder=folder))
