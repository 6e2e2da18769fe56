---
survey_goal: provision
