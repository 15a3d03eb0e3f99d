"""Kith's mind as a library. The names below are the public ones; submodules are internal."""

from companion.agent import Agent, agent
from companion.draft import Draft, Reply
from companion.errors import KithError, ModelError
from companion.events import Text, ToolUse
from companion.session import Session
from companion.tools.tool import Tool, tool

__all__ = [
    "Agent",
    "Draft",
    "KithError",
    "ModelError",
    "Reply",
    "Session",
    "Text",
    "Tool",
    "ToolUse",
    "agent",
    "tool",
]
