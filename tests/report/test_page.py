import base64
from html.parser import HTMLParser
from pathlib import Path

from roomfix.core.settings.groups import all_groups
from roomfix.report.page import Section, Table, new_figure, render
from roomfix.report.reference import settings_page

NAME = '<script>alert("$x_$")</script>'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_a_name_stays_text_everywhere_and_the_page_needs_no_other_file():
    figure = new_figure(2, 1)
    figure.subplots().set_xticks([0], [NAME])
    page = Parsed(render(NAME, [Section(NAME, NAME, [figure], [Table([NAME], [[NAME]], NAME)])]))
    assert page.texts.count(NAME) == 7
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    (source,) = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert base64.b64decode(source.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")


def test_the_settings_page_is_current():
    written = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert written == settings_page(), "run: python -m roomfix.report.reference > docs/settings.md"


def test_no_two_groups_share_a_name():
    names = [name for group in all_groups() for name in group.model_fields]
    assert sorted(names) == sorted(set(names))
