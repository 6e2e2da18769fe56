"""The subjects, from the bottom layer up. This is the order of their imports, planners, rules and faults."""

from importlib import import_module

from .core.subject import Subject
from .rollout.subject import rollout_subject


def _subject(name: str) -> Subject:
    subject: Subject = import_module(f".subjects.{name}.subject", __package__).SUBJECT
    return subject


SUBJECTS: tuple[Subject, ...] = (
    _subject("run"),
    _subject("logs"),
    _subject("platforms"),
    _subject("kernel"),
    _subject("drivers"),
    _subject("firmware"),
    _subject("port_mode"),
    _subject("activation"),
    _subject("card_settings"),
    rollout_subject(lambda: SUBJECTS),
    _subject("links"),
    _subject("cabling"),
    _subject("opensm"),
    _subject("driver_stack"),
    _subject("ipoib"),
    _subject("sriov"),
    _subject("roce"),
    _subject("probe"),
    _subject("gpu"),
    _subject("throughput"),
    _subject("mpi"),
    _subject("topology"),
    _subject("drift"),
    _subject("baseline"),
    _subject("image"),
    _subject("retire"),
)
FAULTS = {fault.code: fault for subject in SUBJECTS for fault in subject.faults}
