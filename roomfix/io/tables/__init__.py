"""CSV and TUM files, as people and other programs write them."""
