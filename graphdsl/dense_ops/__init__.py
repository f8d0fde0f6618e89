"""The builders on dense tensors, of which sparse and ragged ones and the resources are made."""
