"""The rules that skills and commands have set in a client, and how they reach the next one.

A skill's hooks last as long as the conversation, and its tools, model and effort for its turn. A
resume drops them all. So the resume's prompt calls a skill of ccswitch's that sets the same rules,
and the client itself ends each of them at the right time.
"""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from attrs import asdict, define, field

from ccswitch_core.facts import RowKind
from ccswitch_io.base import files, objects
from ccswitch_io.base.objects import as_object, as_objects, as_text
from ccswitch_io.client import children, environment, rows, sources, transcript
from ccswitch_io.client.hooks import PROMPT, listed
from ccswitch_io.client.route import Route
from ccswitch_io.client.rows import Fields
from ccswitch_io.client.transcript import Own
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

_ROOT = "CLAUDE_PLUGIN_ROOT"
_OUR_PLUGIN = "carried"
_NEWS = re.compile(rb'"command_permissions"|"commandName"|"type": ?"user"')
_COMMAND = re.compile(r"<command-message>.*?<command-name>/([^<]+)<", re.DOTALL)
_FOLDER = re.compile(r"Base directory for this skill: (.+)")
_FRONT = re.compile(r"\A\s*---\s*\n(.*?)^---", re.DOTALL | re.MULTILINE)
# Each key is read by itself, since the client also takes a description that is not valid YAML.
_KEY = re.compile(r"""^["']?(?:hooks|effort|context)["']? *:.*(?:\n(?:[ \t#}\]].*|$))*""", re.M)
# What only the plugin that a hook came from can give it.
_OF_ITS_PLUGIN = re.compile(r"CLAUDE_PLUGIN_(DATA|OPTION)|\$\{user_config")
# The reading goes on from the saved place. It is saved again after this much with no news.
_SAVE_BYTES = 1024 * 1024


@define(kw_only=True)
class Rules:
    # What has been read: the conversation and the time from which it counts, and how far.
    of: str = ""
    offset: int = 0
    # By the skill's file: its hooks, or None if they cannot be carried over.
    hooks: dict[str, Fields | None] = field(factory=dict)
    # Those of the latest turn, under the keys of a skill's file.
    turn: Fields = field(factory=dict)

    def named(self, *, carried: bool) -> str:
        """The skills whose hooks can be carried over, or those whose hooks cannot."""
        paths = (Path(file) for file, hooks in self.hooks.items() if (hooks is not None) == carried)
        return " and ".join(f"/{p.parent.name if p.stem == 'SKILL' else p.stem}" for p in paths)

    @property
    def checks_prompts_unseen(self) -> bool:
        found = (each for own in self.hooks.values() for each in listed(own or {}))
        return any(event == PROMPT and hook.get("type") != "command" for event, hook in found)


def in_force(launch: Path, record: Record, own: Own | None, *, saves: bool = False) -> Rules:
    """The launch's rules. A step `saves` them, since a skill's file may change after its use."""
    if own is None:
        return Rules()
    restarted_ms = mailbox.COMMAND.read(launch).get("since_ms", 0)
    own = own._replace(since_ms=max(own.since_ms, restarted_ms))
    known, of = mailbox.SKILLS.read(launch), f"{own.path.stem} {own.since_ms}"
    rules = Rules(**known) if known.get("of") == of else Rules(of=of, offset=own.start)
    offset, before = rules.offset, json.dumps([rules.hooks, rules.turn])
    _read_on(rules, record, own)
    is_news = before != json.dumps([rules.hooks, rules.turn]) or rules.offset > offset + _SAVE_BYTES
    if saves and is_news:
        mailbox.SKILLS.write(launch, asdict(rules))
    if not restarted_ms:
        # Hooks that came with the launch count even if no prompt has set them again.
        carried = mailbox.SKILLS.read(launch / _OUR_PLUGIN).get("hooks", {})
        rules.hooks = {name: own for name, own in carried.items() if own} | rules.hooks
    return rules


def not_kept(record: Record, own: Own | None, rules: Rules, agents: list[str]) -> str | None:
    """Names the rules that no resume could keep. It would continue the subagents in `agents`."""
    if names := rules.named(carried=False):
        return f"the hooks of {names}"
    for agent in agents if own else ():
        assert own
        its = Rules()
        _read_on(its, record, Own(transcript.of_subagent(own.path, agent), 0, own.since_ms), True)
        if its.hooks or its.turn:
            return "the rules of a skill that a subagent has used"
    has_rules = rules.hooks or rules.turn
    if has_rules and sources.setting(Route.of_record(record).sources, "disableSideloadFlags"):
        return "the rules of its skills, since managed settings forbid --plugin-dir"
    return None


def _read_on(rules: Rules, record: Record, own: Own, whole: bool = False) -> None:
    """Adds the rules in the unread rows. A subagent's `whole` transcript counts as one turn."""
    with own.path.open("rb") as file:
        file.seek(rules.offset)
        for line in iter(file.readline, b""):
            if not line.endswith(b"\n"):
                break
            rules.offset += len(line)
            is_bulk = b'"tool_result"' in line and b'"commandName"' not in line
            fields = {} if is_bulk or not _NEWS.search(line) else objects.loads(line)
            if fields and transcript.is_since(fields, own.since_ms):
                if not whole and any(r.kind is RowKind.PROMPT for r in rows.reduce(fields, 0)):
                    rules.turn = {}
                _take(rules, record, fields)


def _take(rules: Rules, record: Record, fields: Fields) -> None:
    attachment, text = as_object(fields.get("attachment")), rows.text_of(fields)
    if attachment.get("type") == "command_permissions":
        for key, theirs in (
            ("allowed-tools", "allowedTools"),
            ("disallowed-tools", "disallowedTools"),
        ):
            if attachment.get(theirs):
                rules.turn[key] = [*rules.turn.get(key, []), *attachment[theirs]]
        rules.turn |= {"model": attachment["model"]} if attachment.get("model") else {}
    elif fields.get("isMeta") and (found := _FOLDER.match(text)):
        folder = Path(found[1])
        # The client's own skills have a folder, but no file.
        if folder.parent.name == "skills" or (folder / "SKILL.md").exists():
            _use(rules, record, folder / "SKILL.md")
    else:
        typed, called = _COMMAND.match(text), as_object(fields.get("toolUseResult"))
        name = typed[1] if typed else as_text(called.get("commandName"))
        if name and (path := next(filter(Path.is_file, _commands(record, name)), None)):
            _use(rules, record, path)


def _commands(record: Record, name: str) -> Iterator[Path]:
    """The places where a slash command's file may be. The transcript names only a skill's."""
    route, folder = Route.of_record(record), Path(record.folder)
    added = map(Path, route.given.added_folders(record.folder) if route.given else ())
    config_dir = environment.config_dir(record.env, record.folder)
    roots = (config_dir, *(each / ".claude" for each in (folder, *folder.parents, *added)))
    yield from (root / "commands" / f"{name.replace(':', '/')}.md" for root in roots)
    plugin, _, rest = name.partition(":")
    for root in children.plugins(route):
        its_name = files.read_object(root / ".claude-plugin/plugin.json").get("name")
        if plugin in (its_name, root.name, root.parent.name):
            yield root / "commands" / f"{rest.replace(':', '/')}.md"


def _use(rules: Rules, record: Record, path: Path) -> None:
    # A hook's root is its plugin's folder, or else its skill's.
    plugins = [each.resolve() for each in children.plugins(Route.of_record(record))]
    holders = (
        each
        for each in path.parents
        if each.resolve() in plugins or (each / ".claude-plugin").is_dir()
    )
    root = next((each for each in holders if each / ".claude" not in path.parents), path.parent)
    if root.name == _OUR_PLUGIN and (kept := mailbox.SKILLS.read(root)):
        rules.hooks |= kept["hooks"]
        rules.turn |= {"effort": kept["effort"]} if kept["effort"] else {}
        return
    if (front := _front(path)) is None:
        rules.hooks[str(path)] = None
    elif front.get("context") != "fork":
        rules.turn |= {"effort": front["effort"]} if front.get("effort") else {}
        if hooks := as_object(front.get("hooks")):
            rules.hooks[str(path)] = _rooted(hooks, str(root))


def _front(path: Path) -> Fields | None:
    """The keys of the file's front matter that matter here. None if they cannot be read."""
    try:
        front = _FRONT.match(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError:
        return None
    if not (keys := _KEY.findall(front[1] if front else "")):
        return {}
    import yaml  # slow to import, and few skills have these keys

    try:
        return as_object(json.loads(json.dumps(yaml.safe_load("\n".join(keys).expandtabs(2)))))
    except (yaml.YAMLError, TypeError):
        return None


def _rooted(hooks: Fields, root: str) -> Fields | None:
    """The hooks, with the folder that they are told is theirs. None if any cannot be carried.

    The client does not say whether a hook that runs only once has run.
    """
    for _, hook in listed(hooks):
        if hook.get("once") or _OF_ITS_PLUGIN.search(json.dumps(hook)):
            return None
        if hook.get("type") == "command" and "args" in hook:
            words = (hook.get("command"), *hook["args"])
            filled = [str(word).replace(f"${{{_ROOT}}}", root) for word in words]
            hook.update(command="/usr/bin/env", args=[f"{_ROOT}={root}", *filled])
        elif hook.get("type") == "command":
            hook["command"] = f"export {_ROOT}={shlex.quote(root)}; {hook.get('command')}"
    return hooks


def leave(launch: Path, rules: Rules) -> Path:
    """Writes the plugin whose one skill sets these rules, and gives its folder."""
    plugin = launch / _OUR_PLUGIN
    hooks: Fields = {}
    for own in filter(None, rules.hooks.values()):
        for event, groups in own.items():
            hooks[event] = [*hooks.get(event, []), *as_objects(groups)]
    about = "Used by ccswitch to bring back the rules of your skills after a restart"
    front = {"description": about, "disable-model-invocation": True, "hooks": hooks, **rules.turn}
    keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items() if value)
    # The client ends the front matter at any three dashes.
    keys = keys.replace("---", "--\\u002d")
    texts = {
        ".claude-plugin/plugin.json": json.dumps({"name": "ccswitch"}),
        "skills/resume/SKILL.md": f"---\n{keys}---\n$ARGUMENTS\n",
        mailbox.SKILLS: json.dumps({"hooks": rules.hooks, "effort": rules.turn.get("effort")}),
    }
    for name, text in texts.items():
        (plugin / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.replace(plugin / name, text.encode())
    return plugin
