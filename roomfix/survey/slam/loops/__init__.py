"""Loop closure: detection by the field and by the camera, and the rejection of false loops."""
