"""One small file a command. Heavy libraries are imported inside the command, so that --help answers at once."""
