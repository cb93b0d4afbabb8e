#!/usr/bin/env python3
"""The check of the manual finds what is planted in a page, and nothing else."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SONDE = Path(sys.argv.pop(1)).resolve()
CHECK = Path(__file__).with_name("check_page.py").resolve()


def faults(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").mkdir()
        Path(folder, "examples/input").touch()
        Path(folder, "page.md").write_text(text)
        done = subprocess.run([CHECK, SONDE, "page.md"], cwd=folder, capture_output=True, text=True, check=False)
    assert not done.stderr and done.returncode == bool(done.stdout), done
    return [line.removeprefix("page.md:") for line in done.stdout.splitlines() if line.startswith("page.md:")]


def console(*lines):
    return "\n".join(["```console", *lines, "```\n"])


class Checker(unittest.TestCase):
    def test_blocks_share_one_shell(self):
        self.assertEqual(faults(console("$ cd examples") + console("$ test -f \\", "    input", "output")), [])

    def test_a_status_must_be_the_one_shown(self):
        page = console("$ false", "$ echo $?", "1", "$ true", "$ echo $?", "1", "$ false | cat", "$ yes | head -1")
        self.assertEqual(faults(page), ["5: ended with status 0, not 1", "8: ended with status 1, not 0"])

    def test_a_command_that_ends_the_shell_fails(self):
        self.assertEqual(faults(console("$ exit")), ["2: did not end"])

    def test_options_are_checked_where_nothing_runs(self):
        page = console("gpu$ sonde profile --explian -- false --own") + "`sonde prob`\n```sh\nsonde probe --onyl\n```\n"
        expected = [
            "2: sonde profile has no option --explian",
            "4: sonde has no command prob",
            "5: sonde probe has no option --onyl",
        ]
        self.assertEqual(faults(page), expected)

    def test_no_block_escapes(self):
        page = "```\nsonde probe\n```\n```text\n$ sonde probe\n```\nSo:\n\n    sonde probe\n"
        self.assertEqual([fault.split(":")[0] for fault in faults(page)], ["1", "4", "9"])

    def test_links(self):
        page = "# A `b`'s\n# A `b`'s\n[1](#a-bs) [2](page.md#a-bs-1) [3](examples) `x[4](y)`\n[5](#c)\n[6](gone.md)\n"
        self.assertEqual(faults(page), ["4: page.md has no heading #c", "5: there is no gone.md"])


unittest.main()
