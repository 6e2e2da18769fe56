"""Diagnoses, compares and shares evidence outside a playbook."""
