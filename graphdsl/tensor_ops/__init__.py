"""The builders on tensors of any kind (dense, sparse or ragged), and branches and loops."""
