import re

from companion.memory import wiki
from companion.memory.memory import Memory
from companion.tools.tool import Tool, tool

_PAGE_CHARACTERS = 8000


def memory_page_tool(memory: Memory) -> Tool:
    async def read_memory_page(page: str) -> str:
        """Opens a page of your memory of this person: "index", a name such as "Cara", or a day as YYYY-MM-DD."""
        pages = await memory.pages()
        if (path := wiki.page_named(page, list(pages))) is None:
            return 'There is no such page. "index" lists them.'
        return re.sub(r"<!-- (?:\d+, (\S+)|[^>]*) -->", lambda tag: f"({tag[1]})" if tag[1] else "", pages[path])[
            :_PAGE_CHARACTERS
        ]

    return tool(read_memory_page, read_only=True)
