"""Writes the files that come from the code: the reference pages, the playbooks and the roles. Run `make docs`."""

from pathlib import Path

from generators import plays, reference


def files() -> dict[str, str]:
    """By their paths from the collection's root."""
    return {**reference.files(), **plays.files()}


if __name__ == "__main__":
    for name, text in files().items():
        path = Path(__file__).parents[1] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
