"""Makes virtual functions, and gives each its GUID or MAC and its link policy."""
