- id: graphdsl-lint
  name: graphdsl lint
  description: Find the mistakes in saved TensorFlow graphs before they run.
  entry: graphdsl lint --graphs-only
  language: python
  # Python files are run to be linted, so a project opts in to those with its own `files`.
  files: \.(pb|pbtxt|meta)$
  # These are no graphs. In binary form, only the name tells them from a damaged one.
  exclude: (^|/)((fingerprint|keras_metadata|schema|(\w+_)?label_map)\.pb(txt)?$|assets(\.extra)?/)
