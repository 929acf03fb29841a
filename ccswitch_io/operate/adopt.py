"""`ccswitch adopt`: lists the clients that are not managed, or takes over the chosen ones."""

from collections.abc import Sequence

from ccswitch_core.facts import Request
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.launch.strays import Stray, find
from ccswitch_io.loop.step import peek
from ccswitch_io.operate import steering
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def run(home: Home, words: Sequence[str], request: Request, *, every: bool, as_json: bool) -> int:
    strays = find(home, peek(home).state)
    chosen = {stray for stray in strays if every and (stray.pane or stray.keeper)}
    chosen.update(_one(strays, word) for word in words)
    if as_json:
        output.print_json({"clients": [stray.as_json() for stray in strays]})
    elif not chosen:
        print("\n".join(_listing(strays)))
    code = Exit.OK
    for stray in sorted(chosen):
        try:
            print(printable(steering.adopt(home, stray, request)))
        except Problem as problem:
            say(str(problem))
            code = problem.code
    return code


def _one(strays: Sequence[Stray], word: str) -> Stray:
    found = [stray for stray in strays if stray.answers_to(word)]
    if len(found) != 1:
        many = "more than one" if found else "no"
        raise Problem(f"{many} unmanaged client is called {word}; `ccswitch adopt` lists them")
    return found[0]


def _listing(strays: Sequence[Stray]) -> list[str]:
    rows = [
        (s.pane or "not in tmux", f"pid {s.pid}", s.name or "", output.short_path(s.folder))
        for s in strays
    ]
    hint = "To take one over: ccswitch adopt PANE" if rows else "There is no client to adopt."
    return [*output.table(rows, indent=""), hint]
