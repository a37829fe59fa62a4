"""Reads what the Localizer needs from a site."""

from collections.abc import Sequence
from functools import partial

from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.maps import Maps, ViewModel
from roomfix.maps.trajectory import PathPriorMap, SurveyTrajectory
from roomfix.motion.noise import MotionModel
from roomfix.site.folder import SiteFolder
from roomfix.site.map_files import read_wall_map, wall_files


def load_maps(site: SiteFolder, walls: Sequence[str] = ()) -> Maps:
    """`walls` are map_server files."""
    return Maps(
        rooms=site.rooms,
        floors=site.floors,
        trajectory=site.part(SurveyTrajectory),
        path_prior=site.part(PathPriorMap),
        motion=site.part(MotionModel) or MotionModel(),
        field=site.part(FieldMap),
        views=site.part(ViewModel),
        walls=tuple(map(read_wall_map, wall_files(site, walls))),
        field_samples=partial(site.part, FieldSamples),
    )
