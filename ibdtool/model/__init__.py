"""The model file and all that it does to a sample. Loading and scoring need numpy alone."""
