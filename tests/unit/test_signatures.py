"""Each signature matches its program's messages, and means something."""

import re
import string

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices.logs import KERNEL_LINES
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources import large_log
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.logs import readings
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.logs.catalogue import meanings, programs, signatures
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.logs.interpretation import CASES

PROGRAMS = pytest.mark.parametrize("program", programs(), ids=lambda program: program.program)


@PROGRAMS
def test_each_signature_matches_its_examples(program):
    assert program.source
    for signature in program.signatures:
        assert signature.examples
        assert [example for example in signature.examples if not signature.regex.search(example)] == []


@PROGRAMS
def test_each_signature_has_a_meaning_or_is_a_clue(program):
    known = {*meanings(), *(() if program.log else (*CASES, *readings.KINDS, "inactive-port"))}
    clues = {signature.clue for signature in signatures().values()}
    for signature in program.signatures:
        assert (signature.means in known) != bool(signature.clue), signature.pattern
        assert {*signature.needs, *signature.unless} <= clues


def test_a_host_keeps_the_kernel_lines_that_signatures_need():
    kernel = (signature for program in programs() if program.log for signature in program.signatures)
    assert [line for each in kernel for line in each.examples if not re.search(KERNEL_LINES, line)] == []


def test_a_large_log_keeps_each_example(tmp_path):
    examples = [example for signature in signatures().values() for example in signature.examples]
    (tmp_path / "log").write_text("".join(f"{example}\n" + "nothing\n" * 14 for example in examples))
    with (tmp_path / "log").open("rb") as file:
        kept = large_log.lines_that_matter(file.read(100), file).splitlines()
    assert [example for example in examples if example not in kept] == []


def test_each_meaning_has_a_known_code_and_names_only_what_any_message_has():
    for meaning in meanings().values():
        assert meaning.code in FAULTS
        names = {name for _, name, _, _ in string.Formatter().parse(meaning.fix + meaning.in_container)}
        assert names <= {None, "device", "netdev", "peer"}
