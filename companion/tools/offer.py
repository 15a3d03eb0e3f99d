"""The tools of one turn, and the way that its model is offered them."""

from dataclasses import dataclass

from companion.llm.model import LanguageModel
from companion.persona import lines
from companion.request import Request
from companion.tools.cues import orders_a_deed, refers_back, with_referent
from companion.tools.narrowing import Narrowed, fitting
from companion.tools.scene import Scene
from companion.tools.tool import Tool, parse_arguments
from companion.transcript import Block


@dataclass(frozen=True)
class Offer:
    """`fitting` is None for a model that takes every tool. `otherwise` is the reply if a small one chooses none."""

    scene: Scene
    said: str
    tools: dict[str, Tool]
    fitting: list[str] | None
    otherwise: str

    @classmethod
    async def of(cls, scene: Scene, said: str, otherwise: str = "") -> "Offer":
        conversation, companion = scene.conversation, scene.conversation.companion
        tools = {
            each.name: each for each in [*companion.kit.tools_for(scene), *companion.tools(conversation.relationship)]
        }
        if conversation.route.takes_every_tool:
            return cls(scene, said, tools, None, otherwise)
        if refers_back(said):
            said = with_referent(said, _last_subject(conversation.context.session.blocks()[-1:]))
        if conversation.small_model and orders_a_deed(said):
            otherwise = otherwise or lines.DID_NOTHING  # it would say that the thing is done
        return cls(scene, said, tools, await fitting(said, tools.values(), companion.embedder), otherwise)

    async def equip(self, request: Request) -> None:
        self.scene.request, request.tools = request, self.tools
        if self.fitting is not None:
            route = self.scene.conversation.route
            # A cue is better evidence of a request than a small model's opinion.
            is_cued = route.is_small and any(self.tools[name]._is_built_in for name in self.fitting)
            narrowed: list[LanguageModel] = [
                Narrowed(model, self.fitting, route.calls_tools, self.said, self.otherwise, not is_cued)
                for model in [request.model, *request.fallback_models]
            ]
            request.model, *request.fallback_models = narrowed


def _last_subject(blocks: list[Block]) -> str:
    """What the last call was about, such as "kitchen light"."""
    for call in (call for block in blocks for each in block.messages for call in each.get("tool_calls", ())):
        given = (parse_arguments(call["function"]["arguments"]) or {}).values()
        return " ".join([*(each for each in given if isinstance(each, str)), call["function"]["name"].split("_")[-1]])
    return ""
