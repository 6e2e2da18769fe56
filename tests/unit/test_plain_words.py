"""The product uses the words of the field, and not words of its own."""

import pytest

from surface.words import PRODUCT, private_words, report


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mend gpu01", ["mend"]),
        ("class RackJudge:", ["Rack", "Judge"]),
        ("STATE_FOLDER = cache_folder()", ["FOLDER", "folder"]),
        ("it differs from its\nlike", ["its like"]),
        ("The manager with the highest rules.", ["manager", "highest rules"]),
        ("for turn in turns:", ["turn", "turns"]),
        ("The inventory is held against the surveys", ["held against"]),
        ("We recommend troubleshooting; it returns a bracket.", []),
        ("The subnet\n# manager, NetworkManager and subnet_managers", []),
        ('"the subnet "\n    f"manager"', []),
        ('options["manager"], rdma_activation_last_manager', []),
        ("Turn Secure Boot off in your first rack. The udev rules load it.", []),
    ],
)
def test_a_private_word_is_found_and_an_ordinary_one_is_not(text, words):
    assert [word for _, word, _ in private_words(text)] == words


def test_the_report_gives_the_place_and_the_usual_word(tmp_path):
    (page := tmp_path / "roster.md").write_text("# Title\nMend it.\n")
    assert list(report([page])) == [f"{page}: in its name: roster -> members", f"{page}:2: Mend -> fix, repair"]


def test_the_product_has_no_private_word():
    found = list(report(PRODUCT))
    assert not found, "\n".join(found)
