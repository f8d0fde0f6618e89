"""The files in which tokenizers keep their models."""
