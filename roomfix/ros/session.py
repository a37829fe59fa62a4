"""A process's ROS session: its nodes, one executor, and a clean shutdown on Ctrl-C."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as native
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from roomfix.core.errors import SettingsError
from roomfix.core.lean import lean
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.base.subscriptions import take_all

SomeNode = TypeVar("SomeNode", bound=Node)


class Session:
    def __init__(self, cleanup: ExitStack) -> None:
        # The multi-threaded executor loses much of a fast IMU.
        self._executor = SingleThreadedExecutor()
        self._cleanup = cleanup
        self.interrupted = False
        for number in (signal.SIGINT, signal.SIGTERM):
            cleanup.callback(signal.signal, number, signal.signal(number, self._interrupt))

    def add(self, node: SomeNode) -> SomeNode:
        self._executor.add_node(node)
        self._cleanup.callback(node.destroy_node)
        if isinstance(node, ManagedNode):
            self._cleanup.callback(node.release)
            node.autostart()
            self._cleanup.enter_context(lean())
        return node

    def spin(self, until: Callable[[], bool] = lambda: False) -> None:
        """Also returns when interrupted. The nodes' timers wake it to look."""
        self.finish(lambda: self.interrupted or until())

    def finish(self, until: Callable[[], bool]) -> None:
        """Spins on even after an interruption."""
        while not until():
            self._executor.spin_once()

    def read_all(self) -> None:
        """Hands every node all that has arrived for it."""
        for node in self._executor.get_nodes():
            for subscription in list(node.subscriptions):
                for message in take_all(subscription):
                    subscription.callback(message)

    def soon(self, work: Callable[[], None]) -> None:
        """Has the spinning thread do `work`. Any thread may call it."""
        self._executor.create_task(work)

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True


@contextmanager
def ros_session(arguments: Sequence[str] = ()) -> Iterator[Session]:
    """`arguments` are ROS's own, from `--ros-args` on."""
    with ExitStack() as cleanup:
        try:
            # rclpy's own handlers pull the context from under running callbacks, which ends in a traceback.
            rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
        except (native.RCLError, native.RCLInvalidROSArgsError, native.UnknownROSArgsError) as error:
            raise SettingsError(f"ROS did not start: {' '.join(str(error).split())}") from None
        cleanup.callback(rclpy.shutdown)
        yield Session(cleanup)
