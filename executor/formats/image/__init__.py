"""Image files. Each module turns one kind into TensorFlow's pixels, through a library's codec."""
