"""What MPI needs of a host."""
