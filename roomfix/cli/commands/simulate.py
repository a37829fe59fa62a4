"""roomfix simulate"""

from pathlib import Path
from typing import Annotated, get_args

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_output_folder
from roomfix.core.errors import SettingsError
from roomfix.core.settings.simulation import Imitation, SimulationSettings
from roomfix.io.parameters import Parameters


@with_settings
def command(
    out: Annotated[Path, typer.Argument(help="The folder that gets a subfolder for each output.")],
    settings: SimulationSettings,
    parameters: Parameters,
    replace: Replace = False,
) -> None:
    """Make bags, photos and maps of a simulated building, with the truth."""
    from roomfix.sim.scenario import simulate

    if parameters.path and "imitate" not in settings.model_fields_set:
        if parameters.path.stem not in get_args(Imitation):
            raise SettingsError(f"There is no imitation of {parameters.path.stem}: choose one with --imitate")
        settings = settings.model_copy(update={"imitate": parameters.path.stem})
    check_output_folder(out)
    say("\n".join(simulate(out, settings, progress, replace)))
