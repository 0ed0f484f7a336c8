"""The registry of classifiers, and the pipeline that turns a cohort into a model."""
