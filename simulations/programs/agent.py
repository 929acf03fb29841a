"""A program on the Python Agent SDK: `agent.py CLIENT [PROMPT]` prints a JSON line for each event.

With no prompt it keeps one session, and takes commands from its input: see `Conversation`.
It has a guard that denies any command with `forbidden` in it, a permission callback, and a tool of
its own, `note`, which adds its word to the file `ran`.
"""

import json
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio
import claude_agent_sdk as sdk


def tell(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


@sdk.tool("note", "Notes a word.", {"word": str})
async def note(given: dict[str, Any]) -> dict[str, Any]:
    with open("ran", "a") as file:
        print(given["word"], file=file)
    return {"content": [{"type": "text", "text": "noted"}]}


async def guard(given: Any, *_: object) -> Any:
    if "forbidden" not in str(given["tool_input"].get("command")):
        return {}
    tell("denied")
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}


async def permit(tool: str, *_: object) -> sdk.PermissionResultAllow:
    tell("permitted", tool=tool)
    return sdk.PermissionResultAllow()


async def main() -> None:
    options = sdk.ClaudeAgentOptions(
        cli_path=sys.argv[1],
        permission_mode="default",
        can_use_tool=permit,
        hooks={"PreToolUse": [sdk.HookMatcher(hooks=[guard])]},
        mcp_servers={"own": sdk.create_sdk_mcp_server("own", tools=[note])},
    )
    if not sys.argv[2:]:
        await converse(options)
        return
    async for message in sdk.query(prompt=only(sys.argv[2]), options=options):
        report(message)


async def only(text: str) -> AsyncIterator[dict[str, Any]]:
    yield {"type": "user", "message": {"role": "user", "content": text}}


async def converse(options: sdk.ClaudeAgentOptions) -> None:
    async def turn(text: str) -> None:
        await client.query(text)
        async for message in client.receive_response():
            report(message)
        tell("done")

    async with sdk.ClaudeSDKClient(options) as client, anyio.create_task_group() as turns:
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            method, *arguments = json.loads(line)
            if method == "query":
                turns.start_soon(turn, *arguments)
            else:
                await getattr(client, method)(*arguments)
                tell("answered")


def report(message: object) -> None:
    match message:
        case sdk.ResultMessage():
            tell("result", text=message.result, is_error=message.is_error, kind=message.subtype)
        case sdk.AssistantMessage(error=error) if error:
            tell("error", error=error)
        case sdk.AssistantMessage():
            said = [
                getattr(block, "text", getattr(block, "input", "")) for block in message.content
            ]
            tell("reply", model=message.model, said=said)
        case sdk.UserMessage(content=str(text)):
            tell("user", text=text)
        case sdk.UserMessage():
            tell("user", failed=[getattr(block, "is_error", None) for block in message.content])
        case sdk.SystemMessage(subtype="init"):
            tell("init", mode=message.data["permissionMode"], tools=message.data["tools"])


if __name__ == "__main__":
    anyio.run(main)
