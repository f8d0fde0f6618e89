"""Example and SequenceExample records."""
