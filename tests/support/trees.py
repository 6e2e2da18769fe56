"""Saves a built host as the evidence that people send: a tree of files, or a capture."""

from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import to_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.paths import read_path, read_paths


def write_tree(builder, root):
    for path, text in builder.texts.items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_text(text)
    for path, target in builder.links.items():
        (root / path[1:]).symlink_to(f"/sys/bus/pci/devices/{target}")
    return root


def capture_of(builder, host="node01"):
    return to_capture(Collected(host, builder.evidence()))


def built_rack(builders):
    return cluster_of(Collected(name, builder.evidence()) for name, builder in builders.items())


def survey_of(path):
    (collected,) = read_path(path)
    return read_survey(collected.evidence)


def report_on(*paths):
    return examine(cluster_of(read_paths(paths))).hosts
