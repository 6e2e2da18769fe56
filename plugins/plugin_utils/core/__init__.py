"""The types that all subjects share. Nothing here knows a subject."""
