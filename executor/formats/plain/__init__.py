"""Files of text lines, or of records that all have one length."""
