"""What `doctor` finds by checking the sensors against each other and against a site."""
