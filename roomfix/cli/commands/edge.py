"""`roomfix edge`: runs a server that recognizes the frames of many robots."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.live import RosArguments, as_parameters, check_ros_arguments
from roomfix.cli.options import with_settings
from roomfix.core.settings.edge import EdgeSettings, ServerSettings
from roomfix.core.settings.node import NodeSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.ros.programs import require_ros


@with_settings
def command(
    site: Annotated[Path, typer.Argument(help="A copy of the robots' site.")],
    edge: EdgeSettings,
    server: ServerSettings,
    recognizer: RecognizerSettings,
    node: NodeSettings,
    ros_arguments: RosArguments = None,
) -> None:
    """Judge camera frames for robots that run with --placement split or server."""
    check_ros_arguments(ros_arguments or [], "a server has one site")
    require_ros()
    from roomfix.ros.base.parameters import SITE
    from roomfix.ros.edge.server import EdgeNode
    from roomfix.ros.session import ros_session

    with ros_session(ros_arguments or []) as session:
        session.add(EdgeNode({**as_parameters(edge, server, recognizer, node), SITE: str(site)}))
        session.spin()
