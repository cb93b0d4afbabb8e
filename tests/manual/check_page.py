#!/usr/bin/env python3
"""Checks pages of the manual: their links, the options that they give sonde, and that their commands work.

In a `console` block, each line that starts with "$ " is run: all of a page's in one shell, in order, in a scratch
folder that holds a copy of examples/. A command must end with status 0, or with the one that a following `echo $?`
shows. Those with the prompt "gpu$ " or "cluster$ ", and those in `sh` blocks, are only checked against `--help`.
"""

import argparse
import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"^ *(gpu|cluster|)\$ ((?:.*\\\n)*.*)(?=\n?(.*))", re.MULTILINE)
# sonde's own arguments end where the profiled command, the next command or a comment starts.
CALL = re.compile(r"(?:^|[\s/(])sonde +([a-z]+)\b(.*?)(?= -- | \\?[|#] | && |;|$)", re.MULTILINE)
BROKEN_PIPE = 128 + signal.SIGPIPE
PAGE_SECONDS = 500


@dataclass
class Command:
    line: int
    text: str
    status: int = 0


class Page:
    def __init__(self, path):
        self.path = Path(path)
        self.text = self.path.read_text(encoding="utf-8-sig")
        self.blocks = list(FENCE.finditer(self.text))
        # Blanked and not removed, so that offsets hold for both.
        self.prose = FENCE.sub(lambda block: re.sub(r".", " ", block[0]), self.text)

    def line(self, offset):
        return self.text.count("\n", 0, offset) + 1

    def anchors(self):
        """The names that GitHub gives the headings."""
        names = set()
        for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE):
            stem = re.sub(r"[^\w\- ]|(?<=\])\(.*?\)", "", heading.strip().lower()).replace(" ", "-")
            names.add(next(name for n in range(len(names) + 1) if (name := f"{stem}-{n}" if n else stem) not in names))
        return names

    def prompts(self):
        for block in self.blocks:
            if block[1] == "console":
                yield from PROMPT.finditer(self.text, *block.span(2))


def form_faults(page):
    """Finds the blocks whose commands would go unchecked."""
    for block in page.blocks:
        has_prompt = PROMPT.search(block[2]) is not None
        if not block[1]:
            yield page.line(block.start()), "a block needs a language: console, sh, text or another"
        elif has_prompt != (block[1] == "console"):
            yield page.line(block.start()), "console blocks, and no others, have commands with a prompt"
    for indented in re.finditer(r"(?<=\n\n) {4,}(\$ )?sonde ", page.prose):
        yield page.line(indented.start()), "a command belongs in a fenced block"


def link_faults(page):
    prose = re.sub(r"`[^`\n]*`", lambda code: " " * len(code[0]), page.prose)
    for link in re.finditer(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.path.parent / link[1] if link[1] else page.path
        if not target.exists():
            yield page.line(link.start()), f"there is no {link[1]}"
        elif link[2] and target.suffix == ".md" and link[2] not in Page(target).anchors():
            yield page.line(link.start()), f"{target.name} has no heading #{link[2]}"


@functools.cache
def options_of(sonde, command):
    """None if there is no such command."""
    shown = subprocess.run([sonde, command, "--help"], capture_output=True, text=True, check=False)
    return {"--help", *re.findall(r"--[\w-]+", shown.stdout)} if shown.returncode == 0 else None


def option_faults(page, sonde):
    pieces = [(prompt.start(), prompt[2]) for prompt in page.prompts()]
    pieces += [(block.start(), block[2]) for block in page.blocks if block[1] in ("sh", "yaml")]
    pieces += [(code.start(), code[1]) for code in re.finditer(r"`([^`]+)`", page.prose)]
    for offset, text in pieces:
        for command, arguments in CALL.findall(re.sub(r"\\\n|'[^'\n]*'|(?<!\S)# .*", " ", text)):
            known = options_of(sonde, command)
            if known is None:
                yield page.line(offset), f"sonde has no command {command}"
                continue
            for option in sorted(set(re.findall(r"(?<!\S)--[\w-]+", arguments)) - known):
                yield page.line(offset), f"sonde {command} has no option {option}"


def commands_of(page):
    commands = []
    for prompt in page.prompts():
        if prompt[1]:
            continue
        if prompt[2] == "echo $?":
            commands[-1].status = int(prompt[3])
        else:
            commands.append(Command(page.line(prompt.start()), prompt[2]))
    return commands


def run_in_one_shell(commands, sonde, examples, scratch):
    """Leaves the output of the Nth command in N.log and, if it ended, its status in N.status."""
    shutil.copytree(examples, scratch / "work/examples")
    (scratch / "bin").mkdir()
    (scratch / "bin/sonde").symlink_to(sonde)
    script = "set -o pipefail\n" + "".join(
        f'{{ {command.text}\n}} >"$HOME/{n}.log" 2>&1; echo $? >"$HOME/{n}.status"\n'
        for n, command in enumerate(commands)
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "GIT_"))} | {
        "PATH": f"{scratch / 'bin'}:{os.environ['PATH']}",
        "HOME": str(scratch),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    shell = subprocess.Popen(
        ["bash", "-c", script], cwd=scratch / "work", env=environment, stdin=subprocess.DEVNULL, process_group=0
    )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(PAGE_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


def run_faults(page, sonde, examples, show):
    commands = commands_of(page)
    with tempfile.TemporaryDirectory(prefix="sonde-manual-") as folder:
        scratch = Path(folder)
        run_in_one_shell(commands, sonde, examples, scratch)
        for n, command in enumerate(commands):
            log, ended = scratch / f"{n}.log", scratch / f"{n}.status"
            session = f"$ {command.text}\n{log.read_text(errors='replace') if log.exists() else ''}"
            if show:
                print(session, end="")
            if not ended.exists():
                yield command.line, f"did not end\n{session}"
                return
            status = int(ended.read_text())
            if status not in (command.status, BROKEN_PIPE if "| head" in command.text else None):
                yield command.line, f"ended with status {status}, not {command.status}\n{session}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sonde", type=lambda path: Path(path).resolve())
    parser.add_argument("pages", nargs="+", type=Page)
    parser.add_argument("--examples", default="examples", help="the folder to copy")
    parser.add_argument("--no-run", action="store_true", help="check only the form, the links and the options")
    parser.add_argument("--show", action="store_true", help="print each command with its output")
    arguments = parser.parse_args()
    failed = False
    for page in arguments.pages:
        faults = [*form_faults(page), *link_faults(page), *option_faults(page, arguments.sonde)]
        if not arguments.no_run:
            faults += run_faults(page, arguments.sonde, arguments.examples, arguments.show)
        for line, fault in sorted(faults):
            print(f"{page.path}:{line}: {fault}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
