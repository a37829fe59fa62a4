"""Joins the ROS network when a view first needs it. Until then, the page announces nothing there."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, TypeVar

from roomfix.core.errors import RoomfixError
from roomfix.ros.programs import require_ros

if TYPE_CHECKING:
    from roomfix.ros.session import Session
    from roomfix.ros.visualization.fleet import Fleet

Result = TypeVar("Result")

_PATIENCE_S = 30.0


class RosLink:
    """`run` belongs on the main thread. The rest is for the server's threads."""

    def __init__(self, namespace: str) -> None:
        self._arguments = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        self._wanted = Event()
        self._joined: Future[tuple[Session, Fleet]] = Future()
        self._left: Future[Any] = Future()
        self._leaving = Lock()

    def run(self) -> None:
        """Returns, or raises KeyboardInterrupt, when the process is interrupted."""
        self._wanted.wait()
        try:
            require_ros()
            from roomfix.ros.session import ros_session
            from roomfix.ros.visualization.fleet import Fleet

            with ros_session(self._arguments) as session:
                self._joined.set_result((session, session.add(Fleet())))
                try:
                    session.spin()
                finally:
                    # The server outlasts the nodes, and must neither touch nor wait for them.
                    with self._leaving:
                        self._left.set_result(None)
        except RoomfixError as error:
            # The other views need no ROS.
            self._joined.set_exception(error)
            Event().wait()

    @property
    def fleet(self) -> Fleet:
        return self._join()[1]

    def call(self, work: Callable[[Session], Result]) -> Result:
        """Does `work` on the thread that spins the nodes."""
        session, done = self._join()[0], Future[Result]()

        def attempt() -> None:
            try:
                done.set_result(work(session))
            except Exception as error:
                done.set_exception(error)

        with self._leaving:
            if not self._left.done():
                session.soon(attempt)
        return self._awaited(done)

    def _join(self) -> tuple[Session, Fleet]:
        self._wanted.set()
        return self._awaited(self._joined)

    def _awaited(self, future: Future[Result]) -> Result:
        wait([future, self._left], _PATIENCE_S, FIRST_COMPLETED)
        if not future.done():
            raise RoomfixError("roomfix view has ended" if self._left.done() else "ROS does not answer")
        return future.result()
