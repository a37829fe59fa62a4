"""Declares groups of settings as ROS parameters, with their descriptions and ranges."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from roomfix.core.settings.base import Settings
from roomfix.core.settings.groups import unit_of
from roomfix.io.parameters import check_names, load_parameters

SITE = "site"
ROBOT = "robot"
_SIMULATED_TIME = "use_sim_time"
_LARGEST_INTEGER = 2**63 - 1


def current_values(node: Node) -> dict[str, Any]:
    return {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}


def declare_settings(node: Node, groups: Iterable[type[Settings]], given: Mapping[str, Any]) -> None:
    """ROS's own overrides win over `given`, and those over the robot's file.

    The node must have declared its overrides automatically: only so can a misspelt one be noticed.
    """
    overrides = current_values(node)
    if not overrides[_SIMULATED_TIME]:
        del overrides[_SIMULATED_TIME]  # rclpy has declared it, asked or not.
    values = {**given, **overrides}
    site, robot = str(values.pop(SITE, "")), str(values.pop(ROBOT, ""))
    check_names(values)
    robot_file = load_parameters(robot)

    _declare(node, SITE, site, ParameterDescriptor(description="The folder that `roomfix survey` made."))
    described = ParameterDescriptor(description="A known robot, or a parameter file.", read_only=True)
    _declare(node, ROBOT, robot, described)
    for group in groups:
        schemas = group.model_json_schema()["properties"]
        for name, value in (
            robot_file.settings(group, values, node.get_name()).model_dump(mode="json").items()
        ):
            _declare(node, name, value, _descriptor(schemas[name], unit_of(group.model_fields[name]), value))


def _declare(node: Node, name: str, value: Any, descriptor: ParameterDescriptor) -> None:
    if name == _SIMULATED_TIME:
        node.set_parameters([Parameter(name, value=value)])
        return
    if node.has_parameter(name):
        node.undeclare_parameter(name)
    node.declare_parameter(name, value, descriptor, ignore_override=True)


def _descriptor(schema: Mapping[str, Any], unit: str, value: Any) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=schema["description"] + (f" Unit: {unit}." if unit else ""),
        additional_constraints=f"One of {', '.join(map(str, schema['enum']))}." if "enum" in schema else "",
        dynamic_typing=value in (None, []),
    )
    lowest = schema.get("minimum", schema.get("exclusiveMinimum"))
    highest = schema.get("maximum", schema.get("exclusiveMaximum"))
    if lowest is None:
        return descriptor
    if isinstance(value, float):
        highest = float(sys.float_info.max if highest is None else highest)
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(lowest), to_value=highest)]
    else:
        highest = int(_LARGEST_INTEGER if highest is None else highest)
        descriptor.integer_range = [IntegerRange(from_value=int(lowest), to_value=highest)]
    return descriptor
