"""Random numbers and orders. For the same seeds they equal TensorFlow's."""
