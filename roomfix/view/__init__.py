"""The web page of `roomfix view`: a Starlette server, and in `static/` what the browser runs."""
