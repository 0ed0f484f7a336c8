"""The one table type, with its readers and writers."""
