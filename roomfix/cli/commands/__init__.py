"""One module for each subcommand, named like it and exporting `command`."""
