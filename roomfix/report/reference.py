"""Writes docs/settings.md from the settings models."""

from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from roomfix.core.settings.groups import all_groups, as_typed, title_of, unit_of

_SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
_OPENING = """\
# Settings

<!-- Generated: python -m roomfix.report.reference > docs/settings.md -->

Each setting has one name, as a ROS parameter, in a parameter file and, with dashes, as a command option.
`--robot` takes the name of a file in `config/`, or the path of your own:

```yaml
/**:
  ros__parameters:
    mag_topic: imu/mag
    mag_unit: microtesla
    imu_rotation: [180.0, 0.0, 0.0]
```

```
roomfix doctor my_bag --robot my_robot.yaml --mag-unit gauss --imu-rotation 0,0,90
```

An option wins over the file, and a node's own section over `/**`. One file can hold all groups, and each
command or node takes those that it uses. A misspelt name is refused with the nearest right one.
"""


def settings_page() -> str:
    return "\n".join([_OPENING, *_tables()])


def _tables() -> Iterator[str]:
    for group in all_groups():
        yield f"## {title_of(group)}\n\n| Setting | Default | Values | Meaning |\n|---|---|---|---|"
        for name, field in group.model_fields.items():
            default = "" if field.default is None else as_typed(field.default)
            cells = f"`{name}`", default and f"`{default}`", _values(field), field.description or ""
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        yield ""


def _values(field: FieldInfo) -> str:
    choices = [
        kind for kind in (field.annotation, *get_args(field.annotation)) if get_origin(kind) is Literal
    ]
    if choices:
        return ", ".join(f"`{choice}`" for choice in get_args(choices[0]))
    bounds = [
        f"{sign} {getattr(rule, key):g}"
        for rule in field.metadata
        for key, sign in _SIGNS.items()
        if hasattr(rule, key)
    ]
    return f"{', '.join(bounds)} {unit_of(field)}".strip()


if __name__ == "__main__":
    print(settings_page(), end="")
