"""What the metadata of a prepared TFDS dataset says: its splits, shards and features."""
