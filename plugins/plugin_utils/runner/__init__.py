"""Carries a playbook run from task to task."""
