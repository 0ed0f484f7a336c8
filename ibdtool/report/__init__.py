"""Results in, figures and pages out. Computes no statistic."""
