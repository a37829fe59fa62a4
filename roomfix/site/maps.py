"""Reads what the Localizer needs from a site."""

from functools import partial

from roomfix.fusion.ground import Ground
from roomfix.fusion.maps import Maps
from roomfix.fusion.view_update import ViewModel
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.motion.noise import MotionModel
from roomfix.site.site import Site


def load_maps(site: Site) -> Maps:
    return Maps(
        rooms=site.rooms,
        floors=site.floors,
        ground=site.part(Ground),
        motion=site.part(MotionModel) or MotionModel(),
        field=site.part(FieldMap),
        views=site.part(ViewModel),
        field_samples=partial(site.part, FieldSamples),
    )
