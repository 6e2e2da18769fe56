"""Guards for what users see: the public names and shapes, and plain words."""
