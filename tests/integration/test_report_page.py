"""The HTML report, as a browser reads it."""

import shutil
from html.parser import HTMLParser

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.html import html_report
from support.browser import chromium
from support.hosts import healthy
from support.trees import built_rack

MARKUP = """"'></dd><script>document.title = "ran"</script><img src=x><marquee>{{ 7*7 }} &amp;<!--"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.extend(attributes)

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_markup_in_a_node_description_is_text_in_chromium():
    marked = healthy(state="DOWN").text("/sys/class/infiniband/mlx5_0/node_desc", MARKUP)
    report = examine(built_rack({"node01": marked, "node02": healthy(guid=0x0002C90300000021)}))
    page = Page(chromium(html_report(report), "--dump-dom"))

    assert MARKUP in page.texts
    assert not {"script", "img", "marquee", "link"} & set(page.tags)
    assert "Linkup: Hosts: 1 ok, 1 failed." in page.texts
    assert {("class", "host failed"), ("class", "host ok"), ("id", "error-link-polling")} <= set(page.attributes)
    assert [value for name, value in page.attributes if name in ("href", "src")] == ["#error-link-polling"]
