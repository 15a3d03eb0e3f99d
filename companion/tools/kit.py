"""Which tools a turn has. One whose backing the owner has not set up is never mentioned to the model."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from companion.events import Media
from companion.llm.model import LiteLLM
from companion.persona import lines
from companion.policy.guardrails import Case
from companion.store.errands import Kind
from companion.tools import delegating, forging, keeping, phoning, picturing, recalling, searching
from companion.tools.fetching import Fetcher
from companion.tools.mcp_server import McpServer
from companion.tools.scene import Blueprint, Scene
from companion.tools.services import Giphy, Pexels, SearchEngine
from companion.tools.tool import Tool

NAMES = [
    each.tool.name
    for module in (recalling, keeping, phoning, searching, picturing, delegating, forging)
    for each in vars(module).values()
    if isinstance(each, Blueprint)
]

_ALWAYS = (
    recalling.recall_messages,
    recalling.search_conversation,
    recalling.conversation_stats,
    recalling.recall_attachments,
    recalling.recall_memories,
    recalling.export_conversation,
    recalling.read_memory_page,
    keeping.remember_moment,
    keeping.forget,
    phoning.set_reminder,
    phoning.list_reminders,
    phoning.cancel_reminder,
)
_RESULT_CHARACTERS, _SMALL_MODEL_CHARACTERS = 8000, 500


@dataclass(frozen=True)
class Kit:
    """`off` and `needs_yes` hold the names of built-in tools."""

    search: SearchEngine | None = None
    giphy: Giphy | None = None
    pexels: Pexels | None = None
    image_model: LiteLLM | None = None
    video_model: LiteLLM | None = None
    fetcher: Fetcher | None = None
    forge: forging.Forge | None = None
    servers: Sequence[McpServer] = ()
    off: Collection[str] = ()
    needs_yes: Collection[str] = ()

    @property
    def errands(self) -> list[Kind]:
        """The kinds that it takes on."""
        kept = [kind for kind, each in delegating.BY_KIND.items() if each.tool.name not in self.off]
        return kept if self.search and self.fetcher else []

    def tools_for(self, scene: Scene) -> list[Tool]:
        local = [each.for_(scene) for each in _ALWAYS]
        if scene.conversation.person.shares_memory:
            local.append(recalling.recall_other_companions.for_(scene))
        if not scene.conversation.companion.rules.lacking:
            local.append(phoning.stop_calling.for_(scene))
        if scene.conversation.spoken:
            local.append(phoning.end_call.for_(scene))
        if self.errands:
            local += [each.for_(scene) for each in (delegating.errand_status, delegating.cancel_errand)]
        if self.forge and scene.conversation.route.takes_every_tool:
            local.append(forging.forge_tool.for_(scene, self.forge))
            local += map(self.forge.tool_of, scene.conversation.forged.values())
        outward = [_guarded(each, scene) for each in self._outward(scene)]
        return [
            _brief(replace(each, needs_yes=each.needs_yes or each.name in self.needs_yes), scene)
            for each in [*local, *outward]
            if each.name not in self.off
        ]

    def _outward(self, scene: Scene) -> Iterator[Tool]:
        conversation = scene.conversation
        backings: list[tuple[Blueprint, *tuple[object, ...]]] = [
            (searching.web_search, self.search),
            (searching.news_search, self.search),
            (picturing.analyze_image, conversation.companion.vision, self.fetcher),
            *((delegating.BY_KIND[kind],) for kind in self.errands),
        ]
        if conversation.spoken and conversation.courier.can_text:
            backings.append((phoning.send_text,))
        if conversation.has_screen:
            backings += [
                (picturing.generate_image, self.image_model, self.fetcher),
                (picturing.send_selfie, self.image_model, self.fetcher),
                (picturing.send_gif, self.giphy),
                (picturing.send_photo, self.pexels),
            ]
        if not conversation.spoken:  # it takes minutes, and in a call the next words would cancel it
            backings.append((picturing.generate_video, self.video_model))
        yield from (blueprint.for_(scene, *backing) for blueprint, *backing in backings if all(backing))
        for server in self.servers:
            yield from server.tools_for(scene) if server.serves(conversation.relationship) else ()


def _guarded(tool: Tool, scene: Scene) -> Tool:
    """What leaves for another service passes the guardrails first, as the person's own request would."""
    conversation = scene.conversation

    async def call(**arguments: Any) -> Any:
        if text := "\n".join(_texts_in(arguments)).strip():
            case = Case(text, conversation.person.tier, limits=conversation.companion.soul.hard_limits)
            if not await conversation.companion.guardrails.lets_out(case):
                return lines.OUT_OF_BOUNDS
        return await tool.function(**arguments)

    return replace(tool, function=call)


def _brief(tool: Tool, scene: Scene) -> Tool:
    """A result stays in the prompt for the rest of the conversation."""
    most = _SMALL_MODEL_CHARACTERS if scene.conversation.small_model else _RESULT_CHARACTERS

    async def call(**arguments: Any) -> list[str | Media] | str:
        result = await tool.function(**arguments)
        parts = result if isinstance(result, list) else [result]
        text = "\n".join(part for part in parts if isinstance(part, str))
        text = text if len(text) <= most else f"{text[:most]}… (cut short)"
        media = [part for part in parts if isinstance(part, Media)]
        return [*filter(None, [text]), *media] if media else text

    return replace(tool, function=call)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield str(value)
