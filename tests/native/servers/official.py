"""A stdio server on the official Python SDK."""

import os

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("python-notes")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def count(up_to: int, context: Context) -> str:
    for step in range(1, up_to + 1):
        await context.report_progress(step, up_to)
    return "counted"


@server.tool()
def crash() -> str:
    os.write(2, b"the disk is on fire\n")
    os._exit(7)


@server.resource("notes://{name}")
def note(name: str) -> str:
    return f"Café notes on {name} 🦀"


@server.prompt()
def review(code: str) -> str:
    return f"Review {code}"


server.run()
