"""What the readers of all formats share: compressed streams, text encodings and positions."""
