"""What all dataset kernels share: stages, cursors, feeds and saved state."""
