"""The page of linkup fabric, in Chromium."""

import html
import re

from ansible_collections.linkup.rdma.plugins.plugin_utils.report.fabric_page import fabric_page
from support.browser import chromium
from support.fat_trees import fat_tree, reviews_of

MARKUP = "<img src=x onerror=document.title='run'></script>"


def shown(page, search):
    dom = chromium(page, "--dump-dom", "--window-size=1600,1000", fragment=f"#{search}")
    return dom, html.unescape(re.search('(?s)<output id="matches"[^>]*>(.*?)</output>', dom)[1]).splitlines()


def test_2000_hosts_are_searched_and_only_faulty_links_are_drawn():
    tree = fat_tree(hosts=2000, rails=2, per_leaf=32, spines=16, cables=1)
    tree.set_rate(("leaf9", 40), "1xHDR")
    tree.swap(("node1234 mlx5_0", 1), ("node1234 mlx5_1", 1))
    dom, found = shown(fabric_page(reviews_of(tree.dump())), "NODE1234")
    assert found == [
        "leaf77 port 18: node1234 mlx5_1 port 1, 4X HDR (200 Gb/s)",
        "leaf78 port 18: node1234 mlx5_0 port 1, 4X HDR (200 Gb/s)",
    ]
    assert (dom.count('<i class="error found"'), re.findall('<path [^>]*class="(.*?)"', dom)) == (2, ["error"])
    assert "Swap the cables of node1234" in dom


def test_a_guid_is_found_as_ibstat_or_ip_prints_it_and_markup_is_text():
    tree = fat_tree()
    tree.devices["leaf2"].description = tree.devices["node002 mlx5_1"].description = MARKUP
    tree.set_rate(("leaf2", 2), "1xHDR")
    digits = f"{tree.devices['node005 mlx5_0'].guid + 1:016x}"
    dom, found = shown(fabric_page(reviews_of(tree.dump())), ":".join(re.findall("..", digits)))
    assert found == ["leaf3 port 1: node005 mlx5_0 port 1, 4X HDR (200 Gb/s)"]
    assert dom.count("<path ") == 8 * 4
    assert ("<title>Linkup fabric: 1 error" in dom, html.escape(MARKUP, quote=False) in dom) == (True, True)


def test_a_click_shows_a_switchs_links_and_printing_leaves_the_whole_work_list():
    tree = fat_tree()
    tree.pull(("leaf1", 5)), tree.pull(("leaf4", 9))
    # The page allows only its own script, and Chromium cannot be asked for the print style.
    page = re.sub('<meta http-equiv="Content-Security-Policy".*', "", fabric_page(reviews_of(tree.dump())))
    page += """<script>
        document.querySelector(".switch b").click();
        dispatchEvent(new Event("beforeprint"));
        const style = document.querySelector("style");
        style.textContent = style.textContent.replace("@media print", "@media all");
        document.title = [".map", "article", "label"].map((each) => document.querySelector(each).checkVisibility());
    </script>"""
    dom, listed = shown(page, "")
    assert listed[:2] == [
        "spine1 port 1: no link",
        "spine1 port 2: leaf1 port 6, 4X HDR (200 Gb/s)",
    ]
    assert (dom.count('class="chosen"'), "<title>false,true,true</title>" in dom) == (8, True)
