"""No mix of sends, evictions, reseeds and cancellations leaves a tool call without its result."""

import asyncio
from contextlib import aclosing, suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from companion import KithError, ModelError, agent, tool
from tests.fakes.model import Answer, ScriptedModel, check_history
from tests.fakes.virtual_time import VirtualLoop


async def look(seconds: float):
    await asyncio.sleep(seconds)


async def act(seconds: float):
    await asyncio.sleep(seconds)


async def order(seconds: float):
    raise RuntimeError("The shop is shut.")


TOOLS = [tool(look, read_only=True), tool(act, timeout_seconds=4), tool(order, needs_yes=True)]

seconds = st.sampled_from([0, 0.5, 1, 3, 5])
calls = st.tuples(
    st.sampled_from(["look", "act", "order", "unknown"]),
    st.fixed_dictionaries({"seconds": seconds}) | st.sampled_from(["{", "{}"]),
)
answers = st.builds(
    Answer,
    text=st.sampled_from(["", "One moment.", "word " * 30]),
    tools=st.lists(calls, max_size=3),
    delay=seconds,
    pace=st.sampled_from([0, 0.5]),
    error=st.sampled_from([None, None, None, ModelError("It broke.")]),
)
moves = st.tuples(
    st.sampled_from(["send", "agree", "cancel", "walk_off", "cut_in", "reseed"]), st.integers(0, 6), seconds
)


class Player:
    def __init__(self, session):
        self.session, self.tasks = session, []

    def start(self, work):
        self.tasks.append(asyncio.create_task(work))

    def send(self, _):
        self.start(self.session.send("Go on."))

    def agree(self, _):
        self.start(self.session.send("Yes."))

    def cancel(self, number):
        if running := [task for task in self.tasks if not task.done()]:
            running[number % len(running)].cancel()

    def walk_off(self, events):
        self.start(read(self.session.stream("Go on."), events))

    def cut_in(self, events):
        async def speak(draft):
            draft.confirm()
            try:
                await read(draft.events(), events)
            finally:
                draft.commit(heard="One")

        self.start(speak(self.session.draft("Go on.")))

    def reseed(self, cut):
        messages = self.session.messages()
        with suppress(KithError):  # for a cut between a call and its result
            self.session.reseed(messages[cut:] if cut % 2 else messages[: len(messages) - cut])


async def read(events, count):
    async with aclosing(events):
        for _ in range(count):
            await anext(events, None)


async def play(script, moves, budget):
    model = ScriptedModel(*script)
    player = Player(agent(model=model, tools=TOOLS, max_steps=3, history_tokens=budget).session())
    for move, number, pause in moves:
        getattr(player, move)(number)
        await asyncio.sleep(pause)
        check_history([*player.session.messages(), {"role": "user", "content": "Hi"}])
    for outcome in await asyncio.gather(*player.tasks, return_exceptions=True):
        assert not isinstance(outcome, Exception) or isinstance(outcome, ModelError)
    check_history([*player.session.messages(), {"role": "user", "content": "Hi"}])
    assert not model.refused
    assert asyncio.all_tasks() == {asyncio.current_task()}


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(answers, min_size=1, max_size=12),
    st.lists(moves, min_size=3, max_size=30),
    st.sampled_from([50, 300, 100_000]),
)
def test_every_tool_call_keeps_its_result(script, moves, budget):
    with asyncio.Runner(loop_factory=lambda: VirtualLoop(True)) as runner:
        runner.run(play(script, moves, budget))
