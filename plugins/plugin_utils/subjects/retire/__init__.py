"""Takes a host out of Linkup's care."""
