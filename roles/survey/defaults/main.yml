---
survey_goal: provision
survey_role: ""
