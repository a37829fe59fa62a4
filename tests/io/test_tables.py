import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.errors import InputError
from roomfix.io.tables.reader import METRES, read_table


def read(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(path, {"file": ("photo",), "distance": ()}, ("file", "distance"))
    return [(row.text("file"), pytest.approx(row.number("distance", METRES))) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "file,distance\na b.jpg,0.5\nc.jpg,1.25\n",
        "\ufeffFILE;Distance\r\na b.jpg;0,5\r\nc.jpg;1,25",
        "sep=;\nMy head, at home\n\n;;\nDistance [cm];Note;Photo\n50;near, dark;a b.jpg\n\n125;;c.jpg\n;;\n",
        "file\tdistance_mm\na b.jpg\t500\nc.jpg\t1250\n",
        'file , distance in cm\n a b.jpg , 50\n# later\n"c.jpg","1,25 m"\n',
        'file   distance\n"a b.jpg"  .5\nc.jpg  1,25\n',
        "| file | distance |\n|---|---|\n| a b.jpg | 0.5 |\n| c.jpg | 1.25 |\n",
        'file,distance\na b.jpg,"0,5"\nc.jpg,"1,250"\n',
        "file;distance\na b.jpg;０．５\nc.jpg;1.250\n",
        "file,distance\na b.jpg,0.5\nfile,distance\nc.jpg,1.25\n",
    ],
)
def test_tables_as_people_type_them(tmp_path, text):
    assert read(tmp_path, text) == [("a b.jpg", 0.5), ("c.jpg", 1.25)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("a.jpg,0.5\n", "no header row"),
        ("file,distance\na.jpg,0,5\n", "line 2 has 3 cells.*semicolons"),
        ("file,distance,note\na.jpg,1,5\n", "line 2.*decimal comma"),
        ("file;distance (mm)\na.jpg;1.250\n", "line 2.*thousands"),
        ('file,distance (cm)\na.jpg,"1,250"\n', "line 2.*thousands"),
        ("file;distance (cm)\na.jpg;1.250\nb.jpg;30,5\n", "line 2.*thousands"),
        ("file,distance\n\na.jpg,nan\n", "line 3: distance must be a number"),
        ("file,distance (yd)\na.jpg,1\n", "cannot be in 'yd'"),
        ("file,photo,distance\na,b,1\n", "both file"),
        ("file,distance\nä,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@given(st.text(alphabet='file,distance;\t "\n\r\x0001.', max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        rows = read(tmp_path_factory.getbasetemp(), f"file,distance\n{text}")
    except InputError as error:
        assert "line" in str(error)
    else:
        assert len(rows) <= len(text.splitlines())
