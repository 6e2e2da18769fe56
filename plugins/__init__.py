"""This file keeps Python from merging two installed copies into one package, which Ansible could not import from."""
