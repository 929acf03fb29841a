"""A program on the Python Agent SDK: `agent.py CLIENT PROMPT...` prints a JSON line for each event.

It has a guard that denies any command with `forbidden` in it, a permission callback, and a tool of
its own, `note`, which adds its word to the file `ran`.
"""

import json
import sys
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
    for text in sys.argv[2:]:

        async def prompts(text: str = text) -> Any:
            yield {"type": "user", "message": {"role": "user", "content": text}}

        async for message in sdk.query(prompt=prompts(), options=options):
            if isinstance(message, sdk.ResultMessage):
                tell("result", text=message.result, is_error=message.is_error)
            elif isinstance(message, sdk.AssistantMessage) and message.error:
                tell("error", error=message.error)


if __name__ == "__main__":
    anyio.run(main)
