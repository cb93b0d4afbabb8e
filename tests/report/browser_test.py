#!/usr/bin/python3
"""Opens the HTML report of each command in headless Chromium. The argument is the sonde program."""

import json
import subprocess
import sys
import unittest

from browser import HOSTILE, PageTest
from selenium.webdriver.common.by import By

SONDE = sys.argv.pop(1)
RECORDED_GPU = "tests/report/h100.json"
RECORDED_SPACE = "tests/tune/spaces/convolution_h100.t4.json.gz"
COMMANDS = (
    ("devices",),
    ("probe", "cpu", "--only", "cache.l1.*"),
    ("instr", "imul"),
    ("profile", "--count", "--", "true"),
    ("occupancy", "--arch", "9.0", "--threads", "256", "--registers", "64", "--timeline"),
    ("shader", "examples/shaders/blur.frag", "--size", "64x64"),
    ("tune", "--replay", RECORDED_SPACE, "--budget", "20"),
    ("compare", "GTX 460 1GB", "GTX 480"),
    ("report", RECORDED_GPU),
)


def profile_row(thread, module, function, seconds):
    return {
        "pid": 1, "tid": thread, "process": "game", "thread": f"thread {thread}", "module": module,
        "function": function, "seconds": seconds, "samples": seconds * 1000, "class_seconds": {"x87": seconds},
    }


class BrowserTest(PageTest):
    sonde = SONDE

    def open_profile(self, rows):
        saved = self.folder / "profile.json"
        subprocess.run([SONDE, "profile", "--count", "--json", saved, "true"], capture_output=True, check=True)
        document = json.loads(saved.read_text())
        total = sum(row["seconds"] for row in rows)
        document.update(mode="sample", rows=rows, cpu_seconds=total, samples=total * 1000)
        document.pop("graph", None)
        saved.write_text(json.dumps(document))
        self.open("report", saved)

    def visible_rows(self, table):
        script = "return [...arguments[0].tBodies[0].rows].filter(r => !r.hidden).map(r => r.cells[0].textContent)"
        return self.browser.execute_script(script, table)

    def assert_whole_tables_on_a_laptop(self):
        self.emulate(width=1300)
        cut_off = """document.querySelectorAll("details").forEach(folded => folded.open = true);
            return [...document.querySelectorAll(".scroll:has(table.data)")]
            .filter(box => box.scrollWidth > box.clientWidth).map(box => box.querySelector("tr").textContent)"""
        self.assertEqual(self.browser.execute_script(cut_off), [])

    def test_long_names_and_many_nodes_leave_tables_whole(self):
        self.open_profile([profile_row(1, "lib" + "m" * 150 + ".so", "Outer<" + "Inner<" * 60, 5)])
        self.assert_whole_tables_on_a_laptop()
        self.open("report", "tests/document/released/compare_fleet.json")
        self.assert_whole_tables_on_a_laptop()

    def test_every_command_has_a_page_that_fits_a_phone_and_whole_tables_on_a_laptop(self):
        for command in COMMANDS:
            with self.subTest(command[0]):
                self.emulate(width=360)
                self.open(*command)
                self.assertTrue(self.browser.find_elements(By.CSS_SELECTOR, "table.data td"))
                self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), 360)
                self.assert_whole_tables_on_a_laptop()
                self.assertEqual("DecompressionStream" in self.browser.page_source, command[0] == "profile")

    def test_dark_mode_swaps_ink_and_paper(self):
        self.open("devices")
        for scheme, is_dark in (("light", False), ("dark", True)):
            self.emulate(width=1200, scheme=scheme)
            paper = self.browser.execute_script("return getComputedStyle(document.body).backgroundColor")
            self.assertEqual(int(paper.split(",")[1]) < 128, is_dark)

    def test_a_column_sorts_by_value_in_both_directions(self):
        self.open("report", RECORDED_GPU)
        header = self.browser.find_element(By.XPATH, "//th[text()='per cycle']")
        script = """const header = arguments[0];
            return [...header.closest("table").tBodies[0].rows].map(row => row.cells[header.cellIndex].dataset.v)"""
        for descending in (True, False):
            header.click()
            values = [float(value) for value in self.browser.execute_script(script, header) if value]
            self.assertGreater(len(set(values)), 5)
            self.assertEqual(values, sorted(values, reverse=descending))

    def test_a_finding_links_to_its_sweep(self):
        self.open("report", RECORDED_GPU)
        self.browser.find_element(By.XPATH, "//tr[td='cache.l1.size']//a").click()
        self.browser.implicitly_wait(30)
        self.assertTrue(self.browser.find_element(By.CSS_SELECTOR, "details[open] svg").is_displayed())
        self.browser.implicitly_wait(0)

    def test_the_tree_folds_unfolds_and_sorts_within_parents(self):
        self.open_profile([profile_row(1, "liba.so", "big", 5), profile_row(1, "liba.so", "small", 1),
                           profile_row(1, "libb.so", "middle", 3)])
        tree = self.browser.find_element(By.CSS_SELECTOR, "table.tree")
        self.assertEqual(self.visible_rows(tree)[-5:], ["liba.so", "big", "small", "libb.so", "middle"])
        toggle = tree.find_element(By.XPATH, ".//td[text()='liba.so']/button")
        toggle.click()
        self.assertEqual(self.visible_rows(tree)[-3:], ["liba.so", "libb.so", "middle"])
        toggle.click()
        for _ in range(2):
            tree.find_element(By.CSS_SELECTOR, "th").click()
        self.assertEqual(self.visible_rows(tree)[-5:], ["libb.so", "middle", "liba.so", "small", "big"])

    def test_names_stay_text(self):
        self.open_profile([profile_row(1, HOSTILE, HOSTILE, 5)])
        self.assertIn(HOSTILE, self.visible_rows(self.browser.find_element(By.CSS_SELECTOR, "table.tree")))
        self.assertEqual(self.browser.find_elements(By.TAG_NAME, "img"), [])


if __name__ == "__main__":
    unittest.main()
