"""CSV: TensorFlow's strict records, and sheets as people save them."""
