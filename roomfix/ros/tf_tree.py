"""Which TF a node is on: its namespace's own, if the robot publishes there, and else the global one."""

from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from roomfix.io.roles import TF_ROLES, Role
from roomfix.ros.topics import Topic


class TfTree:
    def __init__(self, node: Node, sends: bool) -> None:
        self._node, self._sends = node, sends
        self._root = "/"
        # An outdated one stays, since a worker may be using it.
        self._publishers: list[Any] = []
        self.follow()

    def topic(self, role: Role) -> Topic:
        return Topic(self._root + role.value, TFMessage)

    def follow(self) -> None:
        """The robot's drivers may start later than this node."""
        node = self._node
        namespaced = self._root and node.get_namespace() != "/"
        if namespaced and any(node.count_publishers(role.value) for role in TF_ROLES):
            self._root = ""
        elif self._publishers:
            return
        if self._sends:
            self._publishers.append(node.create_publisher(TFMessage, self.topic(Role.TF).name, 100))

    def publish(self, transforms: TFMessage) -> None:
        if self._publishers:
            self._publishers[-1].publish(transforms)

    def close(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.pop())
