"""The learners. Each takes `TrainingData` and returns a plain-data scorer."""
