"""Opens a page in Chromium, and builds the rack of docs/report.png: python -m support.browser docs/report.png"""

import subprocess
import sys
import tempfile
from pathlib import Path

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.html import html_report

from .hosts import HostBuilder
from .trees import built_rack

FAULTY_PORTS = {
    ("gpu03", 1): {"state": "INIT"},
    ("gpu04", 1): {"state": "INIT"},
    ("gpu09", 0): {"rate": "100 Gb/sec (2X HDR)"},
    ("store02", 0): {"state": "DOWN"},
}


def chromium(page, *options, fragment=""):
    """It resolves no name, and so reaches nothing but the page. Its own sandbox does not run as root."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "page.html").write_text(page)
        quiet = ["--no-first-run", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        headless = ["--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", f"--user-data-dir={folder}/own"]
        argv = ["chromium", *headless, *quiet, *options, f"file://{folder}/page.html{fragment}"]
        return subprocess.run(argv, capture_output=True, text=True, check=True, timeout=300).stdout


def example_report():
    builders = {}
    for number, name in enumerate([*(f"gpu{n:02}" for n in range(1, 16)), *(f"store{n:02}" for n in range(1, 7))]):
        builders[name] = host = HostBuilder()
        for slot in range(2 if name.startswith("gpu") else 1):
            guid = 0x0002C90300000011 + number * 256 + slot * 16
            host.card(f"0000:{0x41 + slot * 0x40:x}:00.0", driver="mlx5_core")
            host.port(f"mlx5_{slot}", guid=guid, **FAULTY_PORTS.get((name, slot), {}))
        host.stack()
    return examine(built_rack(builders))


if __name__ == "__main__":
    chromium(html_report(example_report()), "--window-size=1200,720", f"--screenshot={Path(sys.argv[1]).absolute()}")
