---
argument_specs:
  main:
    short_description: Check the inventory, survey the hosts and plan
    description:
      - Changes nothing. Each of the other roles starts with this one.
    options:
      survey_goal:
        description: What the run is for. V(validate) plans no change.
        type: str
        choices: [provision, validate, reboot]
        default: provision
      survey_role:
        description: Set by Linkup's other roles, to their own name.
        type: str
        default: ""
