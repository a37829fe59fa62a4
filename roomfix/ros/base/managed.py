"""A lifecycle node whose parameters are groups of settings."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from roomfix.core.errors import RoomfixError, SettingsError
from roomfix.core.settings.base import Settings
from roomfix.core.settings.groups import Group, fill
from roomfix.core.settings.node import NodeSettings
from roomfix.ros.base.parameters import SITE, current_values, declare_settings
from roomfix.site.site import Site

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ManagedNode(LifecycleNode):
    """Subclasses fill in `load` (on configuring), `start` (on activating) and `stop`."""

    NAME: ClassVar[str]
    GROUPS: ClassVar[tuple[type[Settings], ...]]

    def __init__(self, given: Mapping[str, Any] | None = None, name: str = "") -> None:
        """`given` holds parameter values, which ROS's own arguments overrule."""
        super().__init__(name or self.NAME, automatically_declare_parameters_from_overrides=True)
        self.configured = False
        self.active = False
        self.site_warning = ""
        self._own_publishers: list[Any] = []
        self._failure: Exception | None = None
        self._starting_itself = False
        declare_settings(self, (NodeSettings, *self.GROUPS), given or {})
        self.add_on_set_parameters_callback(self._check_change)
        (changes,) = (service for service in self.services if service.srv_type is ChangeState)
        changes.callback = partial(_refusing_impossible, changes.callback)

    def load(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def settings(self, group: type[Group]) -> Group:
        return fill(group, current_values(self))

    def open_site(self) -> Site:
        if not (path := self.get_parameter(SITE).value):
            raise SettingsError(f"name a site: --ros-args -p {SITE}:=FOLDER")
        site = Site.read(path)
        site.check_manifest()
        self.site_warning = site.warning
        if site.warning:
            self.get_logger().warning(site.warning)
        return site

    def output(self, kind: Any, topic: str, depth: int = 10, latched: bool = False) -> Any:
        """A publisher that lasts until the node is cleaned up."""
        # The executor pays for every event handler on every wake, and an unfit subscriber warns by itself.
        quality, no_events = (
            LATCHED if latched else depth,
            PublisherEventCallbacks(use_default_callbacks=False),
        )
        self._own_publishers.append(self.create_publisher(kind, topic, quality, event_callbacks=no_events))
        return self._own_publishers[-1]

    def autostart(self) -> None:
        """Configures and activates, unless that is left to a manager. Raises what prevents it."""
        if not self.settings(NodeSettings).autostart:
            return
        self._starting_itself = True
        for trigger in (self.trigger_configure, self.trigger_activate):
            trigger()
            if self._failure:
                raise self._failure
        self._starting_itself = False

    def on_configure(self, state: Any) -> Any:
        if not (configured := self._attempt(self.load)):
            self.release()
        self.configured = configured
        return _outcome(configured)

    def on_activate(self, state: Any) -> Any:
        self.active = self._attempt(self.start)
        return _outcome(self.active)

    def on_deactivate(self, state: Any) -> Any:
        self.active = False
        return _outcome(self._attempt(self.stop))

    def on_cleanup(self, state: Any) -> Any:
        return _outcome(self._attempt(self.release))

    on_shutdown = on_cleanup

    def release(self) -> None:
        """Back to unconfigured, from any state."""
        was_active, self.active, self.configured = self.active, False, False
        if was_active:
            self.stop()
        while self._own_publishers:
            self.destroy_publisher(self._own_publishers.pop())

    def _attempt(self, step: Callable[[], None]) -> bool:
        """rclpy would swallow what a transition raises without a word."""
        try:
            step()
        except Exception as error:
            if self._starting_itself:
                self._failure = error
            else:
                self.get_logger().error(
                    str(error) if isinstance(error, RoomfixError) else traceback.format_exc()
                )
            return False
        return True

    def _check_change(self, parameters: Sequence[Any]) -> Any:
        if self.configured:
            return SetParametersResult(
                reason="parameters are read on configuring: deactivate and clean up first"
            )
        values = {**current_values(self), **{parameter.name: parameter.value for parameter in parameters}}
        try:
            for group in self.GROUPS:
                fill(group, values)
        except SettingsError as error:
            return SetParametersResult(reason=str(error))
        return SetParametersResult(successful=True)


def _outcome(succeeded: bool) -> Any:
    return TransitionCallbackReturn.SUCCESS if succeeded else TransitionCallbackReturn.FAILURE


def _refusing_impossible(change_state: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    """rclpy ends the process when asked for a transition that the state does not allow."""
    try:
        return change_state(request, response)
    except rclpy_implementation.RCLError:
        response.success = False
        return response
