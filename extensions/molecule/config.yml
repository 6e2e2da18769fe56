---
# Run the checkout as it is: Molecule's own preparation would install a copy that goes stale.
prerun: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/tests
  playbooks:
    create: ../rack/create.yml
    destroy: ../rack/destroy.yml
