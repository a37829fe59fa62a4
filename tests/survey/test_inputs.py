from roomfix.core.readings import RoomLabel
from roomfix.survey.drive import Drive
from roomfix.survey.inputs import with_one_spelling


def labelled(*rooms):
    return Drive.of("drive", lambda _: (RoomLabel(float(at), room) for at, room in enumerate(rooms)), False)


def test_labels_that_differ_in_case_or_underscores_get_the_first_spelling():
    drives = with_one_spelling([labelled("Living room", "hall", ""), labelled("Hall", "living_room")])
    assert [[label.room for label in drive.log.labels] for drive in drives] == [
        ["Living room", "hall", ""],
        ["hall", "Living room"],
    ]
