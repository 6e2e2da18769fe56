"""What runs inside an image under linkup image --boot."""
