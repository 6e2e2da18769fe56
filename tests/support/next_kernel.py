"""An upgrade of a sandbox, whose kernels are only files and a name."""

NEXT = "99.1.0-amd64"
FOLDER = f"/usr/lib/modules/{NEXT}"


def install_next_kernel(host, without=None):
    host.run(
        f"cp -r /usr/lib/modules/$(uname -r) {FOLDER} && cd {FOLDER} && mkdir kernel && touch /boot/vmlinuz-{NEXT}"
        + (f" && sed -i /^kernel.{without}.ko:/d modules.dep" if without else "")
        + " && cut -d: -f1 modules.dep | xargs touch"
    )
    host.next_release = NEXT
