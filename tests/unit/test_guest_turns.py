"""CI runs the upgrade scenario and one line of .ci/guest-turns.txt, so what is in no line would never run."""

from support.command import CHECKOUT

TURNS = [line.split() for line in (CHECKOUT / ".ci/guest-turns.txt").read_text().splitlines()]
COMPATIBILITY = "tests/compatibility"


def relative(paths):
    return {str(path.relative_to(CHECKOUT)) for path in paths}


FILES = relative(CHECKOUT.glob("tests/guests/**/test_*.py"))
SCENARIOS = relative(path.parent for path in CHECKOUT.glob("extensions/molecule/*/molecule.yml"))


def test_each_guest_test_file_and_scenario_is_in_one_turn():
    listed = sorted(path for turn in TURNS for path in turn if path != COMPATIBILITY)
    wanted = sorted((FILES | SCENARIOS) - {"extensions/molecule/upgrade"})
    assert listed == wanted, "run a new file with make test-guests TESTS=FILE, then add it to .ci/guest-turns.txt"


def test_the_compatibility_tests_have_turns_of_their_own():
    assert {tuple(turn) for turn in TURNS if COMPATIBILITY in turn} == {(COMPATIBILITY,)}


def test_a_turn_is_one_scenario_or_some_test_files():
    for turn in TURNS:
        assert len(turn) == 1 if SCENARIOS & set(turn) else turn
