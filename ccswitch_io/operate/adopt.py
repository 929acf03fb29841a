"""`ccswitch adopt`: lists the clients that are not managed, or takes over the chosen ones."""

from collections.abc import Sequence

from ccswitch_core.facts import Request
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.loop.step import peek
from ccswitch_io.operate import steering, unmanaged
from ccswitch_io.operate.unmanaged import Client
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def run(home: Home, words: Sequence[str], request: Request, *, every: bool, as_json: bool) -> int:
    clients = unmanaged.find(home, peek(home).state)
    chosen = {stray for stray, _ in clients if every and (stray.pane or stray.keeper)}
    chosen.update(_one(clients, word).stray for word in words)
    if as_json:
        output.print_json({"clients": list(map(_as_json, clients))})
    elif not chosen:
        print("\n".join(_listing(clients)))
    code = Exit.OK
    for stray in sorted(chosen):
        try:
            print(printable(steering.adopt(home, stray, request)))
        except Problem as problem:
            say(str(problem))
            code = problem.code
    return code


def _one(clients: Sequence[Client], word: str) -> Client:
    """As with sessions, a name wins over a folder."""
    found = [c for c in clients if c.stray.answers_to(word) or word in c.parts[:-1]]
    found = found or [client for client in clients if word and word == client.parts[-1]]
    if len(found) != 1:
        many = "more than one" if found else "no"
        raise Problem(f"{many} unmanaged client is called {word}; `ccswitch adopt` lists them")
    return found[0]


def _as_json(client: Client) -> dict[str, object]:
    window = client.window and client.window.label
    return client.stray.as_json() | {"window": window, "label": client.label}


def _listing(clients: Sequence[Client]) -> list[str]:
    if not clients:
        return ["There is no client to adopt."]
    notes = ["" if c.stray.pane or c.stray.keeper else " is not in tmux" for c in clients]
    shown = [output.wrapped(c.label + n, "", "  ") for c, n in zip(clients, notes, strict=True)]
    return [*shown, "To take one over: ccswitch adopt SESSION"]
