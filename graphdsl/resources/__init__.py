"""Tables, queues, readers, lists and variables as objects."""
