"""Plans and checks the settings that mstconfig stores on a card."""
