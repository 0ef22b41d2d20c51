"""A model on disk. `folder` reads, checks and writes it, and `graph` runs its ONNX graphs."""
