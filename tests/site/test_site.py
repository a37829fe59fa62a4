import errno
import os
import random
import signal
import time
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from roomfix.core.arrays import Floats
from roomfix.core.errors import SiteError
from roomfix.site.parts import pack, unpack
from roomfix.site.site import Site
from roomfix.site.writer import write_site


@dataclass(frozen=True)
class Inner:
    names: tuple[str, ...]
    model: bytes


@dataclass(frozen=True)
class Sample:
    PART: ClassVar[str] = "sample"

    values: Floats
    size: float
    inner: Inner | None


def write(path, size=1.0, count=3):
    write_site(path, ["kitchen"], [0.0], [Sample(np.full(count, size), size, Inner(("a",), b"net"))], {})


names = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1)


@given(
    arrays(st.sampled_from([np.float16, np.float64]), array_shapes(min_side=0)),
    st.floats(allow_nan=False),
    st.none() | st.builds(Inner, st.lists(names).map(tuple), st.binary()),
)
def test_a_part_comes_back_as_it_was(values, size, inner):
    files = {name: (lambda held=held: held) for name, held in pack(Sample(values, size, inner)).items()}
    back = unpack(Sample, files)
    np.testing.assert_array_equal(back.values, values, strict=True)
    assert (back.size, back.inner) == (size, inner)


def test_room_names_stay_text(tmp_path):
    rooms = ["no", "1.0", "Küche: <b>", "null", "- x", "2020-01-01"]
    write_site(tmp_path / "site", rooms, [], [], {})
    assert Site.open(tmp_path / "site").rooms == tuple(rooms)


def test_a_new_survey_keeps_the_users_files_and_drops_the_old_parts(tmp_path):
    write(tmp_path / "site")
    (tmp_path / "site" / "notes.txt").write_text("mine")
    write_site(tmp_path / "site", ["hall"], [0.0], [], {})
    assert sorted(path.name for path in (tmp_path / "site").iterdir()) == ["notes.txt", "site.yaml"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".site-versions", "site"]


def test_a_folder_that_is_no_site_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(SiteError, match="not empty"):
        write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda text: text.replace("format: 2", "format: 3"), "upgrade roomfix"),
        (lambda text: "", "no format version"),
        (lambda text: text + "\n  : [", "damaged"),
        (lambda text: text.replace("sample.npz", "../sample.npz"), "damaged: files"),
        (lambda text: text.replace("sample.npz", "/sample.npz"), "damaged: files"),
    ],
)
def test_a_bad_manifest_is_named_and_never_overwritten(tmp_path, change, message):
    write(tmp_path / "site")
    manifest = tmp_path / "site" / "site.yaml"
    text = change(manifest.read_text())
    manifest.write_text(text)
    for attempt in (Site.open, write):
        with pytest.raises(SiteError, match=message):
            attempt(tmp_path / "site")
    assert manifest.read_text() == text


@pytest.mark.parametrize(
    "damage, message",
    [(lambda path: path.write_bytes(b"PK"), "damaged"), (lambda path: path.unlink(), "missing")],
)
def test_a_bad_file_is_named(tmp_path, damage, message):
    write(tmp_path / "site")
    damage(tmp_path / "site" / "sample.npz")
    with pytest.raises(SiteError, match=f"sample.npz is {message}"):
        Site.open(tmp_path / "site").part(Sample)


def test_a_report_that_cannot_be_written_keeps_the_old_site(tmp_path):
    write(tmp_path / "site")
    (tmp_path / "report.html").mkdir()
    with pytest.raises(SiteError, match="was not written"):
        write_site(tmp_path / "site", ["hall"], [], [], {}, beside={"report.html": b"report"})
    assert Site.open(tmp_path / "site").rooms == ("kitchen",)


def test_a_template_is_written_once_and_is_then_the_users(tmp_path):
    for blank in (b"first", b"second"):
        write_site(tmp_path / "site", [], [], [], {}, templates={"goals.csv": blank})
    assert (tmp_path / "site" / "goals.csv").read_bytes() == b"first"
    assert not Site.open(tmp_path / "site").files


def test_a_part_that_lacks_its_model_is_named(tmp_path):
    write(tmp_path / "site")
    manifest = tmp_path / "site" / "site.yaml"
    manifest.write_text(manifest.read_text().replace("sample.inner.model.onnx", "other.onnx"))
    with pytest.raises(SiteError, match="npz is not as roomfix writes it"):
        Site.open(tmp_path / "site").part(Sample)


def test_a_full_disk_leaves_the_old_site_whole(tmp_path, monkeypatch):
    write(tmp_path / "site")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SiteError, match="No space left"):
        write(tmp_path / "site", 2.0)
    assert Site.open(tmp_path / "site").part(Sample).size == 1.0
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_writer_killed_at_any_moment_leaves_a_whole_site(tmp_path):
    write(tmp_path / "site", 0.0)
    moments, sizes = random.Random(0), set()
    for attempt in range(20):
        if not (child := os.fork()):
            try:
                for size in range(1000):
                    write(tmp_path / "site", float(1000 * attempt + size), 20_000)
            finally:
                os._exit(0)
        time.sleep(moments.uniform(0.0, 0.1))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        sample = Site.open(tmp_path / "site").part(Sample)
        assert (sample.values == sample.size).all()
        sizes.add(sample.size)
    assert len(sizes) > 1
