"""The output that the manual shows is what the commands print. walks.py says how to write a walk."""

import re
import subprocess
import sys

import pytest

from tests.docs import walks
from tests.docs.walks import PAGES

WITH_WALKS = [page for page, path in PAGES.items() if walks.walks(path.read_text())]
# A neighbour's load can hide a timed program's finding once. A sentence that has changed fails every time.
TRIES_WHERE_TIMED = 3
# These describe no command. The README first says how to install.
NEED_NOT_START_WITH_A_WALK = {"README", "architecture", "glossary", "performance"}


@pytest.mark.parametrize("page", WITH_WALKS)
def test_the_page_shows_what_its_commands_print(page, request, tmp_path_factory):
    text = PAGES[page].read_text()
    if "<!-- files:" in text:
        request.getfixturevalue("data")
    for _ in range(TRIES_WHERE_TIMED if "<!-- varies -->" in text else 1):
        stale = walks.stale(text, tmp_path_factory.mktemp(page))
        if not stale:
            return
    differences = [f"$ {step.command}\nshown:\n{step.shown}\nprinted:\n{printed}\n" for step, printed in stale]
    pytest.fail("\n".join([*differences, f"To rewrite the page: python -m tests.docs.walks {page}"]), pytrace=False)


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("page", [page for page, path in PAGES.items() if "```pycon" in path.read_text()])
def test_the_page_shows_what_its_python_prints(page, tmp_path):
    text = PAGES[page].read_text()
    walks.furnish(tmp_path, text)
    (tmp_path / "session.txt").write_text("\n".join(re.findall(r"```pycon\n(.*?)```", text, re.S)))
    done = subprocess.run(
        [sys.executable, "-m", "doctest", "session.txt"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.usefixtures("data")
def test_each_page_credits_the_makers_of_its_files():
    uncredited = set()
    for page, path in PAGES.items():
        text = path.read_text()
        for file in walks.files(text).values():
            uncredited |= {(page, maker) for maker in walks.makers(file) if maker not in text}
    assert uncredited == set()


def test_each_page_starts_with_a_walk():
    """No table and no other code comes before it."""
    others = []
    for page in PAGES.keys() - NEED_NOT_START_WITH_A_WALK:
        first = re.search(r"^```.*|^\||(?<=\n\n)    \S", PAGES[page].read_text(), re.M)
        if first is None or first[0] not in ("```console", "```pycon"):
            others.append(page)
    assert sorted(others) == []


PRINTED = "Rank 3 waits 950 ms, or 12% of the run. Balance it.\n\nrank  wait\n──────────\n   3   12%\n   0    1%"


@pytest.mark.parametrize(
    ("shown", "exactly", "where_timed"),
    [
        (PRINTED, True, True),
        ("Rank 3 waits 950 ms,\nor 12% of the run. Balance it.\n...", True, True),
        ("Rank 3 waits ... of the run.\n...\n0 1%", True, True),
        ("Rank 3 waits 950 ms, or 12% of the run.", False, True),
        ("Rank 1 waits 1.02\ns, or <0.1% of the run.\n...", False, True),
        ("...\nBalance it.\nRank 3 waits\n...", False, True),
        ("Rank 3 sleeps 950 ms, or 12% of the run.\n...", False, False),
        ("Rank 3 waits 950 ms, or 12 times\n...", False, False),
        ("Rank 3 wait\nms", False, False),
        (f"{PRINTED}\nThe page is out/report.html", False, False),
    ],
)
def test_shown_output_holds_only_if_its_words_were_printed(shown, exactly, where_timed):
    assert walks.holds(shown, PRINTED, varies=False) == exactly
    assert walks.holds(shown, PRINTED, varies=True) == where_timed


def test_an_optional_phrase_excuses_only_itself():
    assert walks.holds("Balance it, on an idle machine.", PRINTED, varies=True, optional=["idle"])
    assert not walks.holds("Pin it, on an idle machine.", PRINTED, varies=True, optional=["idle"])


def test_rewriting_mends_the_output_and_keeps_what_was_left_out(saved):
    page = "Text.\n\n```console\n$ export A=new\n$ echo $A; seq 3; echo end; false\n{}$ echo $?\n{}```\n"
    path = saved(page.format("old\n...\nend\n", ""), "page.md")
    walks.rewrite(path)
    assert path.read_text() == page.format("new\n...\nend\n", "1\n")


def test_rewriting_finds_a_changed_sentence_between_two_gaps():
    printed = "warning: slow\nIt is uneven. The run used 3 kJ (1 Wh) in 16 s. Look at rank 1.\nThe end"
    shown = "...\nThe run used 3 kJ in 16 s.\n...\n"
    assert walks.rewritten(shown, printed) == "...\nThe run used 3 kJ (1 Wh) in 16 s.\n...\n"


def test_a_command_that_fails_unannounced_fails_its_walk(tmp_path):
    with pytest.raises(AssertionError, match="false failed"):
        walks.stale("```console\n$ false\n```\n", tmp_path)
