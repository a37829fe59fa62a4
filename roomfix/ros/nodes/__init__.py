"""The nodes, each a thin driver of an object that knows no ROS."""
